"""Choose the number of clusters: the cut that stays best over the widest range of resolutions."""

import numpy as np

from mvstream.numerics.blocks import Floats, Ints
from mvstream.rmvc.result import Candidate
from mvstream.rmvc.tree import Tree

SMALLEST_MEAN_SIZE = 3
STEP = 0.03
"""Between the logarithms of the resolutions tried."""
LONGEST = 4.0
"""A cut gains nothing by lasting longer: which of two wide gaps is wider says little."""
MODULARITY_POWER = 1.5
COUNT_POWER = -0.15
LIKENESS_POWER = 8
MOST_CANDIDATES = 5


def vote(tree: Tree) -> tuple[Candidate, ...]:
    """The best supported counts.

    A cut's own weight grows with its persistence and its modularity. It gives that weight to
    every cut, itself included, by how alike the two are.
    """
    cuts, spans = persistent_cuts(tree)
    counts, chance = tree.clusters[cuts], tree.chance[cuts]
    modularity = np.maximum(tree.inside[cuts] - chance, 1e-9)
    own = np.minimum(spans, LONGEST) * modularity**MODULARITY_POWER * counts**COUNT_POWER
    likeness = nested_rand_index(chance) ** LIKENESS_POWER
    support = likeness @ own
    chosen: list[int] = []
    for cut in np.argsort(-support, kind="stable"):
        fresh = (likeness[cut, chosen] < 0.5).all() and (counts[cut] > 1 or not chosen)
        if fresh and len(chosen) < MOST_CANDIDATES:
            chosen.append(int(cut))
    total = support[chosen].sum()
    return tuple(Candidate(int(counts[c]), round(float(support[c] / total), 3)) for c in chosen)


def persistent_cuts(tree: Tree) -> tuple[Ints, Floats]:
    """The cuts that maximise inside − g · chance at some resolution g, and their spans of ln g."""
    n = len(tree.leaf)
    resolutions = np.exp(np.arange(-np.log(100 * max(n, 1000)), np.log(100), STEP))
    best = [(tree.inside - g * tree.chance).argmax() for g in resolutions]
    cuts, turns = np.unique(best, return_counts=True)
    allowed = tree.clusters[cuts] <= max(n // SMALLEST_MEAN_SIZE, tree.clusters[cuts[-1]], 2)
    return cuts[allowed], turns[allowed] * STEP


def nested_rand_index(chance: Floats) -> Floats:
    """The adjusted Rand index between cuts, from the share of pairs that each keeps together."""
    coarse, fine = np.maximum.outer(chance, chance), np.minimum.outer(chance, chance)
    both = coarse * fine
    return (fine - both + 1e-12) / ((coarse + fine) / 2 - both + 1e-12)
