"""From the rows' fresh labels to the stream's: numbers, confidence, history and events."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from mvstream.frozen import frozen
from mvstream.graph.nodes import Nodes, Placed, nearest_node
from mvstream.imsc.consensus import FAINT, Consensus
from mvstream.imsc.continuation import Start
from mvstream.imsc.labelling import Labelled
from mvstream.imsc.numbering import follows_its_cluster, matching_numbers
from mvstream.imsc.roster import cluster_events, extended, next_roster
from mvstream.imsc.state import ClusterEvent, Clustering, Misfit, Outcome, State
from mvstream.numerics import tall
from mvstream.numerics.blocks import Floats, Ints, Mask, map_blocks
from mvstream.numerics.lowrank import orthonormalise
from mvstream.numerics.tall import Tall, padded
from mvstream.numerics.vectors import ENTRY_WIDTH, places_of, tally

FULL_EVIDENCE = 4.0
"""Confidence grows as the root of an instance's evidence, up to this or the usual amount."""
RENEWED_SHARE = 0.2
"""A cluster that gains or loses this share of its settled members at once is another shape."""
YOUNG_VIEWS = 5
"""A new cluster has no usual width for so many views: it sharpens as its evidence grows."""
MISFIT_CONFIDENCE = 0.25
"""The share of their confidence that members of a misfit group keep."""


@frozen(eq=False)
class _Recorded:
    """What is noted of each instance beside its label, and some counts by cluster number."""

    confidence: Tall
    since: Tall
    previous: Tall
    living: Ints
    recent: Ints
    """The members that shape the graph and have had their label for only a few views."""
    moved: int


def conclude(
    state: State,
    start: Start,
    consensus: Consensus,
    nodes: Nodes,
    labelled: Labelled,
    found: Placed,
    shaping: Mask,
) -> tuple[State, Outcome]:
    """The state with its new clustering, and what changed. The labels of `found` are renumbered."""
    n, before, asked = len(state.ids), state.clustering, state.settings.clusters
    old = padded(before.labels, n, -1) if before else start.labels
    numbers = _numbers(
        state, start, labelled.labels[nodes.node], start.labels[nodes.rows], old[nodes.rows]
    )
    labels, placed, table = found.labels, consensus.placed, numbers.astype(np.int32)
    map_blocks(lambda rows: labels.__setitem__(rows, table.take(labels[rows])), n, ENTRY_WIDTH)
    labels[~placed] = np.bincount(labels[nodes.rows]).argmax()

    roster = extended(start.roster, asked or int(numbers.max()) + 1)
    count, settled = len(roster.held), ~consensus.fresh(nodes.rows)
    renewed = _renewed(old[nodes.rows][settled], labels[nodes.rows][settled], count)
    widths, misfit, misfits = np.full(count, np.nan, np.float32), np.zeros(count, bool), []
    unfit = np.zeros(n, bool)
    if (seams := labelled.seams) is not None:
        widths[numbers] = seams.width
        for host in seams.new(roster.width[numbers]) if start.continues else ():
            misfit[numbers[host]] = True
            if asked:
                hosted = places_of((labels == numbers[host]) & placed & state.living)
                members = hosted[seams.minor[nearest_node(nodes, consensus.points, hosted)]]
                unfit[members] = True
                misfits.append(Misfit(int(numbers[host]), len(members)))
    renewed = renewed & ~misfit | (not start.continues)

    held = tally(lambda rows: labels[rows][shaping[rows]], n, count)
    confidence = _confidence(consensus, nodes, found, unfit)
    stays = _absent_and_unmoved(state, start, consensus, nodes, old, labels, held)
    ended = (roster.held > 0) & ~roster.alive
    recorded = _record(state, old, labels, confidence, stays, shaping, ended)
    widths[(recorded.recent > held / 2) & np.isnan(roster.width)] = np.nan
    roster = next_roster(roster, held, recorded.living, widths, renewed, misfit)
    y = orthonormalise(found.values)
    clustering = Clustering(
        embedding=y if y.dtype == np.float32 else y.astype(np.float32),
        labels=labels.astype(np.int32, copy=False),
        confidence=recorded.confidence,
        since=recorded.since,
        previous=recorded.previous,
        roster=roster,
        view=state.views,
        leader=start.leader,
        asked=asked or 0,
        open_votes=start.open_votes,
        candidates=start.candidates,
    )
    events: tuple[ClusterEvent, ...] = (ClusterEvent("regrouped"),) * start.regrouped
    if before is not None and not start.regrouped:
        alive = extended(before.roster, count).alive
        events = tuple(
            cluster_events(alive, roster.alive, old[nodes.rows], labels[nodes.rows], settled)
        )
    state = replace(state, clustering=clustering, settled=True)
    return state, replace(
        sizes_of(state), moved=recorded.moved, events=events, misfits=tuple(misfits)
    )


def sizes_of(state: State) -> Outcome:
    """The outcome of a step that changes nothing."""
    clustering = state.clustering
    assert clustering is not None
    count = clustering.asked or len(clustering.roster.held)
    labels, alive = clustering.labels, state.living
    sizes = living = tuple(tally(labels.__getitem__, len(labels), count).tolist())
    if not alive.all():
        living = tuple(tally(lambda rows: labels[rows][alive[rows]], len(labels), count).tolist())
    return Outcome(clustering.clusters, sizes, living, candidates=clustering.candidates)


def _confidence(
    consensus: Consensus, nodes: Nodes, found: Placed, unfit: Mask
) -> Callable[[slice], Floats]:
    """Gives the confidence of a block: that of its nodes, less where the evidence is slight."""
    evidence, idle = consensus.kernel.evidence, consensus.idle
    usual = float(np.sort(evidence[nodes.rows])[len(nodes.rows) // 2]) + float(FAINT)

    def confidence(rows: slice) -> Floats:
        shares = np.minimum(evidence[rows] / np.float32(min(usual, FULL_EVIDENCE)), 1)
        shares = shares if idle is None else np.maximum(shares, idle[rows])
        values = found.confidence[rows] * np.sqrt(shares)
        values[unfit[rows]] *= MISFIT_CONFIDENCE
        return values

    return confidence


def _record(
    state: State,
    old: Ints,
    labels: Ints,
    confidence_of: Callable[[slice], Floats],
    stays_in: Callable[[slice], Ints],
    shaping: Mask,
    ended: Mask,
) -> _Recorded:
    """Give those who stay their old labels back, and note since when each has had its label."""
    n, count, before, alive = len(labels), len(ended), state.clustering, state.living
    confidence, since, previous = (
        tall.empty_here((n,)),
        *(tall.empty_here((n,), np.int32) for _ in range(2)),
    )
    old_since, old_previous = (
        (padded(before.since, n), padded(before.previous, n)) if before else (old, old)
    )

    def record(rows: slice) -> tuple[Ints, Ints, int]:
        was, now, sure = old[rows], labels[rows], confidence_of(rows)
        if before and len(stays := stays_in(rows)):
            now[stays], sure[stays] = was[stays], before.confidence[rows][stays]
        changed = now != was
        start = np.where(changed, np.int32(state.views), old_since[rows])
        confidence[rows], since[rows] = sure, start
        previous[rows] = np.where(changed, was, old_previous[rows])
        # Newcomers may be a new group, so they revive an unmeasured cluster only by staying in it.
        living = alive[rows] & ~(ended[now] & changed) if ended.any() else alive[rows]
        recent = shaping[rows] & (start > state.views - YOUNG_VIEWS)
        sizes = (np.bincount(now[which], minlength=count) for which in (living, recent))
        return next(sizes), next(sizes), int(np.count_nonzero(changed & (was >= 0)))

    living, recent, moved = (
        np.sum(parts, axis=0) for parts in zip(*map_blocks(record, n, ENTRY_WIDTH), strict=True)
    )
    return _Recorded(confidence, since, previous, living, recent, int(moved))


def _numbers(state: State, start: Start, labels: Ints, in_force: Ints, old: Ints) -> Ints:
    """Each cluster's number. A fixed count uses those below it; else no number is given twice.

    While a count is still being found, its numbers are provisional and are kept low.
    """
    asked, given = state.settings.clusters, len(start.roster.held)
    count = int(labels.max()) + 1
    if asked or (start.open_votes and not start.regrouped and start.roster.held.all()):
        previous = in_force if (in_force >= 0).any() else old
        return matching_numbers(
            labels, previous, np.ones(asked or count, bool), np.arange(asked or count)
        )
    return matching_numbers(labels, in_force, np.ones(given, bool), given + np.arange(count))


def _renewed(old: Ints, new: Ints, count: int) -> Mask:
    """The clusters that many settled instances have just left or joined."""
    moved = (old != new) & (old >= 0)
    traffic = np.bincount(np.append(old[moved], new[moved]), minlength=count)[:count]
    return traffic > RENEWED_SHARE * np.bincount(new, minlength=count)


def _absent_and_unmoved(
    state: State,
    start: Start,
    consensus: Consensus,
    nodes: Nodes,
    old: Ints,
    labels: Ints,
    held: Ints,
) -> Callable[[slice], Ints]:
    """Gives the places in a block of the instances that no view has measured since the last step,
    and whose cluster stands."""
    sample_old, sample_new, before = old[nodes.rows], labels[nodes.rows], state.clustering

    def stays_in(block: slice) -> Ints:
        was, now = old[block], labels[block]
        if start.regrouped:
            rows = np.flatnonzero((consensus.kernel.evidence[block] <= FAINT) & (was >= 0))
            return rows if state.settings.clusters is None else rows[was[rows] < len(held)]
        if before is None or not start.continues:
            return np.empty(0, np.intp)
        rows = np.flatnonzero((state.last_seen[block] <= before.view) & (was >= 0))
        if not len(rows):
            return rows
        was, now = was[rows], now[rows]
        follows = follows_its_cluster(was, now, sample_old, sample_new)
        dissolved = (held[was] == 0) & np.isin(was, sample_old, kind="table")
        return rows[(now == was) | ~(follows | dissolved)]

    return stays_in
