"""What a clustering starts from: the labels in force, and the number of clusters."""

import math
from dataclasses import replace

import numpy as np

from mvstream.frozen import frozen
from mvstream.graph.candidate import Candidate
from mvstream.graph.count import COUNTING_ROWS, find_count
from mvstream.graph.nodes import Coordinates
from mvstream.imsc.groups import choose_active, leader
from mvstream.imsc.numbering import numbers_in
from mvstream.imsc.state import Roster, State, new_roster
from mvstream.imsc.twins import MERGING_VIEWS
from mvstream.numerics.blocks import Ints, evenly
from mvstream.numerics.neighbours import Search
from mvstream.numerics.tall import padded

CONFIRMING_VOTES = 5
"""A count that was found is settled once this many votes in a row have left it standing."""
STANDING = 0.75
"""A vote leaves the count standing if it gives it this share of the winner's support."""
REVIEW_GROWTH = 1.3
"""A settled count is voted on again each time that the views have grown by this factor. That is
soon enough to follow the evidence, and seldom enough to keep the clusters steady."""
DISTINCT = 0.9
"""Clusters with this mean confidence are left as they are. Votes among clear clusters and their
clear parts are close, and one of many would go the other way by chance."""


@frozen(eq=False)
class Start:
    """The part of the last clustering that still applies."""

    labels: Ints
    """(n,), a cluster's number, or −1."""
    roster: Roster
    clusters: int
    """How many clusters the graph is to be divided into."""
    continues: bool
    """Whether the labels are a partition into that many."""
    leader: int
    regrouped: bool = False
    open_votes: int = 0
    candidates: tuple[Candidate, ...] = ()


def starting_point(state: State, rng: np.random.Generator) -> tuple[State, Start]:
    """The start, and the state with its kernels as a new count or a regrouping leaves them."""
    settings, before, n = state.settings, state.clustering, len(state.ids)
    asked = settings.clusters
    if asked and settings.fusion == "agreement" and asked != (before.asked if before else asked):
        kernels = choose_active(state.kernels, asked, settings.kept_rank(), rng)
        state = replace(state, kernels=tuple(kernels))
    at = leader(state.kernels)
    head = None if at is None else state.kernels[at]
    name = head.oldest if head else 0
    if before is None:
        nobody = np.full(n, -1, np.int32)
        return state, Start(nobody, new_roster(0), asked or 2, False, name, False, CONFIRMING_VOTES)

    roster, labels, open_votes = before.roster, padded(before.labels, n, -1), before.open_votes
    ousted = [k.oldest == before.leader and not k.active for k in state.kernels]
    regrouped = head is not None and any(ousted)
    if head is not None and regrouped:
        kernels = [
            replace(k, labels=before.labels if was_leader else None if k is head else k.labels)
            for k, was_leader in zip(state.kernels, ousted, strict=True)
        ]
        state = replace(state, kernels=tuple(kernels))
        roster = new_roster(len(roster.held))
        labels = padded(before.labels[:0] if head.labels is None else head.labels, n, -1)
        open_votes = 0 if (labels >= 0).any() else CONFIRMING_VOTES
    else:
        into = np.where(roster.alike >= MERGING_VIEWS, roster.twin, np.arange(len(roster.twin)))
        for _ in range(int(np.sum(roster.alike >= MERGING_VIEWS))):
            into = into[into]
        # A cluster that has ended takes no part, although absent instances may keep its number.
        labels = np.append(np.where(roster.held[into] > 0, into, -1), -1)[labels].astype(np.int32)
        roster = replace(roster, held=roster.held * (into == np.arange(len(into))))
    count = asked or max(len(numbers_in(labels)), 1)
    continues = bool((labels >= 0).any()) and (regrouped or asked in (before.asked, None))
    open_votes *= asked is None and (regrouped or not before.asked)
    candidates = () if asked else before.candidates
    return state, Start(labels, roster, count, continues, name, regrouped, open_votes, candidates)


def choose_count(
    state: State,
    start: Start,
    points: Coordinates,
    rows: Ints,
    rng: np.random.Generator,
    search: Search,
) -> Start:
    """The start with the count that the living instances call for, if none is asked for."""
    if state.settings.clusters:
        return start
    if not start.open_votes:
        start = replace(start, clusters=max(len(numbers_in(start.labels[rows])), 1))
        due = bool(start.candidates) and _is_review_due(state, rows)
        return _reviewed(start, find_count(points, rows, rng, search)) if due else start
    if not state.structured and not start.regrouped:
        return replace(start, clusters=1)
    candidates = find_count(points, rows, rng, search)
    if start.continues and start.clusters in _supported(candidates):
        return replace(start, open_votes=start.open_votes - 1, candidates=candidates)
    return replace(
        start,
        clusters=candidates[0].clusters,
        continues=False,
        open_votes=CONFIRMING_VOTES,
        candidates=candidates,
    )


def _is_review_due(state: State, rows: Ints) -> bool:
    """Whether enough views have come to tell more clusters apart among blurred ones."""
    before = state.clustering
    assert before is not None
    last, now = (int(math.log(views, REVIEW_GROWTH)) for views in (before.view, state.views))
    if now == last:
        return False
    known = evenly(rows[rows < len(before.labels)], COUNTING_ROWS)
    return bool(before.confidence[known].sum() < DISTINCT * len(known))


def _reviewed(start: Start, candidates: tuple[Candidate, ...]) -> Start:
    """A settled count only rises by a vote, as more evidence hides no cluster."""
    start = replace(start, candidates=candidates)
    if min(_supported(candidates)) <= start.clusters:
        return start
    return replace(start, clusters=candidates[0].clusters, continues=False)


def _supported(candidates: tuple[Candidate, ...]) -> list[int]:
    """The counts that a vote leaves standing."""
    return [each.clusters for each in candidates if each.vote >= STANDING * candidates[0].vote]
