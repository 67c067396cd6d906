"""The one graph type: weighted edges, and their normalised adjacency (IMSC 3.1)."""

from functools import cached_property

import numpy as np

from mvstream.frozen import frozen
from mvstream.numerics.blocks import Floats, Ints
from mvstream.numerics.kmeans import by_label, group_sums
from mvstream.numerics.sparse import SparseRows, components, sparse_layout, sum_entries

BACKGROUND = 0.01
"""The share of the mean degree given to the kernel 1 + cos, which links all parts of a graph."""
NEGLIGIBLE = 1e-4
"""An edge with less than this share of both its ends' degrees does not connect them."""
VECTORS = 24
"""Products are laid out for about this many vectors at a time."""


@frozen(eq=False)
class Edges:
    """Each edge once. A loop, with p = q, counts twice in its node's degree."""

    p: Ints
    q: Ints
    weight: Floats

    def degrees(self, n: int) -> Floats:
        """The weight at each of n nodes."""
        return np.add(np.bincount(self.p, self.weight, n), np.bincount(self.q, self.weight, n))

    def both_ways(self) -> tuple[Ints, Ints, Ints]:
        """The rows and columns of the symmetric matrix, sorted by row, and each entry's edge."""
        rows, columns = np.append(self.p, self.q), np.append(self.q, self.p)
        order = by_label(rows, int(rows.max(initial=0)))
        return rows[order], columns[order], order % max(len(self.p), 1)


def summed_edges(p: Ints, q: Ints, weight: Floats, n: int) -> Edges:
    """Edges between n nodes, with parallel ones added up whichever way they point."""
    return Edges(*sum_entries(np.minimum(p, q), np.maximum(p, q), weight, n))


@frozen(eq=False)
class Graph:
    """W = the edges + a faint low-rank background. A node may stand for several rows."""

    points: Floats
    """(nodes, d)."""
    mass: Floats
    """(nodes,), how many rows each node stands for."""
    edges: Edges
    share: float = BACKGROUND
    """The background's share of the mean degree."""

    @cached_property
    def edge_degree(self) -> Floats:
        """(nodes,), the row sums of the edges alone."""
        return self.edges.degrees(len(self.mass))

    @cached_property
    def degree(self) -> Floats:
        """(nodes,), the row sums D of W."""
        total = self.edge_degree + self._background @ self._background.sum(axis=0)
        return np.maximum(total, 1e-12).astype(np.float32)

    @cached_property
    def parts(self) -> int:
        """The connected components of the edges."""
        p, q, degree = self.edges.p, self.edges.q, self.edge_degree
        firm = self.edges.weight > NEGLIGIBLE * np.minimum(degree[p], degree[q])
        p, q = p[firm], q[firm]
        root = components(np.append(p, q), np.append(q, p), len(degree))
        return int(np.sum((root == np.arange(len(degree))) & (degree > 0)))

    def adjacency(self, x: Floats) -> Floats:
        """D^-½ W D^-½ x, which is (I − L) x."""
        edges, background = self._normalised
        return edges @ x + background @ (background.T @ x)

    def contracted(self, cells: Ints) -> Floats:
        """W with each cell of nodes as one node, as a dense matrix."""
        count, edges = int(cells.max()) + 1, self.edges
        pairs = cells[edges.p].astype(np.int64) * count + cells[edges.q]
        weights = np.bincount(pairs, edges.weight, count * count).reshape(count, count)
        background = group_sums(self._background, cells, count)
        return weights + weights.T + background @ background.T

    @cached_property
    def _background(self) -> Floats:
        """B, such that the background is B Bᵀ."""
        if not self.share:
            return np.zeros((len(self.mass), 0), np.float32)
        scale = self.mass * np.sqrt(self.share * self.edge_degree.sum()) / self.mass.sum()
        ones = np.ones(len(self.mass), np.float32)
        return np.column_stack([ones, self.points]) * scale[:, None].astype(np.float32)

    @cached_property
    def _normalised(self) -> tuple[SparseRows, Floats]:
        scale = self.degree**-0.5
        layout = sparse_layout(*self.edges.both_ways(), len(scale), VECTORS)
        matrix = layout.filled(self.edges.weight * scale[self.edges.p] * scale[self.edges.q])
        return matrix, self._background * scale[:, None]
