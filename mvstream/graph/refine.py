"""Mend the borders between clusters, by moving single nodes."""

import numpy as np

from mvstream.graph.graph import Graph
from mvstream.numerics.blocks import Floats, Ints, Mask, inner, squared_norms
from mvstream.numerics.kmeans import group_means, nearest_centre
from mvstream.numerics.sparse import sum_entries

SPREADING_STEPS = 4
"""A walk of this length sees past a node's own few edges, and stays within a small cluster."""
FAR_NEARER = 0.5
"""A node is plainly in another cluster if its mean is within this share of the way to its own."""
BORDER_SHARE = 0.1
"""A node is on the border of each cluster that this share of its edge weight leads to."""
BORDER_ROUNDS = 2
"""More rounds let the normal model drift from what the graph found."""
BORDER_RIDGE = 1.0
"""As a share of the mean variance. A covariance fitted to the labels would otherwise confirm
them."""
SWEEPS, SETTLED = 4, 2e-3
"""Moves end after that many rounds, or once no more than this share of the nodes make one."""


def diffuse(graph: Graph, labels: Ints, count: int, steps: int) -> Floats:
    """Where a random walk from each cluster is after `steps`, over the degree; (nodes, count).

    A node labelled −1 starts no walk.
    """
    root = np.sqrt(graph.degree)[:, None]
    x = (labels[:, None] == np.arange(count)) * root
    x /= np.maximum(squared_norms(x.T), 1e-20)
    for _ in range(steps):
        x = graph.adjacency(x)
    return x / root


def spread_labels(graph: Graph, labels: Ints) -> Ints:
    """Give each node at −1 to the cluster whose walk reaches it most."""
    if (labels >= 0).all():
        return labels
    reached = diffuse(graph, labels, int(labels.max()) + 1, SPREADING_STEPS)
    return np.where(labels < 0, reached.argmax(axis=1), labels)


def rehome(graph: Graph, labels: Ints, changed: Mask) -> Ints:
    """Move each `changed` node that is far nearer to another cluster's mean. Any at −1 stay so.

    Nodes that change together are each other's neighbours, so `refine` would move none of them.
    They would pass for a new group, or draw their new neighbours to their old label.
    """
    known = np.flatnonzero(labels >= 0)
    if not len(at := np.flatnonzero(changed[known])):
        return labels
    x, own, result = graph.points[known], labels[known], labels.copy()
    means = group_means(x, own, own.max() + 1, graph.mass[known])
    other, moved = nearest_centre(x[at], means), own.copy()
    to_other, to_own = (squared_norms(x[at] - means[which]) for which in (other, own[at]))
    moved[at] = np.where(to_other < FAR_NEARER**2 * to_own, other, own[at])
    result[known] = _emptying_none(moved, own)
    return result


def refine(graph: Graph, labels: Ints) -> Ints:
    """Move nodes to the cluster that they are most tied to, beyond chance, emptying none."""
    edges, degrees = graph.edges, graph.edge_degree
    n, count = len(labels), int(labels.max()) + 1
    loops = 2 * np.bincount(edges.p, edges.weight * (edges.p == edges.q), n)  # they move along
    for _ in range(SWEEPS):
        crossing = labels[edges.p] != labels[edges.q]
        if not crossing.any():
            break
        p, q, weight = edges.p[crossing], edges.q[crossing], np.tile(edges.weight[crossing], 2)
        rows, others, ties = sum_entries(np.append(p, q), labels[np.append(q, p)], weight, count)
        shares = np.bincount(labels, degrees, count) / degrees.sum()
        resolution = planted_resolution(1 - weight.sum() / degrees.sum(), (shares**2).sum())
        shares *= resolution
        home = degrees - loops - np.bincount(rows, ties, n)
        best = home - degrees * (shares[labels] - resolution * degrees / degrees.sum())
        gains = ties - degrees[rows] * shares[others]
        np.maximum.at(best, rows, gains)
        moves = gains == best[rows]
        moved = labels.copy()
        moved[rows[moves]] = others[moves]
        moved = _emptying_none(moved, labels)
        labels, before = moved, labels
        if np.mean(labels != before) <= SETTLED:
            break
    return labels


def settle_borders(graph: Graph, labels: Ints) -> Ints:
    """Decide the nodes on a border by normal clusters of one covariance, and by the clusters'
    sizes.

    The graph alone lets a small cluster eat into a large one that it touches. A node can go only to
    a cluster that many of its edges lead to, so curved clusters stay whole.
    """
    x, mass, count = graph.points, graph.mass, int(labels.max()) + 1
    root = np.sqrt(graph.degree)[:, None]
    ties = graph.adjacency((labels[:, None] == np.arange(count)) * root) / root
    near = ties >= BORDER_SHARE
    near[np.arange(len(labels)), labels] = True
    border = np.flatnonzero(near.sum(axis=1) > 1)
    for _ in range(BORDER_ROUNDS if len(border) else 0):
        slopes, priors = discriminant(x, labels, count, mass)
        moved = labels.copy()
        moved[border] = np.where(near[border], x[border] @ slopes + priors, -np.inf).argmax(axis=1)
        labels = _emptying_none(moved, labels)
    return labels


def discriminant(x: Floats, labels: Ints, count: int, mass: Floats) -> tuple[Floats, Floats]:
    """Linear discriminant analysis: x · slopes + priors is the log odds of each cluster."""
    means = group_means(x, labels, count, mass)
    within = (x - means[labels]) * np.sqrt(mass / mass.sum())[:, None]
    covariance = inner(within, within)
    ridge = BORDER_RIDGE * covariance.trace() / len(covariance) + 1e-9
    slopes = np.linalg.solve(covariance + ridge * np.eye(len(covariance)), means.T)
    priors = np.log(np.bincount(labels, mass, count) + 1e-9) - np.sum(means.T * slopes, axis=0) / 2
    return slopes.astype(np.float32), priors.astype(np.float32)


def planted_resolution(inside: float, chance: float) -> float:
    """The resolution at which modularity is the likelihood of a planted partition (Newman 2016).

    At resolution 1, a small cluster would eat into one that holds most of the rows.
    """
    within, between = max(inside, 1e-9) / chance, max(1 - inside, 1e-9) / max(1 - chance, 1e-9)
    return float((within - between) / np.log(within / between)) if within > between else 1.0


def _emptying_none(moved: Ints, labels: Ints) -> Ints:
    """`moved`, with the members of any cluster that it would empty left where they were."""
    count = int(labels.max()) + 1
    while (undone := (labels >= 0) & (np.bincount(moved, minlength=count) == 0)[labels]).any():
        moved = np.where(undone, labels, moved)
    return moved
