"""A graph fitted on some rows, and the labelling of any row from its nodes."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

from mvstream.graph.build import (
    anchor_graph,
    choose_anchors,
    distinct_rows,
    link_weights,
    nearest_nodes,
    neighbour_graph,
)
from mvstream.graph.graph import Graph
from mvstream.graph.refine import diffuse
from mvstream.numerics.blocks import Floats, Ints, parallel, sample_indices
from mvstream.numerics.neighbours import REACH

Coordinates: TypeAlias = Callable[[Ints | slice], Floats]
"""Gives the points of the rows asked for, so that those of all rows are never held at once."""

NEIGHBOURS = 30
"""The most edges from a row. Noisy data needs about this many, and more blur small clusters."""
FEWEST_NEIGHBOURS = 3
CLUSTER_SHARE = 0.75
"""A row's neighbours are at most this share of a cluster of average size."""
ANCHORS = 1000
ANCHORS_PER_CLUSTER = 8
"""The anchors are the larger of these, which lets every cluster have a shape."""
ROWS_PER_ANCHOR = 8
"""With more rows than this for each anchor, the anchor graph is the faster and no less accurate."""
PLACING_ROWS, LINKING_ROWS = 12, 32
"""For each anchor, the rows sampled to place the anchors, and to weigh the edges between them."""
SEARCHED_SHARE, SEARCHED_PER_CLUSTER = 10, 3
"""A row is compared with a tenth of the anchors, or with 3 for each cluster if that is more."""
PASS_CELLS = 1 << 21
"""Rows are linked in batches of this many values, which repays the cost of sorting them by cell."""
WALK_STEPS = 2
"""The length of the walk whose margin is a node's confidence."""


@dataclass(frozen=True, eq=False)
class Nodes:
    """A graph, with the rows that it was fitted on."""

    graph: Graph
    rows: Ints
    """Rising."""
    x: Floats
    """Their points."""
    node: Ints
    """The node that each of them is, or is nearest to."""
    anchored: bool = False
    typical: float = 0.0
    """The usual squared distance from a row to its nearest anchor."""
    reach: int = REACH
    """About how many nodes a row is compared with."""

    def links(self, x: Floats) -> tuple[Ints, Floats]:
        """The nodes that some points are linked to, and weights that sum to 1."""
        index, squares = nearest_nodes(x, self.graph.points, self.reach)
        return index, link_weights(squares, self.typical)


@dataclass(frozen=True, eq=False)
class Placed:
    """For every row."""

    node: Ints
    """The nearest."""
    labels: Ints
    confidence: Floats
    values: Floats
    """Values on the nodes, interpolated."""


def neighbours_for(n: int, clusters: int) -> int:
    """The edges from each of n rows."""
    return int(np.clip(CLUSTER_SHARE * n / clusters, FEWEST_NEIGHBOURS, NEIGHBOURS))


def fit_nodes(
    points: Coordinates, rows: Ints, clusters: int, k: int | None, rng: np.random.Generator
) -> Nodes:
    """The neighbour graph of the distinct rows or, if they are many, the anchor graph of a
    sample."""
    count = max(ANCHORS, ANCHORS_PER_CLUSTER * clusters)
    many = len(rows) > ROWS_PER_ANCHOR * count
    rows = rows[sample_indices(len(rows), LINKING_ROWS * count, rng)]
    x = points(rows)
    some = x[sample_indices(len(x), PLACING_ROWS * count, rng)] if many else x
    first, node = distinct_rows(some)
    if not many or len(first) <= count:
        first, node = distinct_rows(x) if many else (first, node)
        mass = np.bincount(node).astype(np.float32)
        graph = neighbour_graph(x[first], mass, k or neighbours_for(len(first), clusters), rng)
        return Nodes(graph, rows, x, node)
    anchors = choose_anchors(some, count, rng)
    reach = max(len(anchors) // SEARCHED_SHARE, SEARCHED_PER_CLUSTER * clusters)
    index, squares = nearest_nodes(x, anchors, reach)
    typical = float(np.sort(squares[:, 0])[len(x) // 2])
    graph = anchor_graph(anchors, index, link_weights(squares, typical))
    return Nodes(graph, rows, x, index[:, 0], True, typical, reach)


def place_rows(nodes: Nodes, points: Coordinates, n: int, labels: Ints, values: Floats) -> Placed:
    """The row-local pass: from labels and values on the nodes to those of all n rows."""
    margins = _margins(nodes.graph, labels)
    node, found = np.empty((2, n), np.int32)
    out = Placed(node, found, np.empty(n, np.float32), np.empty((n, values.shape[1]), np.float32))

    def decide(rows: Ints | slice, index: Ints, weights: Floats) -> None:
        theirs = labels[index]
        chosen = theirs[:, 0].copy()
        mixed = np.flatnonzero((theirs != chosen[:, None]).any(axis=1))
        alike = theirs[mixed, :, None] == theirs[mixed, None, :]
        chosen[mixed] = theirs[
            mixed, np.sum(alike * weights[mixed, None, :], axis=2).argmax(axis=1)
        ]
        signed = np.where(theirs == chosen[:, None], margins[index], -margins[index])
        out.node[rows], out.labels[rows] = index[:, 0], chosen
        out.confidence[rows] = np.clip(np.einsum("ij,ij->i", signed, weights), 0, 1)
        for part in np.array_split(
            np.arange(len(index)), index.size * values.shape[1] // PASS_CELLS + 1
        ):
            at = rows[part] if isinstance(rows, np.ndarray) else part + rows.start
            out.values[at] = (weights[part, None] @ values.take(index[part], axis=0))[:, 0]

    size = max(PASS_CELLS // nodes.x.shape[1], 1)
    batches: list[Ints | slice] = [slice(at, min(at + size, n)) for at in range(0, n, size)]
    if not nodes.anchored:
        out.labels[nodes.rows], out.confidence[nodes.rows] = labels[nodes.node], margins[nodes.node]
        out.node[nodes.rows], out.values[nodes.rows] = nodes.node, values[nodes.node]
        others = np.delete(np.arange(n), nodes.rows)
        batches = [others[at : at + size] for at in range(0, len(others), size)]
    list(parallel(lambda rows: decide(rows, *nodes.links(points(rows))), batches))
    return out


def _margins(graph: Graph, labels: Ints) -> Floats:
    """How much more a short walk from each node meets its own cluster than any other, 0 to 1."""
    shares = np.maximum(diffuse(graph, labels, int(labels.max()) + 1, WALK_STEPS), 0)
    own = np.arange(len(labels)), labels
    home, total = shares[own], shares.sum(axis=1) + 1e-30
    shares[own] = 0
    return np.clip((home - shares.max(axis=1)) / total, 0, 1)
