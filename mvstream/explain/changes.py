"""The log of what happened to the instances and the clusters."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mvstream.explain.members import UNLABELLED, Index, Members
from mvstream.imsc.state import ClusterEvent
from mvstream.numerics.blocks import Ints, Mask
from mvstream.numerics.vectors import places_of
from mvstream.view import Ids

OWN_EVENTS = ("moved", "joined", "retired")
EVENTS = (*OWN_EVENTS, "born", "ended", "split", "merged", "regrouped")
"""An event is stored as its place here."""
MOVED, JOINED, RETIRED = range(len(OWN_EVENTS))

EVENT = np.dtype([("kind", "u1"), ("of_instance", "?"), ("from", "<i4"), ("to", "<i4")])
STEP = np.dtype([("view", "<i8"), ("time", "S32"), ("count", "<i8")])
SEGMENT = np.dtype([("first_view", "<i8"), ("last_view", "<i8"), ("hash", "<u8")])


@dataclass(frozen=True)
class Changes:
    """Events in order of time.

    An instance that a split, a merge or a regrouping renumbered has an event of that kind.
    """

    ids: Ids = field(default_factory=lambda: np.empty(0, np.int64))
    """For each event. It is a filler for an event of a cluster."""
    events: NDArray[np.void] = field(default_factory=lambda: np.empty(0, EVENT))
    steps: NDArray[np.void] = field(default_factory=lambda: np.empty(0, STEP))
    """The steps that had events, and how many each had."""

    @staticmethod
    def joined(parts: Sequence["Changes"]) -> "Changes":
        """The parts, one after another."""
        if len(parts) < 2:
            return parts[0] if parts else Changes()
        return Changes(
            _joined_ids([part.ids for part in parts]),
            np.concatenate([part.events for part in parts]),
            np.concatenate([part.steps for part in parts]),
        )

    @property
    def size(self) -> int:
        return self.ids.nbytes + self.events.nbytes + self.steps.nbytes

    def each(self, values: NDArray[Any]) -> NDArray[Any]:
        """A value of each step, for each of its events."""
        return np.repeat(values, self.steps["count"])

    def where(self, wanted: Mask) -> "Changes":
        """With only the wanted events."""
        steps = self.steps.copy()
        runs = np.split(wanted, np.cumsum(steps["count"]))[:-1]
        steps["count"] = [np.count_nonzero(run) for run in runs]
        return Changes(self.ids[wanted], self.events[wanted], steps[steps["count"] > 0])


@dataclass(frozen=True)
class Log:
    """All of a stream's changes: the older ones in files, and the newer ones here."""

    segments: NDArray[np.void] = field(default_factory=lambda: np.empty(0, SEGMENT))
    recent: tuple[Changes, ...] = ()
    first_view: int = 1
    """Changes before this view were not recorded, as the stream was of format 1."""

    def extended(self, changes: Changes) -> "Log":
        return replace(self, recent=(*self.recent, changes)) if len(changes.events) else self


def changes_between(
    before: Members, after: Members, clusters: Iterable[ClusterEvent], view: int, time: str
) -> Changes:
    """What one clustering changed. The first is where the stream starts, and no change."""
    if (before.labels == UNLABELLED).all():
        return Changes()
    old, new, left = before.labels, after.labels, np.empty(0, np.intp)
    if len(after.ids) < len(before.ids):
        stayed = _stayed(before.ids, after.ids)
        old, left = old[stayed], np.flatnonzero(~stayed)
    changed = places_of(old != new)
    old, new = old[changed], new[changed]
    kinds = np.where(old == UNLABELLED, np.uint8(JOINED), np.uint8(MOVED))
    own = np.array(
        [(EVENTS.index(e.kind), False, _label(e.source), _label(e.target)) for e in clusters], EVENT
    )
    for kind, _, source, target in own.tolist():
        if EVENTS[kind] == "regrouped":
            kinds[kinds == MOVED] = kind
        elif EVENTS[kind] in ("split", "merged"):
            kinds[(kinds == MOVED) & (old == source) & (new == target)] = kind
    events = np.concatenate(
        [own, _events(kinds, old, new), _events(RETIRED, before.labels[left], UNLABELLED)]
    )
    ids = _joined_ids([np.zeros(len(own), after.ids.dtype), after.ids[changed], before.ids[left]])
    return Changes(ids, events, np.array([(view, time, len(events))], STEP))


def _stayed(before: Ids, after: Ids) -> Mask:
    stayed = np.zeros(len(before), bool)
    stayed[Index(before).find(after)] = True
    return stayed


def _events(kinds: Ints | int, old: Ints, new: Ints | int) -> NDArray[np.void]:
    events = np.empty(len(old), EVENT)
    events["kind"], events["of_instance"], events["from"], events["to"] = kinds, True, old, new
    return events


def _label(cluster: int | None) -> int:
    return UNLABELLED if cluster is None else cluster


def _joined_ids(parts: Sequence[Ids]) -> Ids:
    """Integers become text once any id is text."""
    if len({part.dtype.kind for part in parts}) > 1:
        parts = [part.astype("S") for part in parts]
    return np.concatenate(parts)
