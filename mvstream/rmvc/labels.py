"""From a cut of the tree to final labels."""

import numpy as np

from mvstream.numerics.blocks import Floats, Ints
from mvstream.numerics.kmeans import group_sums, nearest_centre
from mvstream.numerics.sparse import sum_entries
from mvstream.rmvc.edges import Edges

SWEEPS = 8


def keep_largest(labels: Ints, count: int, x: Floats) -> Ints:
    """The `count` largest clusters. Each other one, and each row at −1, joins the nearest."""
    loose = labels < 0
    labels = np.where(loose, labels.max() + np.cumsum(loose), labels)
    sizes = np.bincount(labels)
    if len(sizes) <= count:
        return labels
    centres = (group_sums(x, labels, len(sizes)) / sizes[:, None]).astype(np.float32)
    kept = np.argsort(-sizes, kind="stable")[:count]
    into = nearest_centre(centres, centres[kept])
    into[kept] = np.arange(count)
    return into[labels]


def refine(labels: Ints, edges: Edges, first: Ints) -> Ints:
    """Move rows to the cluster that they are most tied to, beyond chance, emptying none.

    The tree cannot undo an early merge; this mends the borders that such merges leave ragged.
    """
    n, count = len(labels), int(labels.max()) + 1
    degrees = edges.degrees(n)
    for _ in range(SWEEPS):
        crossing = labels[edges.p] != labels[edges.q]
        if not crossing.any():
            break
        p, q, weight = edges.p[crossing], edges.q[crossing], np.tile(edges.weight[crossing], 2)
        rows, others, ties = sum_entries(np.append(p, q), labels[np.append(q, p)], weight, count)
        shares = np.bincount(labels, degrees, count) / degrees.sum()
        shares *= planted_resolution(1 - weight.sum() / degrees.sum(), (shares**2).sum())
        at_home = degrees - np.bincount(rows, ties, n)
        best = at_home - degrees * (shares[labels])
        gains = ties - degrees[rows] * shares[others]
        np.maximum.at(best, rows, gains)
        moves = gains == best[rows]
        moved = labels.copy()
        moved[rows[moves]] = others[moves]
        moved = moved[first]  # copies go together
        emptied = np.bincount(moved, minlength=count) == 0
        while emptied.any():
            moved = np.where(emptied[labels], labels, moved)
            emptied = np.bincount(moved, minlength=count) == 0
        if np.array_equal(moved, labels):
            break
        labels = moved
    return labels


def planted_resolution(inside: float, chance: float) -> float:
    """The resolution at which modularity is the likelihood of a planted partition.

    At resolution 1, a small cluster would eat into one that holds most of the rows.
    """
    within, between = max(inside, 1e-9) / chance, max(1 - inside, 1e-9) / max(1 - chance, 1e-9)
    return float((within - between) / np.log(within / between)) if within > between else 1.0


def by_size(labels: Ints) -> Ints:
    """The clusters numbered from 0 by falling size."""
    return np.argsort(np.argsort(-np.bincount(labels), kind="stable"))[labels]
