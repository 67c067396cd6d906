"""Work on row blocks in parallel.

BLAS is held to one thread and the blocks are spread over our own. That also parallelises what BLAS
cannot (exp, sorting, gathering), and makes results independent of the number of threads.
"""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar
from threading import Lock
from typing import Any, TypeAlias, TypeVar

import numpy as np
from numpy.typing import NDArray
from threadpoolctl import threadpool_limits

from mvstream.numerics.cores import thread_count

Floats: TypeAlias = NDArray[np.floating[Any]]
Ints: TypeAlias = NDArray[np.integer[Any]]
Mask: TypeAlias = NDArray[np.bool_]

BLOCK_CELLS = 1 << 19
"""Values in a block's widest temporary: it stays in cache, yet outweighs Python's overhead."""
FEWEST_BLOCKS, SHARED_PRODUCTS = 4, 1 << 26
"""Long work goes in at least the first number of blocks, so that threads can share it. A sum is
long with more products than the second."""
RECYCLED_BYTES = 16 * 2**20
"""Once glibc has freed an allocation, it reuses the pages of smaller ones instead of asking the
system for new ones each time. Freeing one of this size at the start spares most page faults."""

Item = TypeVar("Item")
Result = TypeVar("Result")

_pool: ContextVar[ThreadPoolExecutor | None] = ContextVar("pool", default=None)
_count = ContextVar("count", default=1)
_blas_lock, _blas_limit = Lock(), ExitStack()
_blas_users = 0


@contextmanager
def _one_blas_thread() -> Iterator[None]:
    """The limit is the whole process's, so the first of overlapping calls sets it and the last
    lifts it."""
    global _blas_users
    with _blas_lock:
        if not _blas_users:
            _blas_limit.enter_context(threadpool_limits(1, user_api="blas"))
        _blas_users += 1
    try:
        yield
    finally:
        with _blas_lock:
            _blas_users -= 1
            if not _blas_users:
                _blas_limit.close()


@contextmanager
def threads(count: int | None = None) -> Iterator[None]:
    """Run the enclosed block work on `count` threads (see `thread_count`)."""
    count = thread_count(count)
    np.empty(RECYCLED_BYTES, np.uint8)
    pool = ThreadPoolExecutor(count) if count > 1 else None
    tokens = _pool.set(pool), _count.set(count)
    try:
        with _one_blas_thread():
            yield
    finally:
        _pool.reset(tokens[0])
        _count.reset(tokens[1])
        if pool:
            pool.shutdown(cancel_futures=True)


def current_threads() -> int:
    """The count in force, for a library that has its own pool."""
    return _count.get()


def parallel(work: Callable[[Item], Result], items: Sequence[Item]) -> Iterator[Result]:
    """`map` on the current threads. Work that is itself running on one of them stays there."""
    pool = _pool.get()
    return pool.map(work, items) if pool and len(items) > 1 else map(work, items)


def row_blocks(n: int, width: int) -> list[slice]:
    """Slices that cover n rows, sized for temporaries of `width` values a row."""
    size = max(BLOCK_CELLS // max(width, 1), min(256, 16 * BLOCK_CELLS // max(width, 1)), 1)
    return [slice(start, min(start + size, n)) for start in range(0, n, size)]


def map_blocks(work: Callable[[slice], Result], n: int, width: int) -> list[Result]:
    """The results of `work` on each row block, in order."""
    return list(parallel(work, row_blocks(n, width)))


def fill_rows(work: Callable[[slice], Any], shape: tuple[int, int], width: int) -> Floats:
    """The float32 matrix whose row blocks `work` computes."""
    out = np.empty(shape, np.float32)
    map_blocks(lambda rows: out.__setitem__(rows, work(rows)), shape[0], width)
    return out


def product(tall: Any, small: Floats) -> Floats:
    """tall @ small, where `tall` is an array or a CSR matrix."""
    small = small.astype(np.float32)
    shape = tall.shape[0], small.shape[1]
    return fill_rows(lambda rows: tall[rows] @ small, shape, max(tall.size // shape[0], shape[1]))


def sum_blocks(work: Callable[[slice], Floats], n: int, shape: tuple[int, int]) -> Floats:
    """The sum, in float64 and in a fixed order, of what `work` computes for each row block."""
    total, width = np.zeros(shape), min(max(shape), 256)
    if n * shape[0] * shape[1] > SHARED_PRODUCTS:
        width = max(width, FEWEST_BLOCKS * BLOCK_CELLS // n)
    for part in parallel(work, row_blocks(n, width)):
        total += part
    return total


def inner(left: Floats, right: Floats) -> Floats:
    """leftᵀ @ right."""
    shape = left.shape[1], right.shape[1]
    return sum_blocks(lambda rows: left[rows].T @ right[rows], len(left), shape)


def squared_norms(x: Floats) -> Floats:
    """‖x_i‖² for each row."""
    return np.einsum("ij,ij->i", x, x)


def unit_rows(x: Floats) -> Floats:
    """Rows scaled to length 1; a zero row stays zero."""
    return x / np.maximum(np.sqrt(squared_norms(x)), 1e-20)[:, None]


def sample_indices(n: int, size: int, rng: np.random.Generator) -> Ints:
    """At most `size` of range(n), drawn without replacement, rising."""
    return np.arange(n) if n <= size else np.sort(rng.choice(n, size, replace=False))


def spaced(count: int, most: int) -> Ints:
    """At most `most` of range(count), evenly spaced."""
    return np.linspace(0, count - 1, min(count, most)).astype(np.intp)


def evenly(x: Any, count: int) -> Any:
    """At most `count` rows of x, evenly spaced."""
    return x if x.shape[0] <= count else x[spaced(x.shape[0], count)]
