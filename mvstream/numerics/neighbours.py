"""Nearest neighbours: exact where that is cheap, else within nearby k-means cells."""

from collections.abc import Callable
from typing import TypeAlias

import numpy as np

from mvstream.numerics.blocks import (
    Floats,
    Ints,
    map_blocks,
    parallel,
    sample_indices,
    squared_norms,
)
from mvstream.numerics.columns import column_means
from mvstream.numerics.kmeans import by_label, lloyd, nearest_centre

Search: TypeAlias = Callable[[Floats, int, np.random.Generator], tuple[Ints, Floats]]
"""Does what `nearest_others` does."""

REACH = 2000
"""The points that a query is compared with. They hold nearly all of its true neighbours."""
EXACT_REACHES = 4
"""Up to this many times the reach, every point is compared. Cells would save little, and the
neighbours that they miss cost accuracy."""
CELLS_IN_REACH = 8
"""A query's reach spans this many cells, so that one on a cell's edge still sees its neighbours."""
ROWS_PER_CELL, ROWS_PER_FURTHER_CELL, PLENTY_OF_ROWS = 20, 5, 20_000
"""The sample that places the cells has the first for each, and past the last only the second."""
CELL_ROUNDS = 4
"""Rounds of k-means. Cells need only be roughly even."""
MOST_REACHES = 4
"""No query is compared with more than this many times the reach, however full its cell is."""
MOST_CENTRES, CENTRE_REACH = 1500, 500
"""More centres than the first are themselves searched by cells, with the second as the reach."""
FEW_NEIGHBOURS = 8
"""Up to this many, taking the minimum again and again, for all queries at once, is the faster."""
LAST_KEY = np.int32(0x7FFFFFFF)


def nearest(
    queries: Floats, points: Floats, k: int, rng: np.random.Generator, reach: int = REACH
) -> tuple[Ints, Floats]:
    """Each query's k nearest points and their squared distances, nearest first, (len(queries), k).

    Both inputs are float32. If there are many times `reach` points, a query is compared with only
    about `reach` of them: those in the cells around its own.
    """
    reach = max(reach, k)
    if len(points) <= EXACT_REACHES * reach:
        return _exact(queries, points, k)
    count = min(CELLS_IN_REACH * len(points) // reach, len(points))
    size = min(ROWS_PER_CELL * count, PLENTY_OF_ROWS + ROWS_PER_FURTHER_CELL * count)
    sample = points[sample_indices(len(points), size, rng)]
    centres, _ = lloyd(sample, sample[sample_indices(len(sample), count, rng)], CELL_ROUNDS)
    members = _members(points, centres, rng)
    askers = members if queries is points else _members(queries, centres, rng)
    sizes = np.array([len(cell) for cell in members])
    index = np.empty((len(queries), k), np.int32)
    distance = np.empty((len(queries), k), np.float32)

    def search(cell: int) -> None:
        around = np.argsort(squared_norms(centres - centres[cell]), kind="stable")
        enough = np.searchsorted(np.cumsum(sizes[around]), reach) + 1
        candidates = np.concatenate([members[other] for other in around[:enough]])[
            : MOST_REACHES * reach
        ]
        rows = askers[cell]
        found, distance[rows] = _exact(queries.take(rows, axis=0), points[candidates], k)
        index[rows] = candidates[found]

    list(parallel(search, [cell for cell in range(count) if len(askers[cell])]))
    return index, distance


def nearest_others(
    points: Floats, k: int, rng: np.random.Generator, reach: int = REACH
) -> tuple[Ints, Floats]:
    """As `nearest`, for each point among the others."""
    index, distance = nearest(points, points, k + 1, rng, reach)
    itself = index == np.arange(len(points))[:, None]
    itself[:, -1] |= ~itself.any(axis=1)
    return index[~itself].reshape(-1, k), distance[~itself].reshape(-1, k)


def remembering() -> Search:
    """A search that is not repeated for the same points, unless more neighbours are wanted."""
    searched: Floats = np.empty((0, 0), np.float32)
    index: Ints = np.empty((0, 0), np.int32)
    squares = searched

    def search(points: Floats, k: int, rng: np.random.Generator) -> tuple[Ints, Floats]:
        nonlocal searched, index, squares
        if index.shape[1] < k or not np.array_equal(searched, points):
            searched, (index, squares) = points, nearest_others(points, k, rng)
        return index[:, :k], squares[:, :k]

    return search


def as_queries(x: Floats, origin: Floats | float = 0.0) -> Floats:
    """[x, 1, ‖x‖²] about an origin. Its products with `as_targets` are squared distances."""
    left = np.empty((len(x), x.shape[1] + 2), np.float32)
    np.subtract(x, origin, out=left[:, :-2])
    left[:, -2], left[:, -1] = 1, squared_norms(left[:, :-2])
    return left


def as_targets(points: Floats) -> Floats:
    """[−2p, ‖p‖², 1]."""
    right = np.ones((len(points), points.shape[1] + 2), np.float32)
    right[:, :-2], right[:, -2] = -2 * points, squared_norms(points)
    return right


def smallest(left: Floats, right: Floats, k: int) -> tuple[Ints, Floats]:
    """The columns and values of each row's k lowest squared distances in left @ right.T.

    A distance gives up its last bits to its column's number. Selecting those keys by value is
    several times faster than argpartition, and breaks ties the same way everywhere.
    """
    low_bits = np.int32((1 << (len(right) - 1).bit_length()) - 1)
    few = k <= FEW_NEIGHBOURS
    keys = ((right @ left.T).T if few else left @ right.T).view(np.int32)
    keys &= ~low_bits & LAST_KEY  # rounding can make a distance just negative
    keys |= np.arange(len(right), dtype=np.int32)
    if few:
        best, rows = np.empty((k, len(left)), np.int32).T, np.arange(len(left))
        for found in best.T:
            keys.min(axis=1, out=found)
            keys[rows, found & low_bits] = LAST_KEY
    else:
        keys.partition(k - 1, axis=1)
        best = np.sort(keys[:, :k], axis=1)
    return best & low_bits, (best & ~low_bits).view(np.float32)


def rows_by_cell(cells: Ints, count: int) -> list[Ints]:
    """The places at which each of the numbers below `count` stands."""
    return np.split(by_label(cells, count), np.cumsum(np.bincount(cells, minlength=count))[:-1])


def _members(x: Floats, centres: Floats, rng: np.random.Generator) -> list[Ints]:
    """The rows in each cell. Many centres are themselves searched by cells."""
    many = len(centres) > MOST_CENTRES
    cells = (
        nearest(x, centres, 1, rng, CENTRE_REACH)[0][:, 0] if many else nearest_centre(x, centres)
    )
    return rows_by_cell(cells, len(centres))


def _exact(queries: Floats, points: Floats, k: int) -> tuple[Ints, Floats]:
    """Brute force."""
    origin = column_means(points)
    right = as_targets(points - origin)
    index = np.empty((len(queries), k), np.int32)
    distance = np.empty((len(queries), k), np.float32)

    def search(rows: slice) -> None:
        index[rows], distance[rows] = smallest(as_queries(queries[rows], origin), right, k)

    map_blocks(search, len(queries), len(points))
    return index, distance
