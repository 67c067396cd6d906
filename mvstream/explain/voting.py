"""A vote of nearest neighbours among labelled points."""

from dataclasses import dataclass

import numpy as np

from mvstream.numerics.blocks import Floats, Ints
from mvstream.numerics.neighbours import nearest, nearest_others

VOTERS = (1, 3, 5, 9, 15, 31)
"""Labels that follow the rows closely are best told by few voters, and noisy ones by many."""
FAR = 0.99
"""A row farther from its voters than this share of the points are from theirs loses confidence."""


@dataclass(frozen=True)
class Vote:
    """Points with their labels, and how many of them vote on a row."""

    points: Floats
    labels: Ints
    voters: int
    reach: float
    """The squared distance to its nearest point within which a row is among the points."""

    def cast(self, x: Floats) -> tuple[Ints, Floats]:
        """Each row's label, and the winner's lead over the runner-up as a share of the vote."""
        near, squares = nearest(
            x, self.points, self.voters, np.random.default_rng(0), len(self.points)
        )
        labels, lead = _count(self.labels[near])
        return labels, lead * np.minimum(self.reach / np.maximum(squares[:, 0], 1e-30), 1)


def fit_vote(points: Floats, labels: Ints, seed: int) -> Vote:
    """The vote whose number of voters best tells the points' own labels, each from the others."""
    rng = np.random.default_rng(seed)
    near, squares = nearest_others(points, min(VOTERS[-1], len(points) - 1), rng)
    counts = [count for count in VOTERS if count <= near.shape[1]]
    right = [np.mean(_count(labels[near[:, :count]])[0] == labels) for count in counts]
    voters = counts[len(right) - 1 - int(np.argmax(right[::-1]))]
    return Vote(points, labels, voters, max(float(np.quantile(squares[:, -1], FAR)), 1e-6))


def _count(ballots: Ints) -> tuple[Ints, Floats]:
    """The commonest label in each row, the nearest of equals, and its lead."""
    support = (ballots[:, :, None] == ballots[:, None, :]).sum(axis=2)
    winners = np.take_along_axis(ballots, support.argmax(axis=1)[:, None], 1)
    rival = np.where(ballots == winners, 0, support).max(axis=1)
    return winners[:, 0], (support.max(axis=1) - rival) / ballots.shape[1]
