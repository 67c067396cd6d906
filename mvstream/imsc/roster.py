"""Follow the clusters themselves: who shapes them, and when one is born, splits, merges or ends."""

from collections.abc import Iterator

import numpy as np

from mvstream.frozen import frozen
from mvstream.graph.nodes import Nodes
from mvstream.graph.partition import compact, halves
from mvstream.graph.valley import examine_split
from mvstream.imsc.numbering import overlaps
from mvstream.imsc.state import ClusterEvent, Roster, State, new_roster
from mvstream.numerics.blocks import Floats, Ints, Mask, evenly
from mvstream.numerics.columns import column_means, column_sums
from mvstream.numerics.neighbours import nearest, rows_by_cell
from mvstream.numerics.tall import padded
from mvstream.numerics.vectors import tally

LINGERING = 2.5
"""An instance shapes the graph for this many times as long as it is expected back. Where many
are new, those just gone have the longest records."""
VANISHED = 0.25
"""A cluster whose living members fall at once to this share is unmeasured, rather than shrunken."""
WIDER = 1.5
"""A real split is new if its halves are this many times as far apart as the cluster's used to
be."""
SMALLEST_GROUP = 8
"""Fewer rows that stand apart are outliers."""
NEARLY_ALL = 0.8
"""A piece of a cluster is made of arrivals if this share of it is new or has changed."""
EVEN = 0.25
"""A split of settled instances is news only if one half is at least this share of the other."""
REMOTE = 0.7
"""Arrivals are a group if they lie this share of the way to the nearest other cluster, or more."""
WIDTH_RISE, WIDTH_FALL = 0.05, 0.2
"""How fast the usual width follows. It rises slowly, so that a slow split still shows."""
GIRTH_ROWS, GIRTH_STEPS = 256, 4
"""Enough rows and power iterations to find roughly how long a cluster is."""
CLEAR_SHARE = 0.5
"""A new cluster is a split, not a birth, if over this share of it was settled in one other."""


@frozen(eq=False)
class Seams:
    """Each cluster's split between arrivals and the rest, or else its weakest. All but `minor` are
    by cluster."""

    minor: Mask
    """The nodes in that half of their cluster which is made of arrivals, or else is the smaller."""
    distance: Floats
    """Between its halves, if a valley sets them apart; else 0."""
    width: Floats
    """That distance, or the one between halves cut across its longest axis if that is more."""
    even: Mask
    """Whether the halves are of comparable size."""
    arrived: Mask
    """Whether the smaller half is made of instances that are new or have changed."""
    remote: Mask
    """Whether that half is about as far off as the nearest other cluster."""

    def new(self, usual: Floats) -> Ints:
        """The clusters that hold a separate group which they did not use to, the widest first."""
        wider = self.distance > WIDER * usual
        found = np.flatnonzero(wider & (self.even | self.arrived) | self.arrived & self.remote)
        return found[np.argsort(-self.distance[found], kind="stable")]


def find_seams(nodes: Nodes, labels: Ints, pieces: Ints, fresh: Mask) -> Seams:
    """Examine each cluster of the nodes. `fresh` marks the rows that are new or have changed."""
    count = int(labels.max()) + 1
    arrivals = _arrivals(nodes, labels, pieces, fresh)
    hosts = np.bincount(labels, arrivals, count) > 0
    split = np.where(hosts[labels], 2 * labels + arrivals, halves(nodes.graph, labels, pieces))
    distance, width = np.zeros((2, count), np.float32)
    of_rows = split[nodes.node]
    sizes = np.bincount(of_rows, minlength=2 * count)
    parts, sums = rows_by_cell(of_rows, 2 * count), np.zeros((count, nodes.x.shape[1]), np.float32)
    for label, (major, minor) in enumerate(zip(parts[::2], parts[1::2], strict=True)):
        x = nodes.x.take(np.append(major, minor), axis=0)
        if min(len(major), len(minor)) >= SMALLEST_GROUP:
            halved = examine_split(x[: len(major)], x[len(major) :])
            distance[label] = halved.distance * halved.real
        width[label], sums[label] = max(distance[label], _girth(x)), column_sums(x)
    freshness = np.bincount(of_rows, fresh, 2 * count) / np.maximum(sizes, 1)
    means = sums / np.maximum(sizes[::2] + sizes[1::2], 1, dtype=np.float32)[:, None]
    others = nearest(means, means, min(2, count), np.random.default_rng(0))[1][:, -1]
    return Seams(
        minor=split % 2 == 1,
        distance=distance,
        width=width,
        even=sizes[1::2] >= EVEN * sizes[::2],
        arrived=freshness[1::2] - freshness[::2] > CLEAR_SHARE,
        remote=distance > REMOTE * np.sqrt(others),
    )


def _arrivals(nodes: Nodes, labels: Ints, pieces: Ints, fresh: Mask) -> Mask:
    """The nodes in pieces that are nearly all fresh, in a cluster whose other rows are not."""
    cells = compact(labels * (pieces.max() + 1) + pieces)
    sizes = np.bincount(cells[nodes.node], minlength=cells.max() + 1)
    fresh_rows = np.bincount(cells[nodes.node], fresh, len(sizes))
    found = ((fresh_rows > NEARLY_ALL * sizes) & (sizes >= SMALLEST_GROUP))[cells]
    rest = nodes.node[~found[nodes.node]]
    settled = np.bincount(labels[rest], 1 - 2 * fresh[~found[nodes.node]], labels.max() + 1) > 0
    return found & settled[labels]


def shaping(state: State, labels: Ints, roster: Roster) -> tuple[Mask, Mask]:
    """The instances that shape the graph, and for each cluster whether it is unmeasured.

    They are the living and those only just gone. A cluster that the views have stopped measuring
    keeps the members that it last had, so that its place and its number are not given away.
    """
    living, last_seen = state.seen_within(LINGERING * state.patience), state.last_seen
    sizes = tally(lambda rows: labels[rows][living[rows]] + 1, len(labels), len(roster.held) + 1)[
        1:
    ]
    unmeasured = sizes < VANISHED * roster.held
    chosen = living.copy()
    for label in np.flatnonzero(unmeasured):
        members = np.flatnonzero(labels == label)
        chosen[members[np.argsort(-last_seen[members], kind="stable")[: roster.held[label]]]] = True
    return chosen, unmeasured


def extended(roster: Roster, count: int) -> Roster:
    """With entries for the numbers below `count`."""
    blank = vars(new_roster(1))
    count = max(count, len(roster.held))
    return Roster(**{k: padded(v, count, blank[k][0]) for k, v in vars(roster).items()})


def next_roster(
    roster: Roster, held: Ints, living: Ints, widths: Floats, renewed: Mask, misfit: Mask
) -> Roster:
    """The roster after a step. All arrays are by cluster number.

    What was known of a `renewed` cluster no longer holds. The usual width of one with a `misfit`
    stays, so that the misfit is pointed out for as long as it lasts.
    """
    usual = np.where(renewed | np.isnan(roster.width), widths, roster.width)
    rate = np.where(widths > usual, WIDTH_RISE, WIDTH_FALL) * ~misfit
    return Roster(
        held=held.astype(np.int64),
        alive=(held > 0) & (living * LINGERING >= VANISHED * held),
        width=(usual + rate * (widths - usual)).astype(np.float32),
        apart=np.where(renewed, np.float32(np.nan), roster.apart),
        twin=roster.twin,
        alike=roster.alike * (~renewed & (held > 0)),
    )


def cluster_events(
    before: Mask, after: Mask, old: Ints, new: Ints, settled: Mask
) -> Iterator[ClusterEvent]:
    """What became of the clusters that are alive before or after a step.

    `old` and `new` are the labels of the instances that shaped the graph. The `settled` ones have
    been in the stream for long, and have not just changed.
    """
    sources, targets, counts = overlaps(np.where(settled, old, -1), new)
    for label in np.flatnonzero(after & ~before).tolist():
        at = np.flatnonzero((targets == label) & (sources != label))[:1]
        if counts[at].sum() > CLEAR_SHARE * np.sum(new == label):
            yield ClusterEvent("split", int(sources[at[0]]), label)
        else:
            yield ClusterEvent("born", None, label)
    sources, targets, counts = overlaps(old, new)
    for label in np.flatnonzero(before & ~after).tolist():
        at = np.flatnonzero(sources == label)[:1]
        if len(at) and targets[at[0]] != label:
            yield ClusterEvent("merged", label, int(targets[at[0]]))
        else:
            yield ClusterEvent("ended", label, None)


def _girth(x: Floats) -> float:
    """The distance between the halves of a normal group cut across its longest axis."""
    if not len(x):
        return 0.0
    x = evenly(x, GIRTH_ROWS)
    x = x - column_means(x)
    axis = x[np.abs(x).sum(axis=1).argmax()]
    for _ in range(GIRTH_STEPS):
        axis = x.T @ (x @ axis)
        axis /= np.linalg.norm(axis) + 1e-30
    return float(2 * np.abs(x @ axis).mean())
