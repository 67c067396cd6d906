"""From the rows' fresh labels to the stream's: numbers, confidence, history and events."""

from dataclasses import replace

import numpy as np

from mvstream.graph.nodes import Nodes, Placed
from mvstream.imsc.consensus import FAINT, Consensus
from mvstream.imsc.continuation import Start
from mvstream.imsc.labelling import Labelled
from mvstream.imsc.numbering import follows_its_cluster, matching_numbers
from mvstream.imsc.population import padded
from mvstream.imsc.roster import cluster_events, extended, next_roster
from mvstream.imsc.state import ClusterEvent, Clustering, Misfit, Outcome, State
from mvstream.numerics.blocks import Floats, Ints, Mask
from mvstream.numerics.lowrank import orthonormalise

FULL_EVIDENCE = 4.0
"""Confidence grows as the root of an instance's evidence, up to this or the usual amount."""
RENEWED_SHARE = 0.2
"""A cluster that gains or loses this share of its settled members at once is another shape."""
YOUNG_VIEWS = 5
"""A new cluster has no usual width for so many views: it sharpens as its evidence grows."""
MISFIT_CONFIDENCE = 0.25
"""The share of their confidence that members of a misfit group keep."""


def conclude(
    state: State,
    start: Start,
    consensus: Consensus,
    nodes: Nodes,
    labelled: Labelled,
    found: Placed,
    shaping: Ints,
) -> tuple[State, Outcome]:
    """The state with its new clustering, and what changed."""
    n, before, asked = len(state.ids), state.clustering, state.settings.clusters
    old = padded(before.labels, n, -1) if before else start.labels
    numbers = _numbers(
        state, start, labelled.labels[nodes.node], start.labels[nodes.rows], old[nodes.rows]
    )
    labels, placed = numbers.astype(np.int32)[found.labels], consensus.placed
    labels[~placed] = np.bincount(labels[nodes.rows]).argmax()
    evidence = consensus.kernel.evidence
    usual = float(np.sort(evidence[nodes.rows])[len(nodes.rows) // 2]) + float(FAINT)
    shares = np.minimum(evidence / np.float32(min(usual, FULL_EVIDENCE)), 1)
    shares = shares if consensus.idle is None else np.maximum(shares, consensus.idle)
    confidence = found.confidence * np.sqrt(shares)

    roster = extended(start.roster, asked or int(numbers.max()) + 1)
    count, settled = len(roster.held), ~consensus.fresh(nodes.rows)
    renewed = _renewed(old[nodes.rows][settled], labels[nodes.rows][settled], count)
    widths, misfit, misfits = np.full(count, np.nan, np.float32), np.zeros(count, bool), []
    if (seams := labelled.seams) is not None:
        widths[numbers] = seams.width
        for host in seams.new(roster.width[numbers]) if start.continues else ():
            misfit[numbers[host]] = True
            if asked:
                members = seams.minor[found.node] & (found.labels == host) & state.living
                confidence[members] *= MISFIT_CONFIDENCE
                misfits.append(Misfit(int(numbers[host]), int(members.sum())))
    renewed = renewed & ~misfit | (not start.continues)

    held = np.bincount(labels[shaping], minlength=count)
    if before is not None and (start.continues or start.regrouped):
        stays = _absent_and_unmoved(state, start, consensus, nodes, old, labels, held)
        labels[stays], confidence[stays] = old[stays], before.confidence[stays]
    # Newcomers may be a new group, so they revive an unmeasured cluster only by staying in it.
    ended = (roster.held > 0) & ~roster.alive
    living = np.bincount(labels[state.living & ~(ended[labels] & (labels != old))], minlength=count)
    changed = labels != old
    since = np.where(changed, np.int32(state.views), padded(before.since, n) if before else old)
    recent = np.bincount(labels[shaping], since[shaping] > state.views - YOUNG_VIEWS, count)
    widths[(recent > held / 2) & np.isnan(roster.width)] = np.nan
    roster = next_roster(roster, held, living, widths, renewed, misfit)
    clustering = Clustering(
        embedding=_embedding(found.values, placed),
        labels=labels,
        confidence=confidence,
        since=since,
        previous=np.where(changed, old, padded(before.previous, n) if before else old),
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
    moved = int(np.sum(changed & (old >= 0)))
    return state, replace(sizes_of(state), moved=moved, events=events, misfits=tuple(misfits))


def sizes_of(state: State) -> Outcome:
    """The outcome of a step that changes nothing."""
    clustering = state.clustering
    assert clustering is not None
    count = clustering.asked or len(clustering.roster.held)
    sizes, living = (
        tuple(np.bincount(labels, minlength=count).tolist())
        for labels in (clustering.labels, clustering.labels[state.living])
    )
    return Outcome(clustering.clusters, sizes, living, candidates=clustering.candidates)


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
) -> Ints:
    """The instances that no view has measured since the last step, and whose cluster stands."""
    assert state.clustering is not None
    if start.regrouped:
        rows = np.flatnonzero((consensus.kernel.evidence <= FAINT) & (old >= 0))
        return rows if state.settings.clusters is None else rows[old[rows] < len(held)]
    rows = np.flatnonzero((state.last_seen <= state.clustering.view) & (old >= 0))
    follows = follows_its_cluster(old[rows], labels[rows], old[nodes.rows], labels[nodes.rows])
    dissolved = (held[old[rows]] == 0) & np.isin(old[rows], old[nodes.rows], kind="table")
    return rows[(labels[rows] == old[rows]) | ~(follows | dissolved)]


def _embedding(values: Floats, placed: Mask) -> Floats:
    values[~placed] = 0
    return orthonormalise(values).astype(np.float32, copy=False)
