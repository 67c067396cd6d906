"""Put a view on a common scale, whatever its units, dtype and storage.

A view is *sparse* if it is wide and mostly zero, however the file stores it; it gets tf-idf and
unit rows. Any other view is *dense* and gets standardised columns. Both scalings are fitted on a
sample and applied to one row block at a time.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from mvstream.errors import BadInputError
from mvstream.numerics.blocks import Ints, Mask, map_blocks, sample_indices
from mvstream.numerics.scaling import as_array, as_csr, standardiser, tf_idf
from mvstream.view import Matrix, View

SPARSE_DENSITY = 0.2
SPARSE_COLUMNS = 50
SAMPLE_ROWS = 4096
SAMPLE_VALUES = 4_000_000


@dataclass(frozen=True)
class Prepared:
    """A view with its scaling. Blocks are float32: CSR if `sparse`, else arrays."""

    matrix: Matrix
    scale: Callable[[Any], Any]
    sparse: bool
    sample: Any
    """Scaled rows drawn from those present, without the columns that tell nothing."""
    present: Mask
    """(n,). A row is absent if all of it is NaN or, in a sparse view, zero."""
    filled_cells: int
    """NaN cells in the rows present. They count as their column's mean, or as zero if sparse."""
    width: int
    """Values a row in a raw block."""

    @property
    def constant(self) -> bool:
        """Whether the view tells no instances apart."""
        return bool(self.sample.shape[1] == 0)

    def block(self, rows: slice) -> Any:
        """The scaled rows of a block that are present."""
        raw, present = self.matrix[rows], self.present[rows]
        return self.scale(raw if present.all() else raw[present])


def prepare(view: View, rng: np.random.Generator, reweigh: bool = True) -> Prepared:
    """Check a view and fit its scaling.

    Without `reweigh`, distances keep their proportions: all columns get one common factor.
    """
    matrix = view.matrix
    n, d = matrix.shape
    width = d
    if hasattr(matrix, "nnz") and matrix.nnz < SPARSE_DENSITY * n * d and d >= SPARSE_COLUMNS:
        width = matrix.nnz // n + 1
    counts = map_blocks(lambda rows: _count_cells(matrix[rows], rows.start, view.name), n, width)
    nans, nonzeros = np.concatenate(counts, axis=1)
    present = nans < d
    sparse = bool(d >= SPARSE_COLUMNS and 0 < nonzeros.sum() < SPARSE_DENSITY * present.sum() * d)
    if sparse and reweigh:
        present = nonzeros > 0
    rows = np.flatnonzero(present)
    if not len(rows):
        raise BadInputError(f"{view.name}: every value is NaN; check the program that wrote it")

    if sparse:
        size = SAMPLE_VALUES // 2 * len(rows) // int(nonzeros.sum())
    else:
        size = min(max(SAMPLE_ROWS, 4 * d), 4 * SAMPLE_VALUES // d)
    chosen = rows[sample_indices(len(rows), max(size, 256), rng)]
    raw = _take_rows(matrix, chosen, width, sparse)
    if sparse:
        scale = tf_idf(raw, reweigh)
    else:
        scale = standardiser(raw[:: max(len(raw) // max(SAMPLE_VALUES // 4 // d, 256), 1)], reweigh)
    return Prepared(matrix, scale, sparse, scale(raw), present, int(nans[rows].sum()), width)


def _count_cells(block: Any, offset: int, name: str) -> Ints:
    """The NaN cells and the other non-zero cells in each row. Infinity is refused."""
    if isinstance(block, np.ndarray):
        nonzeros = (block != 0).sum(axis=1, dtype=np.int32)
        if np.isfinite(block).all():
            return np.stack([np.zeros_like(nonzeros), nonzeros])
        nans, infinite = np.isnan(block).sum(axis=1), np.nonzero(np.isinf(block))
    else:
        row = np.repeat(np.arange(block.shape[0]), np.diff(block.indptr))
        nonzeros = np.bincount(row[block.data != 0], minlength=block.shape[0])
        nans = np.bincount(row[np.isnan(block.data)], minlength=block.shape[0])
        infinite = row[np.isinf(block.data)], block.indices[np.isinf(block.data)]
    if len(infinite[0]):
        raise BadInputError(
            f"{name}: infinity at row {offset + infinite[0][0]}, column {infinite[1][0]} "
            "(counting from 0); write a finite value there, or NaN if it is unknown"
        )
    return np.stack([nans, nonzeros - nans])


def _take_rows(matrix: Matrix, chosen: Ints, width: int, sparse: bool) -> Any:
    """matrix[chosen] for rising `chosen`, read block by block."""

    def take(rows: slice) -> Any:
        start, stop = np.searchsorted(chosen, [rows.start, rows.stop])
        if start == stop:
            return None
        part = matrix[rows][chosen[start:stop] - rows.start]
        return as_csr(part) if sparse else as_array(part)

    parts = [part for part in map_blocks(take, matrix.shape[0], width) if part is not None]
    if not sparse:
        return np.concatenate(parts)
    from scipy.sparse import vstack

    return vstack(parts, format="csr")
