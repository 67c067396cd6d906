"""A vote of nearest neighbours among labelled points."""

from dataclasses import replace

import numpy as np

from mvstream.frozen import frozen
from mvstream.numerics.blocks import Floats, Ints, spaced, squared_norms
from mvstream.numerics.kmeans import lloyd, nearest_centre
from mvstream.numerics.neighbours import nearest

VOTERS = (1, 3, 5, 9, 15, 31)
"""Labels that follow the rows closely are best told by few voters, and noisy ones by many."""
TRIAL_POINTS = 512
"""The number of voters is chosen on so many of the points."""
FAR = 0.99
"""A row farther from its voters than this share of the points are from theirs loses confidence."""
DELEGATES, DELEGATES_A_CLUSTER, DELEGATE_ROUNDS = 256, 4, 5
"""Comparing a row with so many centres costs no more than placing it in the map."""


@frozen()
class Vote:
    """Points with their labels, and how many of them vote on a row."""

    points: Floats
    labels: Ints
    voters: int
    reach: float
    """The squared distance to its nearest point within which a row is among the points."""
    leads: Floats | None = None
    """If the points are delegates, the lead of the label in the vote that each stands for."""

    def cast(self, x: Floats) -> tuple[Ints, Floats]:
        """Each row's label, and the winner's lead over the runner-up as a share of the vote."""
        if self.leads is None:
            near, squares = _nearest(x, self.points, self.voters)
            (labels, lead), gaps = _count(self.labels[near]), squares[:, 0]
        else:
            own = nearest_centre(x, self.points)
            labels, lead, gaps = (
                self.labels[own],
                self.leads[own],
                squared_norms(x - self.points[own]),
            )
        return labels, lead * np.minimum(self.reach / np.maximum(gaps, 1e-30), 1)


def fit_vote(points: Floats, labels: Ints) -> Vote:
    """The vote whose number of voters best tells the points' own labels, each from the others."""
    tried = spaced(len(points), TRIAL_POINTS)
    near, squares = _nearest(points[tried], points, min(VOTERS[-1] + 1, len(points)))
    counts = [count for count in VOTERS if count < near.shape[1]]
    ballots = labels[near[:, 1:]]  # the nearest is the point itself
    right = [np.mean(_count(ballots[:, :count])[0] == labels[tried]) for count in counts]
    voters = counts[len(right) - 1 - int(np.argmax(right[::-1]))]
    return Vote(points, labels, voters, max(float(np.quantile(squares[:, -1], FAR)), 1e-6))


def delegated(vote: Vote) -> Vote:
    """A quicker vote for many rows: each follows the vote at the nearest of some centres."""
    clusters = [vote.points[vote.labels == label] for label in np.unique(vote.labels)]
    counts = [
        max(DELEGATES * len(own) // len(vote.points), DELEGATES_A_CLUSTER) for own in clusters
    ]
    centres = np.vstack(
        [
            lloyd(own, own[spaced(len(own), count)], DELEGATE_ROUNDS)[0]
            for own, count in zip(clusters, counts, strict=True)
        ]
    )
    labels, leads = vote.cast(centres)
    return replace(vote, points=centres, labels=labels, leads=leads)


def _nearest(x: Floats, points: Floats, count: int) -> tuple[Ints, Floats]:
    """An exact search, which draws nothing at random."""
    return nearest(x, points, count, np.random.default_rng(0), reach=len(points))


def _count(ballots: Ints) -> tuple[Ints, Floats]:
    """The commonest label in each row, the nearest of equals, and its lead."""
    support = (ballots[:, :, None] == ballots[:, None, :]).sum(axis=2)
    winners = np.take_along_axis(ballots, support.argmax(axis=1)[:, None], 1)
    rival = np.where(ballots == winners, 0, support).max(axis=1)
    return winners[:, 0], (support.max(axis=1) - rival) / ballots.shape[1]
