"""From a spectral embedding to labels."""

from collections.abc import Sequence

import numpy as np

from mvstream.numerics.blocks import Floats, Ints, inner, product, squared_norms, unit_rows
from mvstream.numerics.graph import Graph
from mvstream.numerics.kmeans import group_sums, lloyd, spread_centres
from mvstream.numerics.scores import contingency


def spectral_rotation(y: Floats, mass: Floats, rounds: int = 20) -> Ints:
    """Minimise ‖C − Y R‖ over indicators C and rotations R, in turn (IMSC Eq. 2).

    The start is the rows that a pivoted QR picks (Damle, Minden and Ying 2019).
    """
    rows = unit_rows(y)
    target = y[_pivots(y)]
    labels = np.full(len(y), -1)
    for _ in range(rounds):
        left, _, right = np.linalg.svd(target)
        labels, before = product(rows, (left @ right).T).argmax(axis=1), labels
        if mass[labels != before].sum() <= 1e-3 * mass.sum():
            break
        target = group_sums(rows * mass[:, None], labels, y.shape[1])
    return labels


def merged_kmeans(graph: Graph, count: int, rng: np.random.Generator) -> Ints:
    """Twice too many k-means clusters, merged greedily by modularity and smoothed on the graph.

    Small tight cliques can use up the eigenvectors; this start does not see them. Merging escapes
    the usual trap of k-means, in which one cluster is split while two others share a centre.
    """
    pieces = min(2 * count + 4, len(graph.mass))
    centres = spread_centres(graph.points, pieces, rng, graph.mass)
    labels = smooth(graph, lloyd(graph.points, centres, 5, graph.mass)[1], pieces)
    weights = contract(graph, labels, pieces)
    volume = weights.sum(axis=1)
    gain = weights - volume * volume[:, None]
    owner, gone = np.arange(pieces), volume == 0
    gain[gone] = gain[:, gone] = gain[owner, owner] = -np.inf
    for _ in range(pieces - gone.sum() - count):
        kept, lost = divmod(gain.argmax(), pieces)
        gain[kept] = gain[:, kept] = gain[kept] + gain[lost]
        gain[lost] = gain[:, lost] = -np.inf
        owner[owner == lost] = kept
    return smooth(graph, np.unique(owner[labels], return_inverse=True)[1], count)


def smooth(graph: Graph, labels: Ints, count: int) -> Ints:
    """Move each node to the cluster whose walk reaches it most, unless that empties a cluster."""
    moved = diffuse(graph, labels, count, 4).argmax(axis=1)
    emptied = np.bincount(moved, minlength=count) == 0
    return np.where(emptied[labels], labels, moved)


def diffuse(graph: Graph, labels: Ints, count: int, steps: int) -> Floats:
    """Where a random walk from each cluster is after `steps`, over the degree; (nodes, count)."""
    root = np.sqrt(graph.degree)[:, None]
    x = indicators(labels, count) * root
    x /= np.maximum(squared_norms(x.T), 1e-20)
    for _ in range(steps):
        x = graph.adjacency(x)
    return x / root


def contract(graph: Graph, labels: Ints, count: int) -> Floats:
    """The share of all edge weight between each two clusters, (count, count)."""
    x = indicators(labels, count) * np.sqrt(graph.degree / graph.degree.sum())[:, None]
    return inner(x, graph.adjacency(x))


def best_partition(graph: Graph, candidates: Sequence[Ints], count: int, lead: float = 0.0) -> Ints:
    """The candidate of highest modularity, among those within 10% of the least normalised cut.

    The cut alone would spend clusters on tiny cliques. Modularity alone would split a large group
    and join small ones, however far apart they are. Past ten clusters its resolution grows, or it
    would hardly notice two of them joined. The first candidate starts with `lead`.
    """
    weights = np.array([contract(graph, labels, count) for labels in candidates])
    inside, volume = weights.diagonal(axis1=1, axis2=2), weights.sum(axis=2)
    cut = count - np.sum(inside / np.maximum(volume, 1e-30), axis=1)
    modularity = np.sum(inside - max(1, count / 10) * volume**2, axis=1)
    modularity[0] += lead
    return candidates[int(np.where(cut <= 1.1 * cut.min(), modularity, -np.inf).argmax())]


def matching_numbers(labels: Ints, previous: Ints, count: int) -> Ints:
    """For each cluster, the number of the previous cluster that it continues, or a free one.

    Pairs are taken by falling overlap. Clusters left over get the free numbers by falling size.
    """
    overlap = contingency(labels[: len(previous)], previous, (count, previous.max(initial=0) + 1))
    pairs = np.argwhere(overlap[:, :count])
    numbers, free = np.full(count, -1), np.ones(count, bool)
    for new, old in pairs[np.argsort(-overlap[tuple(pairs.T)], kind="stable")]:
        if numbers[new] < 0 and free[old]:
            numbers[new], free[old] = old, False
    first = np.full(count, len(labels))
    np.minimum.at(first, labels, np.arange(len(labels)))
    by_size = np.lexsort((first, -np.bincount(labels, minlength=count)))
    numbers[by_size[numbers[by_size] < 0]] = np.flatnonzero(free)
    return numbers


def indicators(labels: Ints, count: int) -> Floats:
    """C of Eq. 2: a row for each label, with 1 in that column."""
    return np.eye(count, dtype=np.float32)[labels]


def _pivots(y: Floats) -> list[int]:
    """The columns that a QR factorisation of Yᵀ with pivoting takes first."""
    left = squared_norms(y)
    basis = np.zeros((y.shape[1], y.shape[1]), y.dtype)
    pivots = []
    for j in range(y.shape[1]):
        pivots.append(int(left.argmax()))
        basis[j] = unit_rows((y[pivots[-1]] - basis @ y[pivots[-1]] @ basis)[None])
        left = left - (y @ basis[j]) ** 2
    return pivots
