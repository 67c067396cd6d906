"""Tell which feed a view belongs to: by its columns' names, or without names by its values."""

from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np

from mvstream.explain.members import UNLABELLED, Members
from mvstream.explain.memory import Columns, Feed, Memory, Sample
from mvstream.explain.rows import (
    Rows,
    centre_and_spread,
    dense_columns,
    gather,
    quantiles,
    stored_as,
    with_columns,
)
from mvstream.explain.sampling import thinned
from mvstream.numerics.blocks import Floats, Ints, spaced
from mvstream.numerics.kmeans import group_sums
from mvstream.view import View, is_sparse

COMPARED_ROWS, COMPARED_COLUMNS = 1024, 64
"""Two samples without names are compared on a block of this size, in about a millisecond."""
WILDEST = 5.0
"""Values are clipped to this many spreads, so that a gross row cannot decide a comparison."""
SAME_LEVEL = 0.5
"""A column whose median moved by fewer spreads than this is at the level where it was."""
SAME_PATTERN = 0.8
"""The least correlation of the clusters' means in two views of one feed."""


def sources(wanted: Columns, given: Columns) -> Ints:
    """The place among the given columns of each wanted one, or −1. Without names, its own."""
    if not wanted.names or not given.names or wanted.names == given.names:
        return np.arange(wanted.width)
    places = {key: place for place, key in enumerate(_distinct(given.names))}
    return np.array([places.get(key, -1) for key in _distinct(wanted.names)])


def _distinct(names: list[str]) -> Iterator[tuple[str, int]]:
    """A name that is repeated, as some genes' are, is told apart by its turn."""
    turns: Counter[str] = Counter()
    for name in names:
        turns[name] += 1
        yield name, turns[name]


def variables(columns: Columns) -> list[str]:
    """What each column measures. A category's columns come and go, and are all one variable."""
    names = columns.names or []
    if columns.categories is None:
        return names
    return [n.partition("=")[0] if columns.is_category(at) else n for at, n in enumerate(names)]


def namesake(memory: Memory, columns: Columns) -> Feed | None:
    """The feed that has just these variables, in any order."""
    own = set(variables(columns))
    return next((f for f in memory.feeds if own and set(variables(f.sample.columns)) == own), None)


def relatives(memory: Memory, columns: Columns) -> list[Feed]:
    """The feeds that have at least half of these variables, or half of whose variables these are.

    The feed that shares the most comes first, and of equals the newest.
    """
    own = set(variables(columns))
    theirs = [set(variables(feed.sample.columns)) for feed in memory.feeds]
    shared = [len(own & other) for other in theirs]
    order = sorted(range(len(shared)), key=lambda at: -shared[at])
    return [
        memory.feeds[at] for at in order if 0 < min(len(own), len(theirs[at])) <= 2 * shared[at]
    ]


def of_width(memory: Memory, columns: Columns) -> list[Feed]:
    """The feeds that these columns might be, since names do not say otherwise. Newest first."""
    return [
        feed
        for feed in memory.feeds
        if feed.sample.columns.width == columns.width
        and not (columns.names and feed.sample.columns.names)
    ]


def feed_of(memory: Memory, sample: Sample, members: Members) -> Feed | None:
    """The feed that a view continues, now that its instances have labels."""
    if sample.columns.names:
        return namesake(memory, sample.columns)
    feeds = [feed for feed in of_width(memory, sample.columns) if not feed.sample.columns.names]
    if not feeds:
        return None
    labels, rows = members.labels_of(sample.ids[:COMPARED_ROWS]), sample.first_rows(COMPARED_ROWS)
    standardised = _standardiser(rows)
    new = standardised(rows)
    for feed in feeds:
        old = standardised(feed.sample.first_rows(COMPARED_ROWS))
        old_labels = members.labels_of(feed.sample.ids[:COMPARED_ROWS])
        if _pattern_match(old, old_labels, new, labels) > SAME_PATTERN and _same_levels(old):
            return feed
    return None


def guides(memory: Memory, view: View) -> View | None:
    """Rows that known instances had in this view's columns, if those are surely known.

    Columns without names are, only if their feed has recurred and these values lie where its do.
    """
    if thinned(view) is not view:
        return None
    columns = Columns.of(view)
    feed = namesake(memory, columns)
    if not columns.names:
        rows = gather(view.matrix, spaced(view.matrix.shape[0], COMPARED_ROWS))
        recurring = (each for each in of_width(memory, columns) if len(each.row_counts) > 1)
        feed = next((each for each in recurring if _lie_at_levels_of(each, rows)), None)
    if not feed or not feed.trusted:
        return None
    sample = feed.sample
    matrix = stored_as(view.matrix, with_columns(sample.rows, sources(columns, sample.columns)))
    return replace(view, name=feed.name, matrix=matrix, ids=sample.ids, notes=())


def _lie_at_levels_of(feed: Feed, rows: Rows) -> bool:
    standardised = _standardiser(feed.sample.first_rows(COMPARED_ROWS))
    return _same_levels(standardised(rows))


def _standardiser(model: Rows) -> Callable[[Rows], Floats]:
    """Gives a few columns of any rows, in spreads from the model's medians.

    Of a sparse model, they are the fullest columns.
    """
    columns = spaced(model.shape[1], COMPARED_COLUMNS)
    if is_sparse(model) and model.nnz:
        used, counts = np.unique(model.indices, return_counts=True)
        columns = np.sort(used[np.argsort(-counts, kind="stable")[:COMPARED_COLUMNS]])
    centre, spread = centre_and_spread(dense_columns(model, columns))
    limit = WILDEST * (spread := np.where(spread > 0, spread, 1))

    def standardised(rows: Rows) -> Floats:
        block = np.clip(dense_columns(rows, columns) - centre, -limit, limit) / spread
        block[np.isnan(block)] = 0
        return block

    return standardised


def _same_levels(block: Floats) -> bool:
    return bool(np.mean(np.abs(quantiles(block, 0.5)[0]) < SAME_LEVEL) > 0.5)


def _pattern_match(old: Floats, old_labels: Ints, new: Floats, new_labels: Ints) -> float:
    """The correlation between two views of how the clusters' means differ."""
    count = max(old_labels.max(), new_labels.max()) + 2
    sides = [(old, old_labels - UNLABELLED), (new, new_labels - UNLABELLED)]
    sizes = [np.bincount(labels, minlength=count)[1:, None] for _, labels in sides]
    weights = np.minimum(*sizes)
    if np.count_nonzero(weights) < 2:
        return 0.0
    means = [
        group_sums(x, labels, count)[1:] / np.maximum(size, 1)
        for (x, labels), size in zip(sides, sizes, strict=True)
    ]
    first, second = (np.sqrt(weights) * (m - weights.T @ m / weights.sum()) for m in means)
    return float(
        2 * np.vdot(first, second) / max(np.vdot(first, first) + np.vdot(second, second), 1e-30)
    )
