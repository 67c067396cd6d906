"""Find the nearest anchors of many rows, from what the graph's sample found.

The anchors are grouped into cells. A cell's shortlist holds every anchor that a sampled row in it
is linked to, and a further row in that cell is compared with those alone.
"""

import numpy as np

from mvstream.frozen import frozen
from mvstream.graph.build import nearest_nodes
from mvstream.numerics.blocks import Floats, Ints, spaced, squared_norms
from mvstream.numerics.kmeans import covering_centres, nearest_centre
from mvstream.numerics.neighbours import as_queries, as_targets, rows_by_cell, smallest

ANCHORS_PER_CELL, CELL_ROUNDS = 32, 3
"""A cell then has about 1,000 sampled rows, whose links hold 97% or more of a further row's."""
USUAL = 0.99
"""A row that is farther from its shortlist than this share of the sample was from its anchors is
compared with all of them. It may be of a rare group, which the sample did not show in its cell."""
MEASURED_ROWS = 4096
"""Enough rows for that quantile."""


@frozen(eq=False)
class Shortlists:
    """The anchors, their cells' centres, and for each cell the anchors worth comparing."""

    anchors: Floats
    centres: Floats
    listed: tuple[Ints, ...]
    usual: float
    """The squared distance within which a row usually has an anchor."""

    def nearest(self, x: Floats, k: int) -> tuple[Ints, Floats]:
        """Each row's k nearest anchors and their squared distances, nearest first."""
        index, squares = np.empty((len(x), k), np.int32), np.full((len(x), k), np.inf, np.float32)
        cells = rows_by_cell(nearest_centre(x, self.centres), len(self.centres))
        left, right = as_queries(x), as_targets(self.anchors)
        for rows, listed in zip(cells, self.listed, strict=True):
            if len(rows) and len(listed) >= k:
                found, squares[rows] = smallest(left.take(rows, axis=0), right[listed], k)
                index[rows] = listed[found]
        if len(far := np.flatnonzero(squares[:, 0] > self.usual)):
            index[far], squares[far] = nearest_nodes(x[far], self.anchors, k)
        return index, squares


def fit_shortlists(anchors: Floats, x: Floats, index: Ints) -> Shortlists:
    """From some rows, and the anchors that each of them is linked to."""
    count = -(-len(anchors) // ANCHORS_PER_CELL)
    centres, _ = covering_centres(anchors, count, CELL_ROUNDS, np.random.default_rng(0))
    linked = np.zeros((len(centres), len(anchors)), bool)
    linked[nearest_centre(x, centres)[:, None], index] = True
    some = spaced(len(x), MEASURED_ROWS)
    squares = np.sort(squared_norms(x[some] - anchors[index[some, 0]]))
    usual = float(squares[int(USUAL * len(squares))])
    return Shortlists(anchors, centres, tuple(map(np.flatnonzero, linked)), usual)
