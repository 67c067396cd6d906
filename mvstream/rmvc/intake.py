"""From a view to the factor H of its kernel, K = H Hᵀ (RMVC 2.2)."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from mvstream.numerics.blocks import Floats, Ints, Mask, squared_norms
from mvstream.numerics.kernels import linear_factor, map_view, square_root_scaling
from mvstream.numerics.lowrank import principal_axes
from mvstream.numerics.prepare import Prepared, prepare
from mvstream.rmvc.gross import isolation_and_remoteness
from mvstream.rmvc.settings import Settings
from mvstream.view import Matrix, View

LONG = 2.0
"""Past this many times the usual length, a dense row grows only as the logarithm."""


@dataclass(frozen=True)
class Factor:
    """All that is kept of a view, by its own rows."""

    h: Floats
    present: Mask
    isolation: Floats
    remoteness: Floats
    filled_cells: int


@dataclass(frozen=True)
class _Chosen:
    """Some rows of a matrix, as a matrix."""

    matrix: Matrix
    rows: Ints

    @property
    def shape(self) -> tuple[int, ...]:
        return len(self.rows), self.matrix.shape[1]

    @property
    def nnz(self) -> int:
        return int(getattr(self.matrix, "nnz", self.shape[0] * self.shape[1]))

    def __getitem__(self, part: slice, /) -> Any:
        rows = self.rows[part]
        return self.matrix[int(rows[0]) : int(rows[-1]) + 1][rows - rows[0]]


def take_in(view: View, settings: Settings, rng: np.random.Generator) -> Factor | None:
    """Check a view and factor its kernel, or return None if it is constant.

    Gross rows have no say in the scales and axes.
    """
    prepared = prepare(view, rng, reweigh=settings.kernel == "prepared")
    if prepared.constant:
        return None
    filled = prepared.filled_cells
    if settings.kernel == "linear":
        zeros = np.zeros(len(prepared.present), np.float32)
        h = _principal_factor(prepared, settings.rank, rng, root=False)
        return Factor(h, prepared.present, zeros, zeros, filled)

    isolation, remoteness = isolation_and_remoteness(prepared, rng)
    gross = np.maximum(isolation, remoteness) > 1
    if gross.any():
        prepared = _refit(prepared, gross, view.name, rng)
    if prepared.sparse:
        h = linear_factor(prepared, settings.rank, rng)
    else:
        h = _principal_factor(prepared, settings.rank, rng, root=True)
    _bound_lengths(h, prepared.present & ~gross, equal=prepared.sparse)
    return Factor(h, prepared.present, isolation, remoteness, filled)


def _refit(view: Prepared, gross: Mask, name: str, rng: np.random.Generator) -> Prepared:
    """The whole view with the scaling and the sample of the rows that are not gross."""
    clean = prepare(View(name, _Chosen(view.matrix, np.flatnonzero(view.present & ~gross))), rng)
    if clean.constant:
        return view
    sample = clean.sample
    if not clean.sparse:  # a little noise keeps the axes along which only gross rows differ
        sample = sample + 0.02 * (rng.random(sample.shape, np.float32) - 0.5)
    return replace(clean, matrix=view.matrix, present=view.present, sample=sample)


def _principal_factor(view: Prepared, rank: int, rng: np.random.Generator, root: bool) -> Floats:
    """The centred linear kernel or its square root, at unit mean diagonal."""
    mean, variances, axes = principal_axes(view.sample, rank, rng)
    axes = axes * (square_root_scaling(variances) if root else np.float32(variances.sum() ** -0.5))
    offset = mean @ axes
    return map_view(view, lambda x: x @ axes - offset, len(offset), rank)


def _bound_lengths(h: Floats, usual: Mask, equal: bool) -> None:
    """Shorten the rows that are far longer than the usual ones, or make all as long as those."""
    squares = squared_norms(h)
    lengths = np.sqrt(squares / squares[usual].mean()) + 1e-10
    wanted = 1 if equal else np.minimum(lengths, LONG) + np.log(np.maximum(lengths / LONG, 1)) / 2
    h *= (wanted / lengths)[:, None]
