"""Long vectors that gain entries without being copied.

Such a vector is the start of a larger buffer, whose untouched pages cost nothing. The first to
lengthen it takes that room. The shorter vector stays as it was, so both are still values.
"""

import weakref
from threading import Lock
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

SHORTEST = 1 << 20
"""A shorter vector is simply copied."""
ROOM = 0.25
"""A long one may grow by this share before it must be."""

_used: dict[int, int] = {}
"""By the id of each buffer, how many of its entries belong to some vector."""
_lock = Lock()


def with_room(n: int, dtype: DTypeLike) -> NDArray[Any]:
    """An empty vector, to be filled once and never changed."""
    if n < SHORTEST:
        return np.empty(n, dtype)
    buffer = np.empty(n + int(ROOM * n), dtype)
    _used[id(buffer)] = n
    weakref.finalize(buffer, _used.pop, id(buffer))
    return buffer[:n]


def appended(values: NDArray[Any], more: NDArray[Any]) -> NDArray[Any]:
    """`np.concatenate` of two vectors. The result must not be changed."""
    n, total, buffer = len(values), len(values) + len(more), values.base
    dtype = np.result_type(values, more)
    with _lock:
        whole = _used.get(id(buffer)) == n and values.strides == (values.itemsize,)
        if whole and buffer is not None and total <= len(buffer) and dtype == buffer.dtype:
            _used[id(buffer)], result = total, buffer[:total]
        else:
            result = with_room(total, dtype)
            result[:n] = values
    result[n:] = more
    return result
