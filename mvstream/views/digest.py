"""Know a view by what it holds."""

from typing import Any

import numpy as np
import xxhash
from numpy.typing import NDArray

from mvstream.view import View
from mvstream.views.matrices import is_sparse

BLOCK_CELLS = 2**18
MIN_BLOCK_ROWS = 16


def content_hash(view: View) -> str:
    """Hash shape, values and ids; not the name, the container, the number type or the layout.

    Checkpoints store these hashes, so any change here makes old views look new.
    """
    matrix: Any = view.matrix
    rows, columns = matrix.shape
    digest = xxhash.xxh3_128(b"%d %d" % (rows, columns))
    if is_sparse(matrix):
        digest.update(b"sparse")
        for positions in (matrix.indptr, matrix.indices):
            digest.update(positions.astype("<i8").data)
        digest.update(_narrowest(matrix.data).data)
    else:
        step = max(MIN_BLOCK_ROWS, BLOCK_CELLS // columns)
        for start in range(0, rows, step):
            digest.update(_narrowest(matrix[start : start + step]).data)
    if view.ids is not None:
        ids = view.ids.astype(view.ids.dtype.newbyteorder("<"))
        digest.update(ids.dtype.str.encode() + ids.tobytes())
    return digest.hexdigest()


def _narrowest(values: NDArray[Any]) -> NDArray[Any]:
    """The values in C order, as little-endian float32 if that loses nothing, else as float64."""
    if np.can_cast(values.dtype, np.float32) or (_fits_single(values[:1]) and _fits_single(values)):
        return np.ascontiguousarray(values, "<f4")
    return np.ascontiguousarray(values, "<f8")


def _fits_single(values: NDArray[Any]) -> bool:
    with np.errstate(over="ignore", invalid="ignore"):
        return bool(((values.astype(np.float32) == values) | (values != values)).all())
