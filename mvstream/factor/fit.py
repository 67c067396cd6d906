"""A view's map: its scaling and its kernel, as one value that can place any row."""

from collections.abc import Sequence
from typing import Any, Literal

import numpy as np

from mvstream.factor.dense import DenseScaling, Kind, fit_dense
from mvstream.factor.kernels import (
    Fourier,
    Linear,
    Nystroem,
    fit_fourier,
    fit_nystroem,
    fit_principal,
    fit_sparse_root,
)
from mvstream.factor.outliers import fence
from mvstream.factor.scaled import as_array
from mvstream.factor.sparse import SparseScaling, fit_sparse, is_mostly_zero
from mvstream.frozen import frozen
from mvstream.numerics.blocks import Floats, Ints, Mask, evenly
from mvstream.numerics.columns import extremes
from mvstream.validation import Values

Kernel = Literal["prepared", "fourier", "linear"]

KERNEL_ROWS = 4096
"""A dense view's kernel is fitted on at most this many rows of the sample."""
WIDE = 512
"""Landmarks cannot span more columns than this, so such a view is cut to principal components."""
WIDE_RANK = 128
"""The least number of those components."""
SCORES, SCORE_ROWS = 16, 1024
"""The principal components on which a row is compared with what is expected of it, and the rows
that they are fitted on."""
WILD = 2.5
"""A cell is wild only if it is this many times a row's usual largest, so at least 7.5
deviations."""
OVERSIZED = 4.0
"""A sparse row is an outlier only if its sum is at least this many times the median."""


@frozen(eq=False)
class Reading:
    """Some rows of a view, through its map. The rows that are not `measured` are zero."""

    h: Floats
    """The rows of the kernel's factor."""
    scores: Floats
    """The leading principal components of the scaled rows."""
    isolation: Floats
    """Above 1 for a row that is an outlier by the standard of this view alone."""
    size: Floats
    """Above 1 for a dense row with a wild cell, however ordinary the rest, or a huge sparse row."""
    gaps: Ints
    """For each row, the cells that were unknown."""
    measured: Mask
    blank: Mask
    """The rows that hold only zeros or a code, where that is no measurement."""


@frozen(eq=False)
class ViewMap:
    """Raw rows ↦ scaled rows ↦ rows of H."""

    scaling: DenseScaling | SparseScaling
    reduction: Linear | None
    """Cuts a wide dense view down before the kernel."""
    kernel: Nystroem | Linear | Fourier
    principal: Linear | None
    """Gives the scores, unless they are the first columns of H."""
    largest_size: float
    """A row of a larger size is an outlier."""

    def transform(self, block: Any) -> Floats:
        """The rows of H for some raw rows."""
        return self.read(block).h

    def read(self, block: Any, rng: np.random.Generator | None = None) -> Reading:
        """All that the map tells of some raw rows. `rng` breaks the ties of counts and of gaps."""
        scaled = self.scaling.transform(block, rng)
        x = scaled.values
        x = self.reduction.transform(x) if self.reduction else x
        size = (scaled.size / self.largest_size * scaled.measured).astype(np.float32)
        if isinstance(self.kernel, Nystroem):
            h, isolation = self.kernel.with_isolation(x)
        else:
            h, isolation = self.kernel.transform(x), size.copy()
        scores = self.principal.transform(x) if self.principal else h[:, :SCORES]
        if not scaled.measured.all():
            h[~scaled.measured] = scores[~scaled.measured] = isolation[~scaled.measured] = 0
        gaps = scaled.gaps * scaled.measured
        return Reading(h, scores, isolation, size, gaps, scaled.measured, scaled.blank)

    def read_rows(self, matrix: Any, rows: slice, seed: int) -> Reading:
        """`read` for a block of a matrix, with draws that depend only on the seed and the block."""
        return self.read(matrix[rows], np.random.default_rng([seed, rows.start]))


def joined(parts: Sequence[Reading]) -> Reading:
    """Readings, one under the other."""
    return Reading(*map(np.concatenate, zip(*(vars(part).values() for part in parts), strict=True)))


def fit_map(
    rows: Any,
    rank: int,
    rng: np.random.Generator,
    categories: Sequence[int] | None = None,
    values: Values = "auto",
    kernel: Kernel = "prepared",
) -> ViewMap | None:
    """The map for raw rows like these, or None if they tell no instances apart."""
    scaling = fit_scaling(rows, rng, categories, values, raw=kernel != "prepared")
    if scaling is None:
        return None
    sparse = isinstance(scaling, SparseScaling)
    scaled = scaling.transform(rows if sparse else evenly(rows, KERNEL_ROWS), rng)
    x, largest = scaled.values[scaled.measured], np.inf
    if kernel == "prepared":
        largest = fence(scaled.size, OVERSIZED if sparse else WILD)
        if sparse and (oversized := scaled.size > largest).any():  # they would set the axes
            scaling = fit_sparse(rows[~oversized], raw=False) or scaling
            scaled = scaling.transform(rows[~oversized])
            x = scaled.values[scaled.measured]
    if not _differ(x):
        if sparse or rows.shape[0] <= KERNEL_ROWS:
            return None
        x = scaling.transform(rows).values

    if kernel == "fourier":
        return ViewMap(scaling, None, fit_fourier(x, rank, rng), None, largest)
    if kernel == "linear" or sparse:
        linear = fit_principal if kernel == "linear" else fit_sparse_root
        return ViewMap(scaling, None, linear(x, rank, rng), None, largest)
    reduction = None
    if x.shape[1] > WIDE:
        reduction = fit_principal(x, max(rank, WIDE_RANK), rng)
        x = reduction.transform(x)
    principal = fit_principal(evenly(x, SCORE_ROWS), SCORES, rng)
    return ViewMap(scaling, reduction, fit_nystroem(x, rank, rng), principal, largest)


def fit_scaling(
    rows: Any,
    rng: np.random.Generator,
    categories: Sequence[int] | None = None,
    values: Values = "auto",
    raw: bool = False,
) -> DenseScaling | SparseScaling | None:
    """The scaling that suits these raw rows, or that `values` asks for."""
    if values in ("sparse", "links") or (
        values == "auto" and not categories and is_mostly_zero(rows)
    ):
        return fit_sparse(rows, raw)
    kind: Kind = "raw" if raw else "plain" if values == "plain" else "auto"
    kind = "counts" if values == "counts" and not raw else kind
    return fit_dense(rows, kind, np.array(categories) if categories else None, rng)


def _differ(x: Any) -> bool:
    """Whether scaled rows are not all the same."""
    if x.shape[0] < 2:
        return False
    low, high = extremes(x) if isinstance(x, np.ndarray) else (x.min(axis=0), x.max(axis=0))
    return bool((as_array(high - low) > 1e-6).any())
