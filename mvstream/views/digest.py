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


def content_hash(view: View) -> str:
    """Hash shape, values and ids; not the name, the container, the number type or the storage.

    The order of the rows counts only if the view has no ids.
    """
    rows, columns = view.matrix.shape
    in_order = view.ids is None and columns <= DENSE_COLUMNS
    content = _in_order(view.matrix) if in_order else _in_any_order(view)
    return xxh3_128_hexdigest(b"%d %d %d " % (rows, columns, view.ids is None) + content)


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


def _in_order(matrix: Any) -> bytes:
    """The hashes of the row blocks, joined. This takes a quarter of the time of hashing by row."""

    def block_hash(_: slice, block: Any) -> bytes:
        block = block.toarray() if is_sparse(block) else block
        return xxh3_128_digest(_narrowest(row_hash.standard_form(block)).data)

    return b"".join(scan(matrix, block_hash, _blocks(matrix)))


def _in_any_order(view: View) -> bytes:
    """Two sums over the rows of a hash of id and values. A row without an id has its position."""
    matrix: Any = view.matrix
    names = view.ids if view.ids is None or for_workers(matrix) is None else shared(view.ids)

    def sums(rows: slice, values: row_hash.Words) -> row_hash.Words:
        ids = np.arange(rows.start, rows.stop) if names is None else names[rows]
        hashes = row_hash.scrambled(values + row_hash.id_hashes(ids))
        return np.array([hashes.sum(), row_hash.scrambled(hashes).sum()])

    height, width = matrix.shape
    if is_sparse(matrix):
        width = matrix.nnz // height
        parts = map_blocks(
            lambda rows: sums(rows, row_hash.sparse_hashes(matrix, rows)), height, width
        )
    else:
        blocks = row_blocks(height, width)
        parts = scan(matrix, lambda rows, block: sums(rows, row_hash.dense_hashes(block)), blocks)
    return np.sum(parts, axis=0).astype("<u8").tobytes()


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
