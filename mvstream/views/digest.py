"""Know a view by what it holds.

Checkpoints store these hashes, so any change to their values makes old views look new.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from xxhash import xxh3_128, xxh3_128_digest, xxh3_128_hexdigest

from mvstream.numerics.blocks import map_blocks, row_blocks
from mvstream.numerics.rows import for_workers, scan
from mvstream.numerics.tall import shared
from mvstream.view import View, is_sparse
from mvstream.views import row_hash

BLOCK_CELLS = 2**18
MIN_BLOCK_ROWS = 16
DENSE_COLUMNS = 1024
"""Up to this width, a sparse matrix costs little to hash as the dense one that it stands for."""


def examined(view: View) -> tuple[str, bool]:
    """The content hash, and whether the same pass has shown that every value is finite.

    The hash is of shape, values and ids; not the name, the container, the number type or the
    storage. The order of the rows counts only if the view has no ids.
    """
    rows, columns = view.matrix.shape
    in_order = view.ids is None and columns <= DENSE_COLUMNS
    content, finite = _in_order(view.matrix) if in_order else _in_any_order(view)
    return xxh3_128_hexdigest(b"%d %d %d " % (rows, columns, view.ids is None) + content), finite


def version1_hash(view: View) -> str:
    """The hash that format 1 stored, by which an upgraded stream knows its earlier views."""
    matrix: Any = view.matrix
    digest = xxh3_128(b"%d %d" % matrix.shape)
    if is_sparse(matrix):
        digest.update(b"sparse")
        for positions in (matrix.indptr, matrix.indices):
            digest.update(positions.astype("<i8").data)
        digest.update(_narrowest(matrix.data).data)
    else:
        for rows in _blocks(matrix):
            digest.update(_narrowest(matrix[rows]).data)
    if view.ids is not None:
        ids = view.ids.astype(view.ids.dtype.newbyteorder("<"))
        digest.update(ids.dtype.str.encode() + ids.tobytes())
    return digest.hexdigest()


def _in_order(matrix: Any) -> tuple[bytes, bool]:
    """The hashes of the row blocks, joined. This takes a quarter of the time of hashing by row."""

    def block_hash(_: slice, block: Any) -> tuple[bytes, bool]:
        block = block.toarray() if is_sparse(block) else block
        return xxh3_128_digest(_narrowest(row_hash.standard_form(block)).data), _is_finite(block)

    parts, finite = zip(*scan(matrix, block_hash, _blocks(matrix)), strict=True)
    return b"".join(parts), all(finite)


def _in_any_order(view: View) -> tuple[bytes, bool]:
    """Two sums over the rows of a hash of id and values. A row without an id has its position."""
    matrix: Any = view.matrix
    names = view.ids if view.ids is None or for_workers(matrix) is None else shared(view.ids)

    def sums(rows: slice, values: row_hash.Words) -> row_hash.Words:
        ids = np.arange(rows.start, rows.stop) if names is None else names[rows]
        hashes = row_hash.scrambled(values + row_hash.id_hashes(ids))
        return np.array([hashes.sum(), row_hash.scrambled(hashes).sum()])

    def dense_sums(rows: slice, block: Any) -> tuple[row_hash.Words, bool]:
        return sums(rows, row_hash.dense_hashes(block)), _is_finite(block)

    def sparse_sums(rows: slice) -> tuple[row_hash.Words, bool]:
        return sums(rows, row_hash.sparse_hashes(matrix, rows)), False

    height, width = matrix.shape
    if is_sparse(matrix):
        found = map_blocks(sparse_sums, height, matrix.nnz // height)
    else:
        found = scan(matrix, dense_sums, row_blocks(height, width))
    parts, finite = zip(*found, strict=True)
    return np.sum(parts, axis=0).astype("<u8").tobytes(), all(finite)


def _is_finite(block: NDArray[Any]) -> bool:
    return block.dtype.kind != "f" or bool(np.isfinite(block).all())


def _blocks(matrix: Any) -> list[slice]:
    rows, columns = matrix.shape
    step = max(MIN_BLOCK_ROWS, BLOCK_CELLS // columns)
    return [slice(start, min(start + step, rows)) for start in range(0, rows, step)]


def _narrowest(values: NDArray[Any]) -> NDArray[Any]:
    """The values in C order, as little-endian float32 if that loses nothing, else as float64."""
    if np.can_cast(values.dtype, np.float32) or (_fits_single(values[:1]) and _fits_single(values)):
        return np.ascontiguousarray(values, "<f4")
    return np.ascontiguousarray(values, "<f8")


def _fits_single(values: NDArray[Any]) -> bool:
    with np.errstate(over="ignore", invalid="ignore"):
        return bool(((values.astype(np.float32) == values) | (values != values)).all())
