"""Check a view's cells, and draw the sample of rows that everything global is fitted on."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from mvstream.errors import BadInputError
from mvstream.numerics.blocks import Ints, Mask, map_blocks, sample_indices
from mvstream.view import Matrix, View

SAMPLE_ROWS = 8192
"""Enough for the Gram matrix of two kernels, and for 16 rows of a group of 0.2%."""
SAMPLE_VALUES = 12_000_000
"""A wide view gives fewer rows, so that its sample stays near 100 MB at the most."""
NEEDED_SHARE = 0.25
"""The sample has this share of known instances if it can, since they link the view to the past."""
FEWEST_ROWS = 512
"""However wide the view is, fewer rows would not span a kernel."""


@dataclass(frozen=True, eq=False)
class Sample:
    """Some rows of a view, as they are stored."""

    rows: Ints
    """Their places in the view, rising."""
    values: Any
    """An array, or a CSR array if the view is one."""


def row_width(matrix: Matrix) -> int:
    """The values that a row of the matrix stores, on average."""
    n, d = matrix.shape
    return int(getattr(matrix, "nnz", n * d) // n + 1)


def draw_sample(view: View, rng: np.random.Generator, needed: Mask | None = None) -> Sample:
    """Rows that are not all NaN. Infinity anywhere in the view is refused.

    If the `needed` rows are a small part of the view, extra ones are drawn from them.
    """
    matrix, width = view.matrix, row_width(view.matrix)
    checked = map_blocks(
        lambda rows: _has_values(matrix[rows], rows.start, view.name), matrix.shape[0], width
    )
    present = np.flatnonzero(np.concatenate(checked))
    if not len(present):
        raise BadInputError(f"{view.name}: every value is NaN; check the program that wrote it")
    size = int(np.clip(SAMPLE_VALUES // width, FEWEST_ROWS, SAMPLE_ROWS))
    rows = present[sample_indices(len(present), size, rng)]
    if (
        needed is not None
        and len(rows) < len(present)
        and needed[rows].sum() < int(NEEDED_SHARE * size)
    ):
        wanted = present[needed[present]]
        rows = np.union1d(rows, wanted[sample_indices(len(wanted), int(NEEDED_SHARE * size), rng)])
    return Sample(rows, take_rows(matrix, rows))


def take_rows(matrix: Matrix, chosen: Ints) -> Any:
    """matrix[chosen] for rising `chosen`. A matrix on disk is read block by block."""
    if isinstance(matrix, np.ndarray) or hasattr(matrix, "nnz"):
        in_memory: Any = matrix
        return in_memory[chosen]

    def take(rows: slice) -> Any:
        start, stop = np.searchsorted(chosen, [rows.start, rows.stop])
        return matrix[rows][chosen[start:stop] - rows.start] if stop > start else None

    blocks = map_blocks(take, matrix.shape[0], row_width(matrix))
    parts = [part for part in blocks if part is not None]
    if isinstance(parts[0], np.ndarray):
        return np.concatenate(parts)
    from scipy.sparse import vstack

    return vstack(parts, format="csr")


def _has_values(block: Any, offset: int, name: str) -> Mask:
    """Whether each row has a cell that is not NaN."""
    dense = isinstance(block, np.ndarray)
    if block.dtype.kind != "f" or np.isfinite(block if dense else block.data).all():
        return np.ones(block.shape[0], bool)
    if dense:
        nans, infinite = np.isnan(block).sum(axis=1), np.nonzero(np.isinf(block))
    else:
        row = np.repeat(np.arange(block.shape[0]), np.diff(block.indptr))
        nans = np.bincount(row[np.isnan(block.data)], minlength=block.shape[0])
        infinite = row[np.isinf(block.data)], block.indices[np.isinf(block.data)]
    if len(infinite[0]):
        raise BadInputError(
            f"{name}: infinity at row {offset + infinite[0][0]}, column {infinite[1][0]} "
            "(counting from 0); write a finite value there, or NaN if it is unknown"
        )
    return nans < block.shape[1]
