"""What each cluster is: its most typical instances, and the columns that set it apart."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from mvstream.explain.coordinates import fitted_map
from mvstream.explain.members import Members
from mvstream.explain.memory import Feed, Memory, Sample
from mvstream.explain.rows import csr, dense_columns
from mvstream.frozen import frozen
from mvstream.imsc.state import State
from mvstream.limits import TELLING_COLUMNS
from mvstream.numerics.blocks import Floats, Ints, Mask, row_blocks, squared_norms
from mvstream.numerics.kmeans import group_sums
from mvstream.numerics.vectors import places_of, tally
from mvstream.view import public_ids

TYPICAL_INSTANCES = 5
SPARSE_CANDIDATES = 512
"""Of a sparse view, the clusters' shares of this many columns are ranked, and as many full ones."""
MOST_CHANCE = 0.75
"""Chance is allowed at most this separation, so that a cluster of two can be described."""
LEAST_SEPARATION = 0.05
"""Beyond chance. A column that separates less says nothing of use, however many rows agree."""
LACK_DISCOUNT = 0.25
"""Terms or genes that a cluster lacks mostly describe another cluster, so they count for less."""
DIGITS = 7
"""What float32, in which most samples are kept, can hold."""


@frozen()
class Column:
    """A column within one cluster and over all instances, in its own units."""

    name: str
    kind: str
    """`number`, `category`, or `count` for a column of a sparse view."""
    side: str
    """`high`, `low`, or `middle` for a cluster that lies between others."""
    separation: float
    """1 if every member is above every other instance, −1 if below, 0 if they are mixed."""
    median: float
    overall_median: float
    low: float
    """With `high`, the quartiles within the cluster."""
    high: float
    mean: float
    overall_mean: float
    share: float
    """Of the members, those whose value is not zero."""
    overall_share: float
    view: int
    source: str
    """The name of the view that was read last."""


@frozen()
class Profile:
    """One cluster."""

    label: int
    size: int
    living: int
    typical: list[Any]
    columns: list[Column]
    """The most telling first."""


@frozen()
class _Evidence:
    """A feed's labelled rows, and the columns among them that may tell something."""

    feed: Feed
    sample: Sample
    labels: Ints
    weights: Floats
    """How many living instances each row stands for."""
    columns: Ints
    separations: Floats
    """(labels, columns)."""
    in_middle: Mask
    """Where a cluster is told better by lying between the others than above or below them."""
    merits: Floats
    """How far each separation is beyond chance."""


def profiles(state: State, memory: Memory, most: int = TELLING_COLUMNS) -> list[Profile]:
    """Each cluster that has members, with up to `most` columns."""
    members = Members.of(state)
    evidence = list(_evidence(memory, members))
    sizes, typical = (
        tally(members.labels.__getitem__, len(members.ids)),
        _typical(state, members, evidence),
    )
    return [
        Profile(
            label=label,
            size=int(sizes[label]),
            living=int(members.living_sizes[label]),
            typical=public_ids(members.ids[typical[label]]).tolist(),
            columns=_telling(evidence, label, most),
        )
        for label in np.flatnonzero(sizes).tolist()
    ]


def _evidence(memory: Memory, members: Members) -> Iterator[_Evidence]:
    """Newest first. A named column that several feeds have is read from the newest of them."""
    seen: set[str] = set()
    count = len(members.living_sizes) - 1
    for feed in sorted(memory.feeds, key=lambda each: (not each.trusted, -each.view)):
        sample, labels = feed.sample.labelled(members)
        if len(labels) < 2:
            continue
        names = sample.columns.names
        columns = _candidates(sample, labels) if sample.sparse else np.arange(sample.columns.width)
        if names:
            columns = columns[np.array([names[at] not in seen for at in columns], bool)]
            seen.update(names)
        parts = [
            _separations(dense_columns(sample.rows, columns[block]), labels, count)
            for block in row_blocks(len(columns), len(labels))
        ]
        if parts:
            separations, errors, middles = map(np.hstack, zip(*parts, strict=True))
            # The largest of d normal values is about sqrt(2 ln d) deviations; one more is a margin.
            chance = errors * (1 + np.sqrt(2 * np.log(len(columns))))
            merits = np.abs(separations) - np.minimum(chance, MOST_CHANCE)
            if sample.sparse:
                merits = np.where(separations < 0, LACK_DISCOUNT * merits, merits)
            # Folded ranks vary half as much as plain ones, and so does their chance.
            middles = np.zeros_like(merits) if sample.sparse else middles - chance / 2
            in_middle = middles > np.abs(separations)
            merits = np.where(in_middle, middles, merits)
            weights = np.maximum(members.living_sizes[labels], 1) / np.bincount(labels)[labels]
            yield _Evidence(feed, sample, labels, weights, columns, separations, in_middle, merits)


def _candidates(sample: Sample, labels: Ints) -> Ints:
    """The columns of a sparse sample that are fullest, overall or in one cluster."""
    used, indices = np.unique(sample.rows.indices, return_inverse=True)
    if len(used) <= 2 * SPARSE_CANDIDATES:
        return used
    filled = csr((np.ones(len(indices)), indices, sample.starts), shape=(len(labels), len(used)))
    overall, clusters = filled.mean(axis=0), np.unique(labels)
    each = max(SPARSE_CANDIDATES // len(clusters), TELLING_COLUMNS)
    chosen = [np.argpartition(-overall, SPARSE_CANDIDATES)[:SPARSE_CANDIDATES]]
    for label in clusters:
        excess = filled[np.flatnonzero(labels == label)].mean(axis=0) - overall
        chosen.append(np.argpartition(-excess, each)[:each])
    return used[np.unique(np.concatenate(chosen))]


def _separations(values: Floats, labels: Ints, count: int) -> tuple[Floats, Floats, Floats]:
    """The rank-biserial correlation of each cluster against the rest, and its error by chance.

    That is 2·AUROC − 1, from the Mann–Whitney statistic. The third array is the same statistic on
    the ranks' nearness to the middle, as in the Ansari–Bradley test; it reaches about 0.5.
    All are (count, columns).
    """
    present = ~np.isnan(values)
    totals = present.sum(axis=0)
    ranks = np.zeros(values.shape)
    for at, (column, ranked) in enumerate(zip(values.T, np.sort(values.T), strict=True)):
        ranks[:, at] = ranked.searchsorted(column) + ranked.searchsorted(column, "right")
    ranks = np.where(present, ranks - totals, 0)  # twice the midrank, less twice its mean
    nearness = present * (np.abs(ranks).sum(axis=0) / np.maximum(totals, 1) - np.abs(ranks))
    inside, sums, near = (group_sums(x, labels, count) for x in (present * 1.0, ranks, nearness))
    pairs = np.maximum(inside * (totals - inside), 1)
    errors = np.sqrt(squared_norms(ranks.T) / np.maximum(totals**2 - totals, 1) / pairs)
    return sums / pairs, errors, near / pairs


def _telling(evidence: list[_Evidence], label: int, most: int) -> list[Column]:
    best = [
        (-each.merits[label, at], number, at)
        for number, each in enumerate(evidence)
        for at in np.argsort(-each.merits[label], kind="stable")[:most].tolist()
        if each.merits[label, at] > LEAST_SEPARATION
    ]
    return [_column(evidence[number], label, at) for _, number, at in sorted(best)[:most]]


def _column(evidence: _Evidence, label: int, at: int) -> Column:
    sample, column = evidence.sample, int(evidence.columns[at])
    values = dense_columns(sample.rows, np.array([column]))[:, 0]
    present = ~np.isnan(values)
    values, weights = values[present], evidence.weights[present]
    own = values[evidence.labels[present] == label]
    figures = {
        "median": np.median(own),
        "overall_median": np.quantile(values, 0.5, weights=weights, method="inverted_cdf"),
        "low": np.quantile(own, 0.25),
        "high": np.quantile(own, 0.75),
        "mean": own.mean(),
        "overall_mean": np.average(values, weights=weights),
    }
    exact = sample.values.dtype == np.float64
    kind = "category" if sample.columns.is_category(column) else "number"
    side = "high" if evidence.separations[label, at] > 0 else "low"
    return Column(
        side="middle" if evidence.in_middle[label, at] else side,
        name=sample.columns.name(column),
        kind="count" if sample.sparse and kind == "number" else kind,
        separation=round(float(evidence.separations[label, at]), 4),
        share=round(float(np.mean(own != 0)), 4),
        overall_share=round(float(np.average(values != 0, weights=weights)), 4),
        view=evidence.feed.view,
        source=evidence.feed.name,
        **{key: float(x if exact else f"{x:.{DIGITS}g}") for key, x in figures.items()},
    )


def _typical(state: State, members: Members, evidence: list[_Evidence]) -> list[Ints]:
    """For each label, the places of the instances nearest to its mean in the newest feed.

    The living come first. Those outside that feed's sample follow, the most confident first.
    """
    assert state.clustering is not None
    distances = np.full(len(members.ids), np.inf, np.float32)
    if evidence and (mapping := fitted_map(evidence[0].sample, state)):
        sample, labels = evidence[0].sample, evidence[0].labels
        x, sizes = mapping(sample.rows), np.bincount(labels)
        means = group_sums(x, labels, len(sizes)) / np.maximum(sizes, 1)[:, None]
        distances[members.find(sample.ids)] = squared_norms(x - means[labels])
    sampled = np.isfinite(distances) & members.living
    enough = np.bincount(members.labels[sampled], minlength=len(members.living_sizes))
    places = places_of(sampled | (enough < TYPICAL_INSTANCES)[members.labels])
    doubt, gone = -state.clustering.confidence[places], ~members.living[places]
    order = places[np.lexsort([doubt, distances[places], gone, members.labels[places]])]
    runs = np.split(order, np.cumsum(np.bincount(members.labels[places])))
    return [run[:TYPICAL_INSTANCES] for run in runs]
