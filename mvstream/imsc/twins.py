"""Notice that two clusters have become one, or that all have dissolved.

No instance looks changed when its whole cluster moves with it, and the past would keep the two
apart for ever. So each view is asked whether it still tells them apart.
"""

from dataclasses import replace

import numpy as np

from mvstream.frozen import frozen
from mvstream.imsc.state import BaseKernel, State
from mvstream.imsc.step import Glimpse
from mvstream.numerics.blocks import Floats, Ints, Mask, squared_norms
from mvstream.numerics.kmeans import group_means
from mvstream.numerics.tall import padded, shared, tall_rows

MERGING_VIEWS = 3
"""Two clusters merge once this many views in a row have not told them apart."""
LEAST_VIEWS = 3
"""A stream must have this many views before it is known what they usually tell apart."""
FEWEST_MEMBERS = 10
"""A cluster's mean is compared only if the view's sample has this many of its members."""
INDISTINCT = 0.75
"""Means within this many deviations are one heap: nearly two rows in five would be misplaced."""
SUDDEN = 0.5
"""They must also be within this share of what any earlier view showed. Seasons, or views of
different aspects, bring clusters close without their having become one."""
RIDGE = 1e-3
"""Added to every variance, as a share of the mean one."""


@frozen(eq=False)
class Separation:
    """How far apart one view shows the clusters in force."""

    sizes: Ints
    """By cluster number, the members in the view's sample."""
    numbers: Ints
    """The clusters that are compared."""
    gaps: Floats
    """Their `separations`."""


def separation_in(state: State, glimpse: Glimpse) -> Separation | None:
    """None unless the view's sample has enough members of two clusters."""
    if (clustering := state.clustering) is None:
        return None
    roster = clustering.roster
    known = glimpse.reading.measured & (glimpse.instances < len(clustering.labels))
    labels = clustering.labels[glimpse.instances[known]]
    sizes = np.bincount(labels, minlength=len(roster.alive))
    numbers = np.flatnonzero((sizes >= FEWEST_MEMBERS) & (roster.alike < MERGING_VIEWS))
    if len(numbers) < 2:
        return None
    counted = np.isin(labels, numbers, kind="table")
    scores = glimpse.reading.scores[known][counted]
    gaps = separations(scores, np.searchsorted(numbers, labels[counted]))
    return Separation(sizes, numbers, gaps)


def has_lost_all(state: State, seen: Separation) -> bool:
    """Whether the view has mixed up all the clusters, which every earlier view told apart.

    Two clusters alone may have merged, so it takes three.
    """
    assert state.clustering is not None
    pairs = seen.gaps[np.isfinite(seen.gaps)]
    limit = _limits(state.clustering.roster.apart[seen.numbers]).min()
    known = state.kernels[0].views >= LEAST_VIEWS
    return known and len(seen.numbers) > 2 and bool(np.mean(pairs) < limit)


def _limits(apart: Floats) -> Floats:
    """The gap under which a cluster is indistinct, given the least that it has shown so far."""
    return np.fmin(INDISTINCT, SUDDEN * np.nan_to_num(apart))


def with_twins(state: State, kernel: BaseKernel, seen: Separation) -> tuple[State, BaseKernel]:
    """The state with this view's evidence of merging, and the kernel without a merged one's
    past."""
    clustering = state.clustering
    assert clustering is not None
    roster, sizes, numbers, gaps = clustering.roster, seen.sizes, seen.numbers, seen.gaps
    nearest, gap = numbers[gaps.argmin(axis=1)], gaps.min(axis=1)
    apart, twin, alike = roster.apart.copy(), roster.twin.copy(), roster.alike.copy()
    indistinct = (gap < _limits(apart[numbers])) & (kernel.views >= LEAST_VIEWS)
    alike[numbers] = indistinct * (1 + alike[numbers] * (twin[numbers] == nearest))
    apart[numbers] = np.where(indistinct, apart[numbers], np.fmin(apart[numbers], gap))
    twin[numbers] = nearest
    if state.settings.clusters:  # a fixed count allows no merge, but the stream may be freed later
        alike = np.minimum(alike, MERGING_VIEWS - 1)
    # Of two that merge, only the smaller loses its number and its past.
    rank = np.argsort(np.argsort(sizes, kind="stable"))
    merging = (alike >= MERGING_VIEWS) & (rank < rank[twin])
    alike[(alike >= MERGING_VIEWS) & ~merging] = MERGING_VIEWS - 1
    roster = replace(roster, apart=apart, twin=twin, alike=alike)
    state = replace(state, clustering=replace(clustering, roster=roster))
    if (merged := merging & (clustering.roster.alike < MERGING_VIEWS)).any():
        kernel = _without_past(kernel, padded(merged[clustering.labels], len(kernel.evidence)))
    return state, kernel


def _without_past(kernel: BaseKernel, forgotten: Mask) -> BaseKernel:
    old, marks = shared(kernel.u), shared(forgotten)
    u = tall_rows(
        lambda rows: np.where(marks[rows][:, None], 0, old[rows]), old.shape, old.shape[1]
    )
    return replace(kernel, u=u, evidence=kernel.evidence * ~forgotten)


def separations(z: Floats, labels: Ints) -> Floats:
    """The Mahalanobis distance between each two clusters' means, less what chance gives."""
    sizes = np.bincount(labels)
    means = group_means(z, labels, len(sizes))
    within = (z - means[labels]).astype(np.float64)
    covariance = within.T @ within / len(z)
    covariance += (RIDGE * z.var(axis=0).mean() + 1e-20) * np.eye(z.shape[1])
    means = means @ np.linalg.inv(np.linalg.cholesky(covariance)).T
    own = squared_norms(means) - z.shape[1] / sizes
    squares = own[:, None] + own - 2 * means @ means.T
    np.fill_diagonal(squares, np.inf)
    return np.sqrt(np.maximum(squares, 0))
