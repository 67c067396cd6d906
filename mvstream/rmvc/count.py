"""Choose the number of clusters: the cut that stays best over the widest range of resolutions."""

from collections.abc import Callable

import numpy as np

from mvstream.numerics.blocks import Floats, Ints, Mask
from mvstream.rmvc.result import Candidate
from mvstream.rmvc.tree import Tree

SMALLEST_MEAN_SIZE = 3
STEP = 0.03
"""Between the logarithms of the resolutions tried."""
LONGEST = 4.0
"""A cut gains nothing by lasting longer: which of two wide gaps is wider says little."""
CLEAR = 1.0
"""The span of a cut that is plainly there."""
FIRM = 3.5
"""The span of a cut that is beyond doubt."""
DOMINANT = 0.6
MODULARITY_POWER = 1.5
COUNT_POWER = -0.15
LIKENESS_POWER = 8
MOST_CANDIDATES = 5


def vote(tree: Tree, is_noise: Callable[[Mask], bool]) -> tuple[Candidate, ...]:
    """The best supported counts.

    A cut's own weight grows with its persistence and its modularity. It gives that weight to
    every cut, itself included, by how alike the two are. That blurs nearly equal cuts, so the
    finest firm one that is like the winner takes its place.
    """
    cuts, spans = persistent_cuts(tree)
    standing = tree.chance[cuts] >= _least_chance(tree, cuts[spans >= CLEAR], is_noise)
    cuts, spans = cuts[standing], spans[standing]
    counts, chance = tree.clusters[cuts], tree.chance[cuts]
    modularity = np.maximum(tree.inside[cuts] - chance, 1e-9)
    own = np.minimum(spans, LONGEST) * modularity**MODULARITY_POWER * counts**COUNT_POWER
    likeness = nested_rand_index(chance) ** LIKENESS_POWER
    support = likeness @ own
    winner, firm = support.argmax(), np.flatnonzero(spans >= FIRM)
    if len(near := firm[likeness[winner, firm] >= 0.5]):
        support[[winner, near[0]]] = support[[near[0], winner]]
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


def _least_chance(tree: Tree, clear: Ints, is_noise: Callable[[Mask], bool]) -> float:
    """The share of pairs that a cut must keep together.

    Modularity is low if one cluster holds most rows, and would have it split. So if a clear cut has
    such a cluster, and there is no structure within it, no cut that splits it stands.
    """
    for count in np.sort(tree.clusters[clear][tree.clusters[clear] > 1]):
        labels = tree.cut(int(count))
        largest = labels == np.bincount(labels[labels >= 0]).argmax()
        if largest.mean() < DOMINANT:
            break
        if is_noise(largest):
            return float(min(0.95 * largest.mean() ** 2, tree.chance[tree.clusters == count][0]))
    return 0.0
