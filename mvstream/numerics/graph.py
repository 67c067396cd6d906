"""Similarity graphs on the rows of a factor, and their normalised adjacency (IMSC 3.1)."""

from dataclasses import dataclass

import numpy as np

from mvstream.numerics.blocks import (
    Floats,
    Ints,
    fill_rows,
    sample_indices,
    squared_norms,
    unit_rows,
)
from mvstream.numerics.eigen import block_width
from mvstream.numerics.kmeans import lloyd, nearest_centre
from mvstream.numerics.neighbours import nearest, nearest_others
from mvstream.numerics.sparse import SparseRows, components, sparse_rows, sum_entries

BACKGROUND = 0.01
"""The share of the mean degree given to the kernel 1 + cos, which links all parts of a graph."""
LINKS = 5
"""The anchors that each row is linked to."""


@dataclass(frozen=True)
class Graph:
    """A weighted graph W whose nodes are the rows themselves, or anchors that stand for them."""

    points: Floats
    """(nodes, d)."""
    mass: Floats
    """(nodes,), how many rows each node stands for."""
    degree: Floats
    """(nodes,), the row sums D of W."""
    edges: SparseRows
    background: Floats
    """With `edges`: D^-½ W D^-½ = edges + background backgroundᵀ."""
    parts: int
    """The connected components of `edges`, negligible ones aside."""
    links: tuple[Ints, Floats] | None = None
    """Each row's anchors and their weights, which sum to 1; both (rows, LINKS)."""

    def adjacency(self, x: Floats) -> Floats:
        """D^-½ W D^-½ x, which is (I − L) x."""
        return self.edges @ x + self.background @ (self.background.T @ x)

    def to_rows(self, x: Floats, rows: slice) -> Floats:
        """Values on the nodes, interpolated to some rows."""
        if self.links is None:
            return x[rows]
        anchors, weights = self.links
        return (weights[rows, None] @ x.take(anchors[rows], axis=0))[:, 0]

    def to_nodes(self, x: Floats) -> Floats:
        """Values on the rows, summed into the nodes: the transpose of `to_rows`."""
        if self.links is None:
            return x
        anchors, weights = self.links
        sums = [
            np.bincount(anchors.ravel(), (weights * column[:, None]).ravel(), len(self.mass))
            for column in x.T
        ]
        return np.column_stack(sums).astype(np.float32)


def kernel_graph(h: Floats, k: int, width: int, rng: np.random.Generator) -> Graph:
    """The paper's graph: each row's k nearest, weighted by the kernel H Hᵀ, symmetrised."""
    index, distance = nearest_others(h, k, rng)
    norms = squared_norms(h)
    weights = (norms[:, None] + norms[index] - distance) / 2
    weights = np.maximum(weights, 1e-6)  # Fourier features can make a kernel value negative
    return _normalise(h, np.ones(len(h), np.float32), _symmetric(index, weights), 0.0, width)


def neighbour_graph(
    x: Floats, k: int, width: int, rng: np.random.Generator, background: float = BACKGROUND
) -> Graph:
    """Each unit row's k nearest, weighted exp(−d² / σ_i σ_j), with σ the distance to the kth.

    σ is at most twice the distance to the seventh, which sets apart a far group of under k rows.
    """
    index, distance = nearest_others(x, k, rng)
    sigma = np.sqrt(np.minimum(distance[:, -1], 4 * distance[:, min(7, k) - 1]) + 1e-6)
    weights = np.exp(-np.minimum(distance / (sigma[:, None] * sigma[index]), 20))
    return _normalise(x, np.ones(len(x), np.float32), _symmetric(index, weights), background, width)


def anchor_graph(x: Floats, count: int, clusters: int, rng: np.random.Generator) -> Graph:
    """The graph ZᵀZ on k-means anchors, where Z links each unit row to its nearest anchors.

    Its eigenvectors, interpolated, are those of the rows' graph Z Λ⁻¹ Zᵀ (Liu, He and Chang 2010).
    """
    anchors = _anchors(x[sample_indices(len(x), 12 * count, rng)], count, rng)
    count = len(anchors)
    index, distance = nearest(
        x, anchors, min(LINKS, count), rng, reach=max(count // 10, 3 * clusters)
    )
    typical = np.median(distance[:: len(x) // 1000 + 1, 0])

    def weigh(rows: slice) -> Floats:
        squares = distance[rows] + 1e-6
        weights = np.exp(np.maximum(1 - squares / (squares[:, :1] + typical), -30))
        return weights / weights.sum(axis=1, keepdims=True)

    weights = fill_rows(weigh, (len(x), index.shape[1]), 8 * LINKS)
    some = sample_indices(len(x), 100 * count, rng)
    pairs = index[some, :, None] * count + index[some, None, :]
    products = weights[some, :, None] * weights[some, None, :]
    totals = np.bincount(pairs.ravel(), products.ravel(), count**2).reshape(count, count)
    rows, columns = np.nonzero(totals)
    mass = (np.maximum(totals.sum(axis=1), 1e-3) * len(x) / len(some)).astype(np.float32)
    entries = rows, columns, totals[rows, columns].astype(np.float64)
    return _normalise(anchors, mass, entries, BACKGROUND, block_width(clusters), (index, weights))


def _anchors(sample: Floats, count: int, rng: np.random.Generator) -> Floats:
    """Unit k-means centres. A tenth start at rows far from the rest, so small groups get some.

    One that stands for a stray row or two is dropped: it would be a cluster of its own.
    """
    seeds = sample[sample_indices(len(sample), count - count // 10, rng)]
    gaps = squared_norms(sample - seeds[nearest_centre(sample, seeds)])
    far = np.argsort(-(gaps**2) / rng.exponential(size=len(gaps)))[: count // 10]
    anchors, cells = lloyd(sample, np.vstack([seeds, sample[far]]), 1)
    sizes = np.bincount(cells, minlength=len(anchors))
    return unit_rows(anchors[sizes >= 3])


def _symmetric(index: Ints, weights: Floats) -> tuple[Ints, Ints, Floats]:
    """The entries of (W + Wᵀ) / 2."""
    ends = np.repeat(np.arange(len(index)), index.shape[1]), index.ravel()
    halves = np.tile(weights.ravel() / 2, 2)
    return sum_entries(np.concatenate(ends), np.concatenate(ends[::-1]), halves, len(index))


def _normalise(
    points: Floats,
    mass: Floats,
    entries: tuple[Ints, Ints, Floats],
    share: float,
    width: int,
    links: tuple[Ints, Floats] | None = None,
) -> Graph:
    rows, columns, values = entries
    n = len(points)
    degree = np.bincount(rows, values, n)
    firm = values > 1e-4 * np.minimum(degree[rows], degree[columns])
    linked = degree > 0
    background = np.zeros((n, 0))
    if share:
        background = np.column_stack([np.ones(n), points]) * mass[:, None]
        background *= np.sqrt(share * degree.sum()) / mass.sum()
    degree += background @ background.sum(axis=0)
    scale = degree**-0.5
    return Graph(
        points=points,
        mass=mass,
        degree=degree.astype(np.float32),
        edges=sparse_rows(rows, columns, values * scale[rows] * scale[columns], n, width),
        background=(background * scale[:, None]).astype(np.float32),
        parts=int(np.sum((components(rows[firm], columns[firm], n) == np.arange(n))[linked])),
        links=links,
    )
