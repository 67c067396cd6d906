"""Nearest neighbours: exact where that is cheap, else within nearby k-means cells."""

import numpy as np

from mvstream.numerics.blocks import (
    Floats,
    Ints,
    map_blocks,
    parallel,
    sample_indices,
    squared_norms,
)
from mvstream.numerics.kmeans import lloyd, nearest_centre

MOST_CENTRES = 1500


def nearest(
    queries: Floats, points: Floats, k: int, rng: np.random.Generator, reach: int = 2000
) -> tuple[Ints, Floats]:
    """Each query's k nearest points and their squared distances, nearest first, (len(queries), k).

    Both inputs are float32. If there are over 3 × `reach` points, a query is compared with only
    about `reach` of them: those in the cells around its own.
    """
    reach = max(reach, k)
    if len(points) <= 3 * reach:
        return _exact(queries, points, k)
    count = min(8 * len(points) // reach, len(points))
    sample = points[sample_indices(len(points), min(20 * count, 20_000 + 5 * count), rng)]
    centres, _ = lloyd(sample, sample[sample_indices(len(sample), count, rng)], 4)
    members = _members(points, centres, rng)
    askers = members if queries is points else _members(queries, centres, rng)
    sizes = np.array([len(cell) for cell in members])
    index = np.empty((len(queries), k), np.int32)
    distance = np.empty((len(queries), k), np.float32)

    def search(cell: int) -> None:
        around = np.argsort(squared_norms(centres - centres[cell]), kind="stable")
        enough = np.searchsorted(np.cumsum(sizes[around]), reach) + 1
        candidates = np.concatenate([members[other] for other in around[:enough]])[: 4 * reach]
        rows = askers[cell]
        found, distance[rows] = _exact(queries[rows], points[candidates], k)
        index[rows] = candidates[found]

    list(parallel(search, range(count)))
    return index, distance


def nearest_others(
    points: Floats, k: int, rng: np.random.Generator, reach: int = 2000
) -> tuple[Ints, Floats]:
    """As `nearest`, for each point among the others."""
    index, distance = nearest(points, points, k + 1, rng, reach)
    itself = index == np.arange(len(points))[:, None]
    itself[:, -1] |= ~itself.any(axis=1)
    return index[~itself].reshape(-1, k), distance[~itself].reshape(-1, k)


def smallest(squares: Floats, k: int) -> tuple[Ints, Floats]:
    """The columns and values of each row's k lowest float32 squared distances, which it destroys.

    A distance gives up its last bits to its column's number. Selecting those keys by value is
    several times faster than argpartition, and breaks ties the same way everywhere.
    """
    low_bits = np.int32((1 << (squares.shape[1] - 1).bit_length()) - 1)
    keys = squares.view(np.int32)
    keys &= ~low_bits & np.int32(0x7FFFFFFF)  # rounding can make a distance just negative
    keys |= np.arange(squares.shape[1], dtype=np.int32)
    keys.partition(k - 1, axis=1)
    best = np.sort(keys[:, :k], axis=1)
    return best & low_bits, (best & ~low_bits).view(np.float32)


def _members(x: Floats, centres: Floats, rng: np.random.Generator) -> list[Ints]:
    """The rows in each cell. Many centres are themselves searched by cells."""
    count = len(centres)
    many = count > MOST_CENTRES
    cells = nearest(x, centres, 1, rng, 500)[0][:, 0] if many else nearest_centre(x, centres)
    order = np.argsort(cells.astype(np.min_scalar_type(count)), kind="stable")
    return np.split(order, np.cumsum(np.bincount(cells, minlength=count))[:-1])


def _exact(queries: Floats, points: Floats, k: int) -> tuple[Ints, Floats]:
    """Brute force."""
    origin = points.mean(axis=0)
    points = points - origin
    right = np.vstack([-2 * points.T, squared_norms(points), np.ones(len(points), np.float32)])
    index = np.empty((len(queries), k), np.int32)
    distance = np.empty((len(queries), k), np.float32)

    def search(rows: slice) -> None:
        left = np.ones((rows.stop - rows.start, len(right)), np.float32)
        np.subtract(queries[rows], origin, out=left[:, :-2])
        left[:, -1] = squared_norms(left[:, :-2])
        index[rows], distance[rows] = smallest(left @ right, k)

    map_blocks(search, len(queries), len(points))
    return index, distance
