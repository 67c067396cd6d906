"""The views' factors side by side, with absent and gross rows predicted from the other views."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from mvstream.numerics.blocks import Floats, Ints, Mask, map_blocks, product, sample_indices
from mvstream.numerics.lowrank import principal_axes
from mvstream.rmvc.intake import Factor

SAMPLE_ROWS = 10_000
RIDGE = 0.05
"""A direction with this share of the strongest one's variance is half believed in predicting."""
PREDICTION_STEPS = 10


@dataclass(frozen=True)
class Joint:
    """For n instances and m views that are not constant."""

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
    factors: list[Factor], places: list[Ints], n: int, rank: int, rng: np.random.Generator
) -> Joint:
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
    replaced = (either > 1) & (2 * (either > 1).sum(axis=1) <= present.sum(axis=1))[:, None]
    predicted = replaced | ~present
    if predicted.any():
        _predict(h, predicted, np.repeat(np.arange(len(columns)), np.diff(bounds)), rank, rng)
    return Joint(h, columns, present, np.where(replaced, either, isolation), predicted)


def principal_scores(h: Floats, rank: int, rng: np.random.Generator) -> Floats:
    """The rows of h on its principal axes."""
    mean, _, axes = principal_axes(h[sample_indices(len(h), SAMPLE_ROWS, rng)], rank, rng)
    scores = product(h, axes)
    scores -= mean @ axes
    return scores


def _predict(h: Floats, unknown: Mask, view_of: Ints, rank: int, rng: np.random.Generator) -> None:
    """Overwrite the unknown rows of each view with their expectation under probabilistic PCA."""
    chosen = sample_indices(len(h), SAMPLE_ROWS, rng)
    sample, gaps = h[chosen], unknown[chosen][:, view_of]
    sample[gaps] = 0
    _, variances, axes = principal_axes(sample, rank, rng)
    belief = variances / (variances + RIDGE * variances.max(initial=0))
    back = (axes * belief).T.astype(np.float32)
    incomplete = np.flatnonzero(unknown.any(axis=1))

    def fill(part: slice) -> None:
        rows = incomplete[part]
        wanted = unknown[rows][:, view_of]
        x = known = h[rows] * ~wanted
        for _ in range(PREDICTION_STEPS):
            x = known + x @ axes @ back * wanted
        h[rows] = x

    map_blocks(fill, len(incomplete), h.shape[1])
