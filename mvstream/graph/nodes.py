"""A graph fitted on some rows, and the labelling of any row from its nodes."""

from collections.abc import Callable
from functools import partial
from typing import TypeAlias

import numpy as np

from mvstream.frozen import frozen
from mvstream.graph.build import (
    anchor_graph,
    choose_anchors,
    distinct_rows,
    link_weights,
    nearest_nodes,
    neighbour_graph,
)
from mvstream.graph.cores import FEWEST_MEMBERS, Cores, fit_cores
from mvstream.graph.graph import Graph
from mvstream.graph.refine import diffuse, discriminant
from mvstream.graph.shortlists import fit_shortlists
from mvstream.numerics import tall
from mvstream.numerics.blocks import (
    FEWEST_BLOCKS,
    Floats,
    Ints,
    Mask,
    parallel,
    row_blocks,
    sample_indices,
    spaced,
)
from mvstream.numerics.neighbours import Search, nearest_others
from mvstream.numerics.tall import Tall

Coordinates: TypeAlias = Callable[[Ints | slice], Floats]
"""Gives the points of the rows asked for, so that those of all rows are never held at once."""

NEIGHBOURS = 20
"""The most edges from a row. Noisy data needs about this many, and more blur small clusters."""
FEWEST_NEIGHBOURS = 3
CLUSTER_SHARE = 0.75
"""A row's neighbours are at most this share of a cluster of average size."""
ANCHORS = 1000
ANCHORS_PER_CLUSTER = 8
"""The anchors are the larger of these, which lets every cluster have a shape."""
ROWS_PER_ANCHOR = 8
"""With more rows than this for each anchor, the anchor graph is much the faster."""
PLACING_ROWS, LINKING_ROWS = 12, 32
"""For each anchor, the rows sampled to place the anchors, and to weigh the edges between them."""
LINKS, ANCHOR_LINKS = 5, 3
"""The nodes that a row is linked to when it is not one itself. An anchor stands for many rows, so
more links to those would blur the borders."""
PASS_CELLS = 1 << 21
"""Rows are linked in batches of this many values, which repays the cost of sorting them by cell."""
WALK_STEPS = 2
"""The length of the walk whose margin is a node's confidence."""
DISCRIMINANT_ROWS = 8000
"""Enough rows for the clusters' means and their common covariance."""
VOTE_POWER = 4
"""How much a row's links count beside that discriminant. Less would straighten curved borders."""
CORE_ROWS = 32_000
"""The clusters' cores are measured on so many sampled rows, if there are thrice as many in all."""


@frozen(eq=False)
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
    fan: int = LINKS
    """How many nodes a row is linked to."""
    linked: tuple[Ints, Floats] | None = None
    """In an anchor graph, the anchors that each of the rows is linked to, and the weights."""

    def links(self, x: Floats) -> tuple[Ints, Floats]:
        """The nodes that some points are linked to, and weights that sum to 1."""
        index, squares = nearest_nodes(x, self.graph.points, self.fan)
        return index, link_weights(squares, self.typical)


@frozen(eq=False)
class Placed:
    """For every row."""

    labels: Ints
    confidence: Tall
    values: Tall
    """Values on the nodes, interpolated."""


@frozen(eq=False)
class _Placer:
    """All that the pass needs of the nodes."""

    search: Callable[[Floats], tuple[Ints, Floats]]
    """Gives the nearest nodes of some points, and their squared distances."""
    typical: float
    labels: Ints
    margins: Floats
    values: Floats
    slopes: Floats
    priors: Floats
    """The clusters' discriminant, which helps to decide a row that is linked to several of them."""

    def searched(self, x: Floats) -> tuple[Ints, Floats, Floats]:
        """`decided` for some points, by the links to their nearest nodes."""
        index, squares = self.search(x)
        return self.decided(x, index, link_weights(squares, self.typical))

    def decided(self, x: Floats, index: Ints, weights: Floats) -> tuple[Ints, Floats, Floats]:
        """The labels, confidence and values of rows with these links."""
        theirs = self.labels[index]
        chosen = theirs[:, 0].copy()
        mixed = np.flatnonzero((theirs != chosen[:, None]).any(axis=1))
        odds = x[mixed] @ self.slopes + self.priors
        alike = theirs[mixed, :, None] == theirs[mixed, None, :]
        votes = np.sum(alike * weights[mixed, None, :], axis=2)
        odds = np.take_along_axis(odds, theirs[mixed], 1) + VOTE_POWER * np.log(votes)
        chosen[mixed] = theirs[mixed, odds.argmax(axis=1)]
        margins = self.margins[index]
        signed = np.where(theirs == chosen[:, None], margins, -margins)
        values = np.empty((len(index), self.values.shape[1]), np.float32)
        for part in row_blocks(len(index), index.shape[1] * values.shape[1]):
            values[part] = (weights[part, None] @ self.values.take(index[part], axis=0))[:, 0]
        return chosen, np.clip(np.einsum("ij,ij->i", signed, weights), 0, 1), values


def neighbours_for(n: int, clusters: int) -> int:
    """The edges from each of n rows."""
    return int(np.clip(CLUSTER_SHARE * n / clusters, FEWEST_NEIGHBOURS, NEIGHBOURS))


def fit_nodes(
    points: Coordinates,
    rows: Ints,
    clusters: int,
    k: int | None,
    rng: np.random.Generator,
    search: Search = nearest_others,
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
        k = k or neighbours_for(len(first), clusters)
        return Nodes(neighbour_graph(x[first], mass, k, rng, search=search), rows, x, node)
    anchors = choose_anchors(some, count, rng)
    index, squares = nearest_nodes(x, anchors, ANCHOR_LINKS)
    typical = float(np.sort(squares[:, 0])[len(x) // 2])
    links = index, link_weights(squares, typical)
    graph = anchor_graph(anchors, *links)
    return Nodes(graph, rows, x, index[:, 0], True, typical, ANCHOR_LINKS, links)


def place_rows(
    nodes: Nodes,
    points: Coordinates,
    n: int,
    labels: Ints,
    values: Floats,
    placed: Mask | None = None,
    by_cores: bool = False,
) -> Placed:
    """The row-local pass: from labels and values on the nodes to those of all n rows.

    Rows that are not `placed` get values of 0. With `by_cores`, many rows deep inside a cluster all
    get the same, which is much faster.
    """
    margins, sample, width = _margins(nodes.graph, labels), nodes.rows, nodes.x.shape[1]
    some = spaced(len(sample), max(DISCRIMINANT_ROWS, len(labels)))
    ones = np.ones(len(some), np.float32)
    model = discriminant(nodes.x[some], labels[nodes.node[some]], int(labels.max()) + 1, ones)
    placer = _Placer(_search(nodes, n), nodes.typical, labels, margins, values, *model)
    index, weights = nodes.linked or (nodes.node[:, None], np.ones((len(sample), 1), np.float32))
    cores = _cores(nodes, placer) if by_cores and n > 3 * CORE_ROWS else None
    out = (
        tall.empty_vector(n, np.int32),
        tall.empty((n,)),
        tall.empty((n, values.shape[1])),
    )
    has_point = None if placed is None or placed.all() else tall.shared(placed)

    def place(rows: slice) -> None:
        found = [np.empty((rows.stop - rows.start, *each.shape[1:]), each.dtype) for each in out]

        def note(at: Ints | slice, *results: Ints | Floats) -> None:
            for array, result in zip(found, results, strict=True):
                array[at] = result

        own = slice(*np.searchsorted(sample, [rows.start, rows.stop]))
        wanted, pieces = np.ones(len(found[0]), bool), []
        wanted[sample[own] - rows.start] = False
        for part in row_blocks(len(wanted), 2 * width) if wanted.any() else ():
            x = points(slice(rows.start + part.start, rows.start + part.stop))
            if cores:
                nearest, deep = cores.find(x)
                note(part, nearest, cores.confidence[nearest], cores.values.take(nearest, axis=0))
                wanted[part] &= ~deep
            pieces.append(x[wanted[part]])
        if len(rest := np.flatnonzero(wanted)):
            note(rest, *placer.searched(np.concatenate(pieces)))
        note(sample[own] - rows.start, *placer.decided(nodes.x[own], index[own], weights[own]))
        if has_point is not None:
            found[2][~has_point[rows]] = 0
        for array, result in zip(out, found, strict=True):
            array[rows] = result

    batches = -(-n * max(width, values.shape[1]) // PASS_CELLS)
    size = -(-n // max(batches, FEWEST_BLOCKS if n > len(sample) else 1))
    tall.spread(place, [slice(at, min(at + size, n)) for at in range(0, n, size)])
    return Placed(out[0][:], *out[1:])


def nearest_node(nodes: Nodes, points: Coordinates, rows: Ints) -> Ints:
    """The node that each of some rows is, or is nearest to."""
    size = max(PASS_CELLS // nodes.x.shape[1], 1)

    parts = [rows[at : at + size] for at in range(0, len(rows), size)]
    return np.concatenate([rows[:0], *parallel(lambda at: nodes.links(points(at))[0][:, 0], parts)])


def _search(nodes: Nodes, n: int) -> Callable[[Floats], tuple[Ints, Floats]]:
    """Finds the nearest nodes of those of n rows that the graph was not fitted on."""
    if nodes.linked is None or n == len(nodes.rows):
        return partial(nearest_nodes, points=nodes.graph.points, k=nodes.fan)
    shortlists = fit_shortlists(nodes.graph.points, nodes.x, nodes.linked[0])
    return partial(shortlists.nearest, k=nodes.linked[0].shape[1])


def _cores(nodes: Nodes, placer: _Placer) -> Cores | None:
    if nodes.linked is None or (placer.labels.max() + 1) * FEWEST_MEMBERS > CORE_ROWS:
        return None
    some = slice(None, None, -(-len(nodes.rows) // CORE_ROWS))
    index, weights = nodes.linked
    return fit_cores(nodes.x[some], *placer.decided(nodes.x[some], index[some], weights[some]))


def _margins(graph: Graph, labels: Ints) -> Floats:
    """How much more a short walk from each node meets its own cluster than any other, 0 to 1."""
    shares = np.maximum(diffuse(graph, labels, int(labels.max()) + 1, WALK_STEPS), 0)
    own = np.arange(len(labels)), labels
    home, total = shares[own], shares.sum(axis=1) + 1e-30
    shares[own] = 0
    return np.clip((home - shares.max(axis=1)) / total, 0, 1)
