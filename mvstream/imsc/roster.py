"""Follow the clusters themselves: who shapes them, and when one is born, splits, merges or ends."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from mvstream.graph.nodes import Nodes
from mvstream.graph.partition import halves
from mvstream.graph.valley import examine_split
from mvstream.imsc.numbering import overlaps
from mvstream.imsc.population import padded
from mvstream.imsc.state import ClusterEvent, Roster, new_roster
from mvstream.numerics.blocks import Floats, Ints, Mask, evenly

VANISHED = 0.25
"""A cluster whose living members fall at once to this share is unmeasured, rather than shrunken."""
WIDER = 1.5
"""A real split is new if its halves are this many times as far apart as the cluster's used to
be."""
WIDTH_RISE, WIDTH_FALL = 0.05, 0.2
"""How fast the usual width follows. It rises slowly, so that a slow split still shows."""
GIRTH_ROWS, GIRTH_STEPS = 256, 4
"""Enough rows and power iterations to find roughly how long a cluster is."""
CLEAR_SHARE = 0.5
"""A new cluster is a split, not a birth, if over this share of it was settled in one other."""


@dataclass(frozen=True)
class Seams:
    """The weakest split of each cluster."""

    minor: Mask
    """The nodes in the smaller half of their cluster."""
    distance: Floats
    """For each cluster, between its halves; 0 if it is in one piece."""
    real: Mask

    def new(self, usual: Floats) -> Ints:
        """The clusters that hold a separate group which they did not use to, the widest first."""
        found = np.flatnonzero(self.real & (self.distance > WIDER * usual))
        return found[np.argsort(usual[found] / self.distance[found], kind="stable")]


def find_seams(nodes: Nodes, labels: Ints, pieces: Ints) -> Seams:
    """Examine each cluster of the nodes."""
    count, split = int(labels.max()) + 1, halves(nodes.graph, labels, pieces)
    distance, real = np.zeros(count, np.float32), np.zeros(count, bool)
    of_rows = split[nodes.node]
    bounds = np.cumsum(np.bincount(of_rows, minlength=2 * count))[:-1]
    parts = np.split(nodes.x[np.argsort(of_rows, kind="stable")], bounds)
    for label, (major, minor) in enumerate(zip(parts[::2], parts[1::2], strict=True)):
        if len(major) and len(minor):
            halved = examine_split(major, minor)
            # A few stray rows, with no valley to set them apart, say nothing of a cluster's width.
            distance[label], real[label] = halved.distance * halved.real, halved.real
        if len(major) > 1:
            distance[label] = max(distance[label], _girth(major))
    return Seams(split % 2 == 1, distance, real)


def shaping(labels: Ints, last_seen: Ints, living: Mask, roster: Roster) -> tuple[Mask, Mask]:
    """The instances that shape the graph, and for each cluster whether it is unmeasured.

    They are the living. A cluster that the views have stopped measuring keeps the members that it
    last had, so that its place and its number are not given away.
    """
    sizes = np.bincount(labels[living & (labels >= 0)], minlength=len(roster.held))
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
        alive=(held > 0) & (living >= VANISHED * held),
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
    x = evenly(x, GIRTH_ROWS)
    x = x - x.mean(axis=0)
    axis = x[np.abs(x).sum(axis=1).argmax()]
    for _ in range(GIRTH_STEPS):
        axis = x.T @ (x @ axis)
        axis /= np.linalg.norm(axis) + 1e-30
    return float(2 * np.abs(x @ axis).mean())
