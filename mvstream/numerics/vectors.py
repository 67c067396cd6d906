"""Counts and places in vectors with an entry for each instance, without 64-bit copies of them."""

from collections.abc import Callable
from typing import Any

import numpy as np

from mvstream.numerics.blocks import Ints, Mask, map_blocks, row_blocks

ENTRY_WIDTH = 4
"""Work on a block of a vector has about this many 32-bit temporaries for each entry."""


def place_type(n: int) -> type[np.signedinteger[Any]]:
    """The smallest usual type for places among n."""
    return np.int32 if n <= np.iinfo(np.int32).max else np.int64


def every_place(n: int) -> Ints:
    """range(n)."""
    return np.arange(n, dtype=place_type(n))


def places_of(marked: Mask) -> Ints:
    """The places of the marked entries, rising."""
    count = int(np.count_nonzero(marked))
    if count == len(marked):
        return every_place(count)
    places, done = np.empty(count, place_type(len(marked))), 0
    for rows in row_blocks(len(marked), ENTRY_WIDTH):
        found = np.flatnonzero(marked[rows])
        places[done : done + len(found)] = found + rows.start
        done += len(found)
    return places


def is_rising(values: Any) -> bool:
    """Whether each value is above the one before."""
    return bool((values[1:] > values[:-1]).all())


def tally(values_in: Callable[[slice], Ints], n: int, least: int = 0) -> Ints:
    """`np.bincount` of all that `values_in` gives for the blocks of n entries."""
    parts = map_blocks(lambda rows: np.bincount(values_in(rows)), n, ENTRY_WIDTH)
    counts = np.zeros(max([least, *map(len, parts)]), np.int64)
    for part in parts:
        counts[: len(part)] += part
    return counts
