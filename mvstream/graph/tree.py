"""The merge tree of a graph, by average linkage. It can be cut at any number of clusters."""

import numpy as np

from mvstream.frozen import frozen
from mvstream.graph.graph import Edges, Graph
from mvstream.numerics.blocks import Floats, Ints, Mask
from mvstream.numerics.kmeans import group_means, nearest_centre
from mvstream.numerics.sparse import components, sum_entries

MOST_LEAVES = 20_000
"""A larger graph is first shrunk, because each round of merges touches every edge."""
TIE_BREAK = 1e-9
"""Strengths are shaken by this share, so that equal ones do not merge a node twice in a round."""


@frozen(eq=False)
class Tree:
    """Merges of leaves, strongest first. Cut j is what the first j merges leave."""

    leaf: Ints
    """(n,), each node's leaf, or −1 if it has no edge."""
    kept: Ints
    absorbed: Ints
    """With `kept`, a leaf from either side of each merge."""
    clusters: Ints
    """For each cut, how many clusters it has."""
    inside: Floats
    """For each cut, the share of the edge weight within clusters."""
    chance: Floats
    """For each cut, what that share would be if the edges were rewired at random."""

    def cut(self, count: int) -> Ints:
        """Labels for the cut nearest to `count` clusters; −1 for the nodes with no edge."""
        return self.after(np.arange(len(self.kept)) < self.clusters[0] - count)

    def after(self, merges: Mask) -> Ints:
        """Labels once just these merges are made; −1 for the nodes with no edge."""
        groups = _groups(self.kept[merges], self.absorbed[merges], int(self.clusters[0]))
        return np.append(groups, -1)[self.leaf]


def merge_tree(edges: Edges, n: int, beta: Floats | None = None) -> Tree:
    """Merge the clusters A, B with the highest Σ w β / (vol A · vol B), until no edge is left.

    β, which is 1 unless it is given, orders the merges; w alone scores the cuts.
    No merge raises that similarity, so all pairs that are each other's best can merge at once
    (Bonald, Charpentier, Galland and Hollocou 2018).
    """
    shaken = 1 + TIE_BREAK * np.random.default_rng(0).random(len(edges.p))
    strong = Edges(edges.p, edges.q, edges.weight * shaken * (1 if beta is None else beta))
    linked = edges.degrees(n) > 0
    leaf = np.where(linked, np.cumsum(linked) - 1, -1)
    # Column 0 is the strength w β and column 1 the weight w, in `weight` and in `volume`.
    weight = np.column_stack([strong.weight, edges.weight])
    volume = np.column_stack([strong.degrees(n), edges.degrees(n)])[linked]
    p, q, weight = _contract(leaf[edges.p], leaf[edges.q], weight, len(volume))
    while len(p) > MOST_LEAVES and np.count_nonzero(np.bincount(p)) > MOST_LEAVES:
        _, for_p, for_q = _best_edges(p, q, weight[:, 0], volume[:, 0])
        group = _groups(p[for_p | for_q], q[for_p | for_q], len(volume))
        leaf = np.append(group, -1)[leaf]
        volume = np.column_stack([np.bincount(group, column) for column in volume.T])
        p, q, weight = _contract(group[p], group[q], weight, len(volume))

    leaves, total = len(volume), volume[:, 1].sum() + 1e-30
    inside, chance = total - 2 * weight[:, 1].sum(), (volume[:, 1] ** 2).sum()
    merges = [np.zeros((5, 0))]
    while len(p):
        similarity, for_p, for_q = _best_edges(p, q, weight[:, 0], volume[:, 0])
        pairs = np.flatnonzero(for_p & for_q)
        a, b = p[pairs], q[pairs]
        gains = weight[pairs, 1], volume[a, 1] * volume[b, 1]
        merges.append(np.stack([a, b, similarity[pairs], *gains]))
        volume[a] += volume[b]
        into = np.arange(leaves)
        into[b] = a
        p, q, weight = _contract(into[p], into[q], weight, leaves)
    table = np.hstack(merges)
    kept, absorbed, _, joined, expected = table[:, np.argsort(-table[2], kind="stable")]
    return Tree(
        leaf=leaf,
        kept=kept.astype(np.intp),
        absorbed=absorbed.astype(np.intp),
        clusters=leaves - np.arange(len(kept) + 1),
        inside=np.cumsum(np.append(inside, 2 * joined)) / total,
        chance=np.cumsum(np.append(chance, 2 * expected)) / total**2,
    )


def keep_largest(graph: Graph, labels: Ints, count: int) -> Ints:
    """The `count` largest clusters. Each other one, and each node at −1, joins the nearest."""
    loose = labels < 0
    labels = np.where(loose, labels.max() + np.cumsum(loose), labels)
    sizes = np.bincount(labels, graph.mass)
    if len(sizes) <= count:
        return labels
    centres = group_means(graph.points, labels, len(sizes), graph.mass)
    kept = np.argsort(-sizes, kind="stable")[:count]
    into = nearest_centre(centres, centres[kept])
    into[kept] = np.arange(count)
    return into[labels]


def _best_edges(p: Ints, q: Ints, strength: Floats, volume: Floats) -> tuple[Floats, Mask, Mask]:
    """Each edge's similarity, and whether it is the best at its end p, and at q."""
    volume = np.ascontiguousarray(volume)
    similarity = strength / (volume[p] * volume[q])
    best = np.zeros(len(volume))
    np.maximum.at(best, p, similarity)
    np.maximum.at(best, q, similarity)
    return similarity, similarity == best[p], similarity == best[q]


def _contract(p: Ints, q: Ints, weight: Floats, n: int) -> tuple[Ints, Ints, Floats]:
    """The edges without loops, and with parallel ones added up."""
    apart = np.flatnonzero(p != q)
    p, q = p[apart], q[apart]
    return sum_entries(np.minimum(p, q), np.maximum(p, q), weight.take(apart, axis=0), n)


def _groups(p: Ints, q: Ints, n: int) -> Ints:
    """The connected components of n nodes, numbered from 0."""
    root = components(np.concatenate([p, q]), np.concatenate([q, p]), n)
    return (np.cumsum(root == np.arange(n)) - 1)[root]
