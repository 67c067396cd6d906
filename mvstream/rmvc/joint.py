"""The views' factors side by side, with absent and gross rows predicted from the other views."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from mvstream.numerics.blocks import (
    Floats,
    Ints,
    Mask,
    map_blocks,
    product,
    sample_indices,
    squared_norms,
)
from mvstream.numerics.lowrank import principal_axes
from mvstream.numerics.neighbours import smallest
from mvstream.rmvc.intake import Factor

SAMPLE_ROWS = 10_000
DONORS = 2048
NEAREST_DONORS = 8
COMPANY = 3
"""A gross row is left as it is if this many of its nearest donors are gross in the same view."""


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


def join(factors: list[Factor], places: list[Ints], n: int, rng: np.random.Generator) -> Joint:
    """Put each factor's rows at their places. `factors` is emptied, to free memory on the way.

    A gross row is replaced only if it is so in at most half of its instance's views. Otherwise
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

    either = np.maximum(isolation, remoteness)
    gross = either > 1
    doubted = gross & (2 * gross.sum(axis=1) <= present.sum(axis=1))[:, None]
    predicted = _predict(h, columns, doubted | ~present, gross, rng)
    return Joint(h, columns, present, np.where(predicted, either, isolation), predicted)


def principal_scores(h: Floats, rank: int, rng: np.random.Generator) -> Floats:
    """The rows of h on its principal axes."""
    mean, _, axes = principal_axes(h[sample_indices(len(h), SAMPLE_ROWS, rng)], rank, rng)
    scores = product(h, axes)
    scores -= mean @ axes
    return scores


def _predict(
    h: Floats, columns: tuple[slice, ...], unknown: Mask, gross: Mask, rng: np.random.Generator
) -> Mask:
    """Overwrite unknown rows with a mean of the donors nearest in the known views; tell which.

    Gross rows that also lie together in the other views are no accident, and stay.
    """
    widths = [own.stop - own.start for own in columns]
    incomplete = np.flatnonzero(unknown.any(axis=1))
    chosen = sample_indices(len(h), DONORS, rng)
    has = ~unknown[chosen]
    donors = h[chosen] * np.repeat(has, widths, axis=1)
    squares = np.column_stack([squared_norms(donors[:, own]) for own in columns])
    squares += ~has * squares.sum(axis=0) / np.maximum(has.sum(axis=0), 1)
    right = np.vstack([-2 * donors.T, squares.T, np.ones(len(chosen), np.float32)])
    count = min(NEAREST_DONORS, len(chosen))
    trust = 1 / np.arange(1, count + 1, dtype=np.float32)
    predicted = unknown.copy()

    def fill(part: slice) -> None:
        rows = incomplete[part]
        known = h[rows] * np.repeat(~unknown[rows], widths, axis=1)
        left = np.column_stack([known, ~unknown[rows], squared_norms(known)])
        near, _ = smallest(left @ right, count)
        company = gross[chosen[near]] & (chosen[near] != rows[:, None])[:, :, None]
        predicted[rows] &= ~gross[rows] | (company.sum(axis=1) < COMPANY)
        guess = trust @ donors[near] / np.repeat(trust @ has[near] + 1e-9, widths, axis=1)
        h[rows] = np.where(np.repeat(predicted[rows], widths, axis=1), guess, h[rows])

    map_blocks(fill, len(incomplete), max(len(chosen), count * h.shape[1]))
    return predicted
