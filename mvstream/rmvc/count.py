"""Choose the number of clusters: the cut that stays best over the widest range of resolutions."""

import numpy as np

from mvstream.rmvc.result import Candidate
from mvstream.rmvc.tree import Tree

SMALLEST_MEAN_SIZE = 4
QUALITY_POWER = 1.5
ALIKE = 0.2
"""Counts whose logarithms differ by less than this share their votes."""
MOST_CANDIDATES = 5


def vote(tree: Tree) -> tuple[Candidate, ...]:
    """The best supported counts.

    At resolution g the best cut has the highest inside − g · chance. Each g votes for its best
    cut, with a weight that grows with that cut's modularity.
    """
    allowed = tree.clusters <= max(len(tree.leaf) // SMALLEST_MEAN_SIZE, tree.clusters[-1], 2)
    counts, inside, chance = tree.clusters[allowed], tree.inside[allowed], tree.chance[allowed]
    resolutions = np.exp(np.arange(-np.log(100 * max(len(tree.leaf), 1000)), np.log(100), 0.03))
    best = np.array([(inside - g * chance).argmax() for g in resolutions])
    if not allowed.all() and (counts[best[best > 0]] > 1).any():
        best = best[best > 0]  # the finest cut allowed stands for all the finer ones
    cuts, turns = np.unique(best, return_counts=True)
    counts, modularity = counts[cuts], np.maximum(inside - chance, 1e-9)[cuts]
    own = turns * modularity**QUALITY_POWER
    apart = np.abs(np.log(counts[:, None] / counts)) / ALIKE
    support = np.maximum(1 - apart, 0) @ own
    chosen: list[int] = []
    for cut in np.argsort(-support, kind="stable"):
        if (counts[cut] > 1 or not chosen) and (apart[cut, chosen] >= 1).all():
            chosen.append(int(cut))
    shares = support[chosen] / support[chosen].sum()
    return tuple(
        Candidate(int(counts[cut]), round(float(share), 3))
        for cut, share in zip(chosen[:MOST_CANDIDATES], shares, strict=False)
    )
