"""Check a view's cells, and draw the sample of rows that everything global is fitted on."""

from functools import partial
from typing import Any

import numpy as np

from mvstream.errors import BadInputError
from mvstream.frozen import frozen
from mvstream.numerics.blocks import Ints, Mask, row_blocks, sample_indices
from mvstream.numerics.rows import row_width, scan, take_rows
from mvstream.numerics.vectors import places_of
from mvstream.view import View

SAMPLE_ROWS = 8192
"""Enough for the Gram matrix of two kernels, and for 16 rows of a group of 0.2%."""
SAMPLE_VALUES = 12_000_000
"""A wide view gives fewer rows, so that its sample stays near 100 MB at the most."""
NEEDED_SHARE = 0.25
"""The sample has this share of known instances if it can, since they link the view to the past."""
FEWEST_ROWS = 512
"""However wide the view is, fewer rows would not span a kernel."""


@frozen(eq=False)
class Sample:
    """Some rows of a view, as they are stored."""

    rows: Ints
    """Their places in the view, rising."""
    values: Any
    """An array, or a CSR array if the view is one."""


def draw_sample(view: View, rng: np.random.Generator, needed: Mask | None = None) -> Sample:
    """Rows that are not all NaN. Infinity anywhere in the view is refused.

    If the `needed` rows are a small part of the view, extra ones are drawn from them.
    """
    matrix, width = view.matrix, row_width(view.matrix)
    blocks, has_values = row_blocks(matrix.shape[0], width), np.ones(matrix.shape[0], bool)
    if not view.finite:
        found = scan(matrix, partial(_empty_rows, view.name), blocks)
        for block, empty in zip(blocks, found, strict=True):
            has_values[block][empty] = False
    present = places_of(has_values)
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


def _empty_rows(name: str, rows: slice, block: Any) -> Ints:
    """The places in a block of the rows in which every cell is NaN."""
    dense = isinstance(block, np.ndarray)
    if block.dtype.kind != "f" or np.isfinite(block if dense else block.data).all():
        return np.empty(0, np.int32)
    if dense:
        nans, infinite = np.isnan(block).sum(axis=1), np.nonzero(np.isinf(block))
    else:
        row = np.repeat(np.arange(block.shape[0]), np.diff(block.indptr))
        nans = np.bincount(row[np.isnan(block.data)], minlength=block.shape[0])
        infinite = row[np.isinf(block.data)], block.indices[np.isinf(block.data)]
    if len(infinite[0]):
        raise BadInputError(
            f"{name}: infinity at row {rows.start + infinite[0][0]}, column {infinite[1][0]} "
            "(counting from 0); write a finite value there, or NaN if it is unknown"
        )
    return places_of(nans == block.shape[1])
