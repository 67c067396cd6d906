"""The product of a sparse matrix with a block of vectors.

Importing scipy.sparse takes longer than all the arithmetic of a small update, and its product runs
on one thread. Here rows of like length are padded to rectangles, which numpy multiplies in batches.
"""

import numpy as np

from mvstream.frozen import frozen
from mvstream.numerics.blocks import Floats, Ints, parallel

RECTANGLE_VALUES = 1 << 18
"""The values that one rectangle's product gathers: they stay in cache."""
LEAST_FILL = 0.7
"""A rectangle's shortest row is at least this share of its longest, which bounds the padding."""
BATCH = 16
"""Rectangles handed to a thread at a time."""
DENSE_KEYS = 8
"""With at most this many possible entries for each given, counting is faster than sorting."""


@frozen(eq=False)
class SparseRows:
    """A matrix as (row numbers (b,), column numbers (b, w), values (b, 1, w)) rectangles."""

    height: int
    rectangles: tuple[tuple[Ints, Ints, Floats], ...]

    def __matmul__(self, x: Floats) -> Floats:
        x = np.ascontiguousarray(x, np.float32)
        out = np.empty((self.height, x.shape[1]), np.float32)

        def multiply(rectangles: tuple[tuple[Ints, Ints, Floats], ...]) -> None:
            for rows, columns, values in rectangles:
                out[rows] = (values @ x.take(columns, axis=0, mode="clip"))[:, 0]

        count = len(self.rectangles)
        list(
            parallel(multiply, [self.rectangles[at : at + BATCH] for at in range(0, count, BATCH)])
        )
        return out


@frozen(eq=False)
class SparseLayout:
    """Rectangles that hold, in place of each value, its place in a list; −1 is padding."""

    height: int
    rectangles: tuple[tuple[Ints, Ints, Ints], ...]

    def filled(self, values: Floats) -> SparseRows:
        """The matrix with these values."""
        padded = np.append(values, 0).astype(np.float32)
        return SparseRows(self.height, tuple((r, c, padded[at]) for r, c, at in self.rectangles))


def sparse_layout(rows: Ints, columns: Ints, places: Ints, height: int, width: int) -> SparseLayout:
    """Arrange entries, sorted by row, for products with about `width` vectors."""
    lengths = np.bincount(rows, minlength=height)
    starts = np.cumsum(lengths) - lengths
    order = np.argsort(-lengths, kind="stable")
    falling = -lengths[order]
    columns, places = np.append(columns, 0).astype(np.int32), np.append(places, -1).astype(np.int32)
    rectangles, done = [], 0
    while done < height:
        longest = max(lengths[order[done]], 1)
        alike = np.searchsorted(falling, -LEAST_FILL * lengths[order[done]], side="right")
        chosen = order[done : min(alike, done + RECTANGLE_VALUES // (longest * width) + 1)]
        place = np.arange(longest)
        at = np.where(place < lengths[chosen, None], starts[chosen, None] + place, -1)
        rectangles.append((chosen, columns[at], places[at][:, None]))
        done += len(chosen)
    return SparseLayout(height, tuple(rectangles))


def sum_entries(rows: Ints, columns: Ints, values: Floats, n: int) -> tuple[Ints, Ints, Floats]:
    """Entries of a matrix with n columns, sorted by row, with repeats added up."""
    keys: Ints = rows.astype(np.int64) * n + columns
    if values.ndim == 1 and keys.max(initial=0) < DENSE_KEYS * len(keys):
        present = np.flatnonzero(np.bincount(keys))
        return *np.divmod(present, n), np.bincount(keys, values)[present].astype(values.dtype)
    keys, order = _sorted_with_order(keys)
    first = np.ones(len(keys), bool)
    np.not_equal(keys[1:], keys[:-1], out=first[1:])
    starts, repeats = np.flatnonzero(first), np.flatnonzero(~first)
    sums = values.take(order[starts], axis=0)
    entry, added = repeats - np.arange(1, len(repeats) + 1), values.take(order[repeats], axis=0)
    for total, column in zip(np.atleast_2d(sums.T), np.atleast_2d(added.T), strict=True):
        total += np.bincount(entry, column, len(total))
    rows = keys[starts] // n
    return rows, keys[starts] - rows * n, sums


def _sorted_with_order(keys: Ints) -> tuple[Ints, Ints]:
    """A stable sort of int64 keys. With each one's place in its low bits, it is twice as fast."""
    bits = len(keys).bit_length()
    if int(keys.max(initial=0)) >> (63 - bits):
        order = np.argsort(keys, kind="stable")
        return keys[order], order
    packed = keys << bits | np.arange(len(keys))
    packed.sort()
    return packed >> bits, packed & ((1 << bits) - 1)


def components(rows: Ints, columns: Ints, n: int) -> Ints:
    """For each node of a symmetric graph, the lowest node that it is connected to."""
    root = np.arange(n)
    while not np.array_equal(ends := root[rows], others := root[columns]):
        np.minimum.at(root, ends, others)
        while not np.array_equal(jumped := root[root], root):
            root = jumped
    return root
