"""Read clusters off the solution: a tree of merges along the edges that β left strong.

Eq. 7 is convex, so β weakens edges but never cuts one, and the rows of U never quite coincide.
"""

from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from mvstream.numerics.blocks import Floats, Ints, Mask
from mvstream.numerics.sparse import components, sum_entries
from mvstream.rmvc.edges import Edges

Pairs: TypeAlias = NDArray[Any]
"""Two sums carried as one complex number: of w β, which orders the merges, and of w, which scores
them."""

MOST_LEAVES = 20_000


@dataclass(frozen=True)
class Tree:
    """Merges of leaves, strongest first. Cut j is what the first j merges leave."""

    leaf: Ints
    """(n,), each row's leaf, or −1 if it has no edge."""
    kept: Ints
    absorbed: Ints
    """With `kept`, a leaf from either side of each merge."""
    clusters: Ints
    """For each cut, how many clusters it has."""
    inside: Floats
    """For each cut, the share of the edge weight within clusters."""
    chance: Floats
    """For each cut, what that share would be if the edges were rewired at random."""

    @property
    def parts(self) -> int:
        """The connected components of the graph."""
        return int(self.clusters[-1])

    def cut(self, count: int) -> Ints:
        """Labels for the cut nearest to `count` clusters; −1 for the rows with no edge."""
        merges, leaves = max(self.clusters[0] - count, 0), int(self.clusters[0])
        return np.append(_groups(self.kept[:merges], self.absorbed[:merges], leaves), -1)[self.leaf]


def merge_tree(edges: Edges, beta: Floats, first: Ints, rng: np.random.Generator) -> Tree:
    """Merge the clusters A, B with the highest Σ w β / (vol A · vol B), until no edge is left.

    No merge raises that similarity, so all pairs that are each other's best can merge at once
    (Bonald, Charpentier, Galland and Hollocou 2018). Copies of a row share a leaf, and a large
    graph is first shrunk by joining each node to its best neighbour.
    """
    n = len(first)
    strong = Edges(edges.p, edges.q, edges.weight * beta)
    linked = np.bincount(first, edges.degrees(n), n) > 0
    leaf = np.where(linked, np.cumsum(linked) - 1, -1)[first]
    tie_breaker = 1 + 1e-9 * rng.random(len(beta))
    weight = strong.weight * tie_breaker + 1j * edges.weight
    volume = _totals(leaf + 1, strong.degrees(n) + 1j * edges.degrees(n))[1:]
    p, q, weight = _contract(leaf[edges.p], leaf[edges.q], weight, len(volume))
    while len(p) > MOST_LEAVES and np.count_nonzero(np.bincount(p)) > MOST_LEAVES:
        _, for_p, for_q = _best_edges(p, q, weight, volume)
        group = _groups(p[for_p | for_q], q[for_p | for_q], len(volume))
        leaf, volume = np.append(group, -1)[leaf], _totals(group, volume)
        p, q, weight = _contract(group[p], group[q], weight, len(volume))

    leaves, total = len(volume), volume.imag.sum()
    inside, chance = total - 2 * weight.imag.sum(), (volume.imag**2).sum()
    merges = [np.zeros((5, 0))]
    while len(p):
        similarity, for_p, for_q = _best_edges(p, q, weight, volume)
        pairs = np.flatnonzero(for_p & for_q)
        a, b = p[pairs], q[pairs]
        gains = weight.imag[pairs], volume.imag[a] * volume.imag[b]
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


def _best_edges(p: Ints, q: Ints, weight: Pairs, volume: Pairs) -> tuple[Floats, Mask, Mask]:
    """Each edge's similarity, and whether it is the best at its end p, and at q."""
    size = np.ascontiguousarray(volume.real)
    similarity = weight.real / (size[p] * size[q])
    best = np.zeros(len(volume))
    np.maximum.at(best, p, similarity)
    np.maximum.at(best, q, similarity)
    return similarity, similarity == best[p], similarity == best[q]


def _contract(p: Ints, q: Ints, weight: Pairs, n: int) -> tuple[Ints, Ints, Pairs]:
    """The edges without loops, and with parallel ones added up."""
    apart = p != q
    p, q = p[apart], q[apart]
    return sum_entries(np.minimum(p, q), np.maximum(p, q), weight[apart], n)


def _totals(group: Ints, values: Pairs) -> Pairs:
    return np.bincount(group, values.real) + 1j * np.bincount(group, values.imag)


def _groups(p: Ints, q: Ints, n: int) -> Ints:
    """The connected components of n nodes, numbered from 0."""
    root = components(np.concatenate([p, q]), np.concatenate([q, p]), n)
    return (np.cumsum(root == np.arange(n)) - 1)[root]
