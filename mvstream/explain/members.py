"""The instances of a stream with their labels, and a quick way to look up a few of them."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mvstream.imsc.state import State
from mvstream.numerics.blocks import Ints, Mask
from mvstream.numerics.instances import fingerprints, locate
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


@dataclass(frozen=True)
class Index:
    """Finds ids among many. `locate` sorts them all, so a filter first leaves only the likely."""

    ids: Ids

    def find(self, wanted: Ids) -> Ints:
        """The place of each wanted id, or −1."""
        likely = np.arange(len(self.ids))
        if wanted.dtype.kind == self.ids.dtype.kind and len(self.ids) > 1 << (_TABLE_BITS - 6):
            table = np.zeros(1 << _TABLE_BITS, bool)
            table[_slots(wanted.astype(self.ids.dtype))] = True
            likely = np.flatnonzero(table[self._slots])
        if not len(likely) or not len(wanted):
            return np.full(len(wanted), -1)
        places = locate(self.ids[likely], wanted)
        return np.where(places < 0, -1, likely[places])

    @cached_property
    def _slots(self) -> Ints:
        return _slots(self.ids)


def _slots(ids: Ids) -> Ints:
    return (hashes(ids) >> (64 - _TABLE_BITS)).view(np.int64)


@dataclass(frozen=True)
class Members(Index):
    """Every instance of a state."""

    labels: Ints
    """UNLABELLED for one that came after the last clustering."""
    living: Mask

    @staticmethod
    def of(state: State) -> "Members":
        labels = np.full(len(state.ids), UNLABELLED, np.int32)
        if state.clustering:
            labels[: len(state.clustering.labels)] = state.clustering.labels
        return Members(state.ids, labels, state.living)

    def labels_of(self, ids: Ids) -> Ints:
        """The label of each id; UNLABELLED if the stream does not have it."""
        places = self.find(ids)
        return np.where(places < 0, UNLABELLED, self.labels[places])

    @cached_property
    def living_sizes(self) -> Ints:
        """By label. The last place, which UNLABELLED picks, counts those without one."""
        counts = np.bincount(self.labels[self.living] + 1, minlength=self.labels.max() + 2)
        return np.roll(counts, -1)
