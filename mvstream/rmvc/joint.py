"""The views' factors side by side, with absent and gross rows filled from the other views."""

from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mvstream.factor.fill import FITTING_ROWS, ridge_slopes
from mvstream.factor.fit import Reading
from mvstream.factor.outliers import EXPECTATION_ROWS, PREDICTORS, fit_expectation
from mvstream.numerics.blocks import Floats, Ints, Mask, evenly, fill_rows, product, sample_indices
from mvstream.numerics.lowrank import AXES_ROWS, principal_axes

NOISE_ROWS = 20_000
"""The rows whose linear scores are kept for the test of noise."""
FEWEST_WHOLE = 400
"""With this many instances that are in every view, that test leaves the others out."""


@dataclass(frozen=True)
class Joint:
    """For n instances and the m views that are not constant."""

    h: Floats
    """(n, the sum of the ranks), [H_1 … H_m]."""
    columns: tuple[slice, ...]
    """Where each view is in `h`."""
    present: Mask
    """(n, m)."""
    grossness: Floats
    """(n, m), above 1 for a row that is isolated in its view, or unlike its other views."""
    blank: Mask
    """(n,), the instances that have given blank rows and no others."""
    scores: Floats
    """Some instances' linear scores in all views."""


def join(
    readings: list[Reading], places: list[Ints], n: int, screen: bool, rng: np.random.Generator
) -> Joint:
    """Put each view's rows at their places. `readings` is emptied, to free memory on the way.

    With `screen`, gross rows are replaced too, if at least half of their instance's views are not
    gross. Otherwise there is little to replace them from.
    """
    bounds = np.cumsum([0, *(reading.h.shape[1] for reading in readings)])
    columns = tuple(slice(int(start), int(stop)) for start, stop in pairwise(bounds))
    h, blank = np.zeros((n, bounds[-1]), np.float32), np.zeros(n, bool)
    present = np.zeros((n, len(readings)), bool)
    grossness, scores = np.zeros(present.shape, np.float32), []
    for v, rows in enumerate(places):
        reading = readings.pop(0)
        h[rows, columns[v]], present[rows, v] = reading.h, reading.measured
        grossness[rows, v] = reading.isolation * screen
        blank[rows] |= reading.blank
        scores.append(np.zeros((n, reading.scores.shape[1]), np.float32))
        scores[-1][rows] = reading.scores

    if len(columns) > 1:
        if screen:
            surprise = _surprise(h, columns, scores, present & (grossness <= 1), rng)
            grossness = np.maximum(grossness, surprise)
        gross = grossness > 1
        doubted = gross & (2 * gross.sum(axis=1) <= present.sum(axis=1))[:, None]
        _fill(h, columns, present & ~doubted, rng)
    whole = np.flatnonzero(present.all(axis=1))
    tested = whole if len(whole) >= FEWEST_WHOLE else np.flatnonzero(present.any(axis=1))
    linear = np.hstack([each[evenly(tested, NOISE_ROWS)] for each in scores])
    return Joint(h, columns, present, grossness, blank & ~present.any(axis=1), linear)


def by_column(values: NDArray[Any], columns: tuple[slice, ...]) -> NDArray[Any]:
    """A value for each row and view, repeated for each of the view's columns."""
    return np.repeat(values, [own.stop - own.start for own in columns], axis=1)


@dataclass(frozen=True)
class _Others:
    """Each instance's place among the leading axes of all views, as any one view's others give
    it."""

    h: Floats
    columns: tuple[slice, ...]
    known: Mask
    axes: Floats
    total: Floats

    def without(self, view: int, rows: Ints | slice) -> Floats:
        own = self.columns[view]
        return (
            self.total[rows] - (self.h[rows, own] @ self.axes[own]) * self.known[rows, view, None]
        )

    def have(self, view: int) -> Mask:
        """The instances that another view knows."""
        return self.known.sum(axis=1) > self.known[:, view]


def _others(
    h: Floats, columns: tuple[slice, ...], known: Mask, rank: int, rng: np.random.Generator
) -> _Others:
    def masked(rows: Ints | slice) -> Floats:
        return h[rows] if known[rows].all() else h[rows] * by_column(known[rows], columns)

    axes = principal_axes(masked(sample_indices(len(h), AXES_ROWS, rng)), rank, rng)[2]
    total = fill_rows(lambda rows: masked(rows) @ axes, (len(h), axes.shape[1]), h.shape[1])
    return _Others(h, columns, known, axes, total)


def _surprise(
    h: Floats,
    columns: tuple[slice, ...],
    scores: list[Floats],
    known: Mask,
    rng: np.random.Generator,
) -> Floats:
    """How unlike each row is to what its other views suggest, in each instance's worst view only.

    A wrong row makes the instance's other rows look a little wrong too.
    """
    others, ratios = _others(h, columns, known, PREDICTORS, rng), np.zeros(known.shape, np.float32)
    for v, z in enumerate(scores):
        judged = known[:, v] & others.have(v)
        some = evenly(np.flatnonzero(judged), EXPECTATION_ROWS)
        if expectation := fit_expectation(others.without(v, some), z[some]):

            def surprise(
                rows: slice, v: int = v, z: Floats = z, model: Any = expectation
            ) -> Floats:
                return model.judge(others.without(v, rows), z[rows])[0][:, None]

            ratios[:, v] = judged * fill_rows(surprise, (len(h), 1), 2 * PREDICTORS)[:, 0]
    return ratios * (ratios == ratios.max(axis=1, keepdims=True))


def _fill(h: Floats, columns: tuple[slice, ...], known: Mask, rng: np.random.Generator) -> None:
    """Overwrite the rows that are not known with the other views as the guide."""
    if known.all():
        return
    others = _others(h, columns, known, max(own.stop - own.start for own in columns), rng)
    for v, own in enumerate(columns):
        guided = others.have(v)
        if len(rows := np.flatnonzero(~known[:, v] & guided)):
            common = evenly(np.flatnonzero(known[:, v] & guided), FITTING_ROWS)
            slopes = ridge_slopes(others.without(v, common), h[common, own])
            h[rows, own] = product(others.without(v, rows), slopes)
