"""The views' factors side by side, with absent and gross rows predicted from the other views."""

from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mvstream.numerics.blocks import (
    Floats,
    Ints,
    Mask,
    fill_rows,
    map_blocks,
    product,
    sample_indices,
    squared_norms,
)
from mvstream.numerics.lowrank import principal_axes
from mvstream.numerics.neighbours import smallest
from mvstream.rmvc.gross import over_fence
from mvstream.rmvc.intake import Factor

SAMPLE_ROWS = 10_000
DONORS = 2048
NEAREST_DONORS = 8
SURPRISE_RANK = 64
RIDGE = 0.02
"""A direction with this share of the strongest one's variance counts as half expected."""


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
    """(n, m), above 1 for a gross row."""
    predicted: Mask
    """(n, m), the rows of `h` that are not the view's own."""


def join(
    factors: list[Factor], places: list[Ints], n: int, screen: bool, rng: np.random.Generator
) -> Joint:
    """Put each factor's rows at their places. `factors` is emptied, to free memory on the way.

    With `screen`, rows at odds with their other views count as gross too.
    A gross row is replaced only if at least half of its instance's views are not gross. Otherwise
    there is little to replace it from, and it may well belong to a small, distant cluster.
    """
    bounds = np.cumsum([0, *(factor.h.shape[1] for factor in factors)])
    columns = tuple(slice(int(start), int(stop)) for start, stop in pairwise(bounds))
    h = np.zeros((n, bounds[-1]), np.float32)
    present = np.zeros((n, len(factors)), bool)
    isolation, remoteness = np.zeros((2, *present.shape), np.float32)
    for v, rows in enumerate(places):
        factor = factors.pop(0)
        h[rows, columns[v]], present[rows, v] = factor.h, factor.present
        isolation[rows, v], remoteness[rows, v] = factor.isolation, factor.remoteness

    plain = present & (np.maximum(isolation, remoteness) <= 1)
    oddness = np.maximum(isolation, _surprise(h, columns, plain, rng)) if screen else isolation
    grossness = np.maximum(oddness, remoteness)
    gross = grossness > 1
    doubted = gross & (2 * gross.sum(axis=1) <= present.sum(axis=1))[:, None]
    company = np.where(oddness > 1, np.int8(5), np.int8(3)) * gross
    predicted = _predict(h, columns, doubted | ~present, company, rng)
    return Joint(h, columns, present, np.where(predicted, grossness, oddness), predicted)


def by_column(values: NDArray[Any], columns: tuple[slice, ...]) -> NDArray[Any]:
    """A value for each row and view, repeated for each of the view's columns."""
    return np.repeat(values, [own.stop - own.start for own in columns], axis=1)


def principal_scores(h: Floats, rank: int, rng: np.random.Generator) -> Floats:
    """The rows of h on its principal axes."""
    mean, _, axes = principal_axes(h[sample_indices(len(h), SAMPLE_ROWS, rng)], rank, rng)
    scores = product(h, axes)
    scores -= mean @ axes
    return scores


def _surprise(
    h: Floats, columns: tuple[slice, ...], known: Mask, rng: np.random.Generator
) -> Floats:
    """The residuals of probabilistic PCA over their fences, in each instance's worst view only.

    They show a row that is ordinary in its own view but does not go with the others.
    """
    chosen = sample_indices(len(h), SAMPLE_ROWS, rng)
    sample = h[chosen] * by_column(known[chosen], columns)
    _, variances, axes = principal_axes(sample, SURPRISE_RANK, rng)
    back = (axes * variances / (variances + RIDGE * variances.max(initial=0))).T.astype(np.float32)

    def residuals(rows: slice) -> Floats:
        x = h[rows] * by_column(known[rows], columns)
        x -= x @ axes @ back
        return np.sqrt(_view_squares(x, columns)) * known[rows]

    ratios = np.column_stack(
        [over_fence(view, 2) for view in fill_rows(residuals, known.shape, h.shape[1]).T]
    )
    return ratios * (ratios == ratios.max(axis=1, keepdims=True))


def _predict(
    h: Floats, columns: tuple[slice, ...], unknown: Mask, company: Ints, rng: np.random.Generator
) -> Mask:
    """Overwrite unknown rows with a mean of the donors nearest in the known views; tell which.

    `company` is 0 but for gross rows. Such a row stays if that many of its donors are gross in the
    same view: gross rows that also lie together in the other views are a cluster, not an accident.
    """
    incomplete = np.flatnonzero(unknown.any(axis=1))
    chosen = sample_indices(len(h), DONORS, rng)
    has = ~unknown[chosen]
    donors = h[chosen] * by_column(has, columns)
    squares = _view_squares(donors, columns)
    squares += ~has * squares.sum(axis=0) / np.maximum(has.sum(axis=0), 1)
    right = np.vstack([-2 * donors.T, squares.T, np.ones(len(chosen), np.float32)])
    count = min(NEAREST_DONORS, len(chosen))
    trust = 1 / np.arange(1, count + 1, dtype=np.float32)
    predicted = unknown.copy()

    def fill(part: slice) -> None:
        rows = incomplete[part]
        known = h[rows] * by_column(~unknown[rows], columns)
        left = np.column_stack([known, ~unknown[rows], squared_norms(known)])
        near, _ = smallest(left @ right, count)
        alike = (company[chosen[near]] > 0) & (chosen[near] != rows[:, None])[:, :, None]
        predicted[rows] &= (company[rows] == 0) | (alike.sum(axis=1) < company[rows])
        guess = trust @ donors[near] / by_column(trust @ has[near] + 1e-9, columns)
        h[rows] = np.where(by_column(predicted[rows], columns), guess, h[rows])

    map_blocks(fill, len(incomplete), max(len(chosen), count * h.shape[1]))
    return predicted


def _view_squares(x: Floats, columns: tuple[slice, ...]) -> Floats:
    return np.column_stack([squared_norms(x[:, own]) for own in columns])
