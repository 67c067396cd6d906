"""From a spectral embedding to labels."""

import numpy as np

from mvstream.numerics.blocks import Floats, Ints, product, squared_norms, unit_rows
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


def diffused_kmeans(graph: Graph, count: int, rng: np.random.Generator) -> Ints:
    """k-means on the leading components, then moved along the graph.

    Small tight cliques can use up the eigenvectors; this start does not see them.
    """
    x = unit_rows(graph.points[:, : max(count, 8)])
    _, labels = lloyd(x, spread_centres(x, count, rng, graph.mass), 20, graph.mass)
    for _ in range(3):
        labels = diffuse(graph, labels, count, 4).argmax(axis=1)
    return labels


def diffuse(graph: Graph, labels: Ints, count: int, steps: int) -> Floats:
    """Where a random walk from each cluster is after `steps`, over the degree; (nodes, count)."""
    root = np.sqrt(graph.degree)[:, None]
    x = _indicators(labels, count) * root
    x /= np.maximum(squared_norms(x.T), 1e-20)
    for _ in range(steps):
        x = graph.adjacency(x)
    return x / root


def modularity(graph: Graph, labels: Ints, count: int) -> float:
    """The share of the edge weight inside clusters, less what chance would put there."""
    x = _indicators(labels, count) * np.sqrt(graph.degree / graph.degree.sum())[:, None]
    return float((x * graph.adjacency(x)).sum() - (squared_norms(x.T) ** 2).sum())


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
    by_size = np.argsort(-np.bincount(labels, minlength=count), kind="stable")
    numbers[by_size[numbers[by_size] < 0]] = np.flatnonzero(free)
    return numbers


def _indicators(labels: Ints, count: int) -> Floats:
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
