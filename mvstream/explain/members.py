"""The instances of a stream with their labels, and a quick way to look up a few of them."""

from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mvstream.frozen import frozen
from mvstream.imsc.state import State
from mvstream.numerics.blocks import Ints, Mask, map_blocks
from mvstream.numerics.instances import fingerprints, locate
from mvstream.numerics.tall import padded
from mvstream.numerics.vectors import ENTRY_WIDTH, is_rising, tally
from mvstream.view import Ids

UNLABELLED = -1
_TABLE_BITS = 22
"""With a table of four million places, under 2% of the ids that are not sought pass the filter."""
_MIXER = np.uint64(0xBF58476D1CE4E5B9)  # SplitMix64's multiplier


def hashes(ids: Ids) -> NDArray[np.uint64]:
    """An evenly spread number for each id."""
    is_text = ids.dtype.kind == "S"
    mixed: Any = fingerprints(ids, ids.itemsize) if is_text else ids.astype(np.uint64)
    for _ in range(2):
        mixed ^= mixed >> 31
        mixed *= _MIXER
    return mixed


def places_by_hash(ids: Ids, passes: Callable[[NDArray[np.uint64]], Mask]) -> Ints:
    """The places of the ids whose `hashes` pass a test that few do."""

    def search(rows: slice) -> Ints:
        return np.flatnonzero(passes(hashes(ids[rows]))) + rows.start

    return np.concatenate(map_blocks(search, len(ids), 2 * ENTRY_WIDTH))


@frozen()
class Index:
    """Finds ids among many. `locate` sorts them all, so a filter first leaves only the likely."""

    ids: Ids

    def find(self, wanted: Ids) -> Ints:
        """The place of each wanted id, or −1."""
        if not len(self.ids) or not len(wanted):
            return np.full(len(wanted), -1)
        few = len(self.ids) > max(2 * len(wanted), 1 << (_TABLE_BITS - 6))
        if not few or wanted.dtype.kind != self.ids.dtype.kind or self._needs_no_sorting:
            return locate(self.ids, wanted)
        table = np.zeros(1 << _TABLE_BITS, bool)
        table[_slots(hashes(wanted.astype(self.ids.dtype)))] = True
        likely = places_by_hash(self.ids, lambda mixed: table[_slots(mixed)])
        if not len(likely):
            return np.full(len(wanted), -1)
        places = locate(self.ids[likely], wanted)
        return np.where(places < 0, -1, likely[places])

    @cached_property
    def _needs_no_sorting(self) -> bool:
        return self.ids.dtype.kind == "i" and is_rising(self.ids)


def _slots(mixed: NDArray[np.uint64]) -> Ints:
    return (mixed >> (64 - _TABLE_BITS)).view(np.int64)


@frozen()
class Members(Index):
    """Every instance of a state."""

    labels: Ints
    """UNLABELLED for one that came after the last clustering."""
    living: Mask

    @staticmethod
    def of(state: State) -> "Members":
        labels = state.clustering.labels if state.clustering else np.empty(0, np.int32)
        return Members(state.ids, padded(labels, len(state.ids), UNLABELLED), state.living)

    def labels_of(self, ids: Ids) -> Ints:
        """The label of each id; UNLABELLED if the stream does not have it."""
        places = self.find(ids)
        return np.where(places < 0, UNLABELLED, self.labels[places])

    @cached_property
    def living_sizes(self) -> Ints:
        """By label. The last place, which UNLABELLED picks, counts those without one."""
        labels, living = self.labels, self.living
        counts = tally(lambda rows: labels[rows][living[rows]] + 1, len(labels), labels.max() + 2)
        return np.roll(counts, -1)
