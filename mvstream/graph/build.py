"""The graphs on a set of rows: of neighbours, of anchors, and the two of the papers."""

from collections.abc import Sequence

import numpy as np

from mvstream.graph.graph import Edges, Graph, summed_edges
from mvstream.numerics.blocks import Floats, Ints, Mask, product, squared_norms, unit_rows
from mvstream.numerics.kmeans import covering_centres
from mvstream.numerics.neighbours import Search, nearest, nearest_others

SCALE_NEIGHBOUR = 7
"""The neighbour whose distance is a row's local scale, after Zelnik-Manor and Perona (2004)."""
WIDEST_SCALE, SHARPNESS = 2, 2
"""σ is at most the first times that distance. In a sharp graph, σ² is its square over the
second."""
LEAST_SCALE = 0.25
"""No distance counts as less than this share of the median scale. Near-copies would otherwise be
cut off from their surroundings, and outweigh as many ordinary rows."""
COPY_WEIGHT = 0.5
"""Of an edge between copies of one row: a little more than an ordinary edge has."""
FAINTEST = 12.0
"""No weight is under e to the minus this, so that every row stays linked."""
ROUNDING = 1e-6
"""Squared distances between unit rows in float32 are known no better than this."""
GRID = 2**12
"""Rows are copies if they agree to about one part in this."""
FEWEST_ROWS = 3
"""An anchor for fewer sampled rows is dropped: it would be a cluster of its own."""


def distinct_rows(x: Floats) -> tuple[Ints, Ints]:
    """The first of each set of rows that are equal but for rounding, and each row's set."""
    rng = np.random.default_rng(0)
    shadows = product(x, rng.standard_normal((x.shape[1], 4)) * GRID)
    keys = np.rint(shadows).astype(np.int64) @ rng.integers(1 << 62, size=4)
    _, first, inverse = np.unique(keys, return_index=True, return_inverse=True)
    order = np.argsort(first)
    return first[order], np.argsort(order)[inverse]


def neighbour_graph(
    points: Floats,
    mass: Floats,
    k: int,
    rng: np.random.Generator,
    sharp: bool = False,
    search: Search = nearest_others,
) -> Graph:
    """Each distinct unit row's k nearest, weighted exp(−d² / σ_p σ_q) on local scales σ.

    σ is the distance to the kth neighbour, but at most twice that to the seventh, which sets apart
    a far group of under k rows. A `sharp` graph shows finer groups: its σ² is half the seventh's.
    The copies of a row are linked to each other by a loop, and to other copies as strongly.
    """
    n = len(points)
    loops = np.flatnonzero(mass > 1)
    p, q, weight = loops, loops, mass[loops] * np.minimum(mass[loops] - 1, k) * COPY_WEIGHT / 2
    if n > 1:
        index, squares = search(points, min(k, n - 1), rng)
        near = squares[:, min(SCALE_NEIGHBOUR, index.shape[1], max(n // 4, 1)) - 1]
        sigma = np.sqrt(
            (near / SHARPNESS if sharp else np.minimum(squares[:, -1], WIDEST_SCALE**2 * near))
            + ROUNDING
        )
        least = LEAST_SCALE * np.sort(sigma)[n // 2]
        sigma, squares = np.maximum(sigma, least), np.maximum(squares, least**2)
        weights = np.exp(-np.minimum(squares / (sigma[:, None] * sigma[index]), FAINTEST))
        ours, theirs = mass[:, None], mass[index]
        weights *= np.sqrt(ours * theirs) * np.minimum(np.minimum(ours, theirs), k) / 2
        p, q = np.append(p, np.repeat(np.arange(n), index.shape[1])), np.append(q, index)
        weight = np.append(weight, weights)
    return Graph(points, mass, summed_edges(p, q, weight.astype(np.float32), n))


def kernel_graph(h: Floats, k: int, rng: np.random.Generator) -> Graph:
    """IMSC's graph: each row's k nearest, weighted by the kernel H Hᵀ, symmetrised."""
    n = len(h)
    index, distance = nearest_others(h, min(k, n - 1), rng)
    norms = squared_norms(h)
    weights = (norms[:, None] + norms[index] - distance) / 2
    weights = np.maximum(weights, ROUNDING)  # Fourier features can make a kernel value negative
    rows = np.repeat(np.arange(n), index.shape[1])
    edges = summed_edges(rows, index.ravel(), weights.ravel() / 2, n)
    return Graph(h, np.ones(n, np.float32), edges, share=0.0)


def mutual_edges(views: Sequence[Floats], present: Mask, k: int, rng: np.random.Generator) -> Edges:
    """RMVC's graph, Σ_v W^v: in each view, the pairs among each other's k nearest."""
    n = len(present)
    ends: list[Ints] = [np.zeros((2, 0), np.int64)]
    for x, has in zip(views, present.T, strict=True):
        rows = np.flatnonzero(has)
        if len(rows) > 1:
            index, _ = nearest_others(x[rows], min(k, len(rows) - 1), rng)
            own = np.repeat(rows, index.shape[1])
            votes = summed_edges(own, rows[index.ravel()], np.ones(len(own), np.float32), n)
            ends.append(np.stack([votes.p, votes.q])[:, votes.weight == 2])
    p, q = np.hstack(ends)
    return summed_edges(p, q, np.ones(len(p), np.float32), n)


def choose_anchors(sample: Floats, count: int, rng: np.random.Generator) -> Floats:
    """Unit k-means centres of some unit rows."""
    anchors, sizes = covering_centres(sample, count, 1, rng)
    return unit_rows(anchors[sizes >= FEWEST_ROWS])


def anchor_graph(anchors: Floats, index: Ints, weights: Floats) -> Graph:
    """The graph ZᵀZ on the anchors, where Z holds some rows' links to them.

    Its eigenvectors, interpolated, are those of the rows' graph Z Λ⁻¹ Zᵀ (Liu, He and Chang 2010).
    """
    count = len(anchors)
    first, second = np.triu_indices(index.shape[1])
    products = weights[:, first] * weights[:, second] * np.where(first == second, 0.5, 1)
    p, q = index[:, first].ravel(), index[:, second].ravel()
    totals = np.bincount(np.minimum(p, q) * count + np.maximum(p, q), products.ravel())
    pairs = np.flatnonzero(totals)
    edges = Edges(*np.divmod(pairs, count), totals[pairs].astype(np.float32))
    return Graph(anchors, np.maximum(edges.degrees(count), 1e-3).astype(np.float32), edges)


def link_weights(squares: Floats, typical: float) -> Floats:
    """Weights, summing to 1, for links of these squared lengths; `typical` is a usual shortest."""
    squares = squares + ROUNDING
    weights = np.exp(np.maximum(1 - squares / (squares[:, :1] + typical), -2 * FAINTEST))
    return weights / weights.sum(axis=1, keepdims=True)


def nearest_nodes(x: Floats, points: Floats, k: int) -> tuple[Ints, Floats]:
    """Each row's k nearest nodes and their squared distances. Every call searches the same
    cells."""
    return nearest(x, points, min(k, len(points)), np.random.default_rng(0))
