"""The log of what happened to the instances and the clusters."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import field, replace
from itertools import groupby
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mvstream.explain.members import UNLABELLED, Index, Members
from mvstream.frozen import frozen
from mvstream.imsc.state import ClusterEvent
from mvstream.numerics import tall
from mvstream.numerics.blocks import Ints, Mask, row_blocks
from mvstream.numerics.vectors import ENTRY_WIDTH, places_of
from mvstream.view import Ids

OWN_EVENTS = ("moved", "joined", "retired")
EVENTS = (*OWN_EVENTS, "born", "ended", "split", "merged", "regrouped")
"""An event is stored as its place here."""
MOVED, JOINED, RETIRED = range(len(OWN_EVENTS))

EVENT = np.dtype([("kind", "u1"), ("of_instance", "?"), ("from", "<i4"), ("to", "<i4")])
STEP = np.dtype([("view", "<i8"), ("time", "S32"), ("count", "<i8")])
SEGMENT = np.dtype([("first_view", "<i8"), ("last_view", "<i8"), ("hash", "<u8")])
PIECE_EVENTS = 1 << 19
"""Changes are read, and filed away, so many at a time."""


@frozen()
class Changes:
    """Events in order of time.

    An instance that a split, a merge or a regrouping renumbered has an event of that kind. In a
    log, the ids and the events may lie in a file. All but `pieces` needs them in memory.
    """

    ids: Any = field(default_factory=lambda: np.empty(0, np.int64))
    """For each event. It is a filler for an event of a cluster."""
    events: Any = field(default_factory=lambda: np.empty(0, EVENT))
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
    def in_memory(self) -> bool:
        return isinstance(self.ids, np.ndarray) and isinstance(self.events, np.ndarray)

    def size_before(self, view: int) -> int:
        """The bytes that the changes before that view take."""
        steps = self.steps[self.steps["view"] < view]
        return steps.nbytes + int(steps["count"].sum()) * (self.ids.dtype.itemsize + EVENT.itemsize)

    def pieces(self) -> Iterator["Changes"]:
        """The same events, a bounded number at a time."""
        ends = np.cumsum(self.steps["count"])
        for start in range(0, len(self.events), PIECE_EVENTS):
            rows, steps = slice(start, start + PIECE_EVENTS), self.steps.copy()
            steps["count"] = np.diff(np.clip(ends, rows.start, rows.stop), prepend=start)
            yield Changes(self.ids[rows], self.events[rows], steps[steps["count"] > 0])

    def each(self, values: NDArray[Any]) -> NDArray[Any]:
        """A value of each step, for each of its events."""
        return np.repeat(values, self.steps["count"])

    def where(self, wanted: Mask) -> "Changes":
        """With only the wanted events."""
        steps = self.steps.copy()
        runs = np.split(wanted, np.cumsum(steps["count"]))[:-1]
        steps["count"] = [np.count_nonzero(run) for run in runs]
        return Changes(self.ids[wanted], self.events[wanted], steps[steps["count"] > 0])


@frozen()
class Log:
    """All of a stream's changes: the older ones in files, and the newer ones here."""

    segments: NDArray[np.void] = field(default_factory=lambda: np.empty(0, SEGMENT))
    recent: tuple[Changes, ...] = ()
    first_view: int = 1
    """Changes before this view were not recorded, as the stream was of format 1."""

    def extended(self, changes: Changes) -> "Log":
        return replace(self, recent=(*self.recent, changes)) if len(changes.events) else self


def compacted(parts: Sequence[Changes]) -> tuple[Changes, ...]:
    """The parts, with each run of those in memory joined into one."""
    runs = ((held, list(run)) for held, run in groupby(parts, lambda part: part.in_memory))
    return tuple(part for held, run in runs for part in ([Changes.joined(run)] if held else run))


def changes_between(
    before: Members, after: Members, clusters: Iterable[ClusterEvent], view: int, time: str
) -> Changes:
    """What one clustering changed. The first is where the stream starts, and no change."""
    if (before.labels == UNLABELLED).all():
        return Changes()
    old, new = before.labels, after.labels
    left: Ints = np.empty(0, np.intp)
    if len(after.ids) < len(before.ids):
        stayed = _stayed(before.ids, after.ids)
        old, left = old[stayed], places_of(~stayed)
    own = np.array(
        [(EVENTS.index(e.kind), False, _label(e.source), _label(e.target)) for e in clusters], EVENT
    )

    def parts() -> Iterator[tuple[Ids, NDArray[np.void]]]:
        yield np.zeros(len(own), after.ids.dtype), own
        for rows in row_blocks(len(new), ENTRY_WIDTH):
            changed = np.flatnonzero(old[rows] != new[rows]) + rows.start
            yield after.ids[changed], _moves(old[changed], new[changed], own)
        for rows in row_blocks(len(left), ENTRY_WIDTH):
            yield before.ids[left[rows]], _events(RETIRED, before.labels[left[rows]], UNLABELLED)

    count, done = len(own) + int(np.count_nonzero(old != new)) + len(left), 0
    ids, events = tall.empty_here((count,), before.ids.dtype), tall.empty_here((count,), EVENT)
    for names, some in parts():
        rows, done = slice(done, done + len(some)), done + len(some)
        ids[rows], events[rows] = names, some
    return Changes(ids, events, np.array([(view, time, count)], STEP))


def _moves(old: Ints, new: Ints, own: NDArray[np.void]) -> NDArray[np.void]:
    """The events of instances whose labels changed, given the clusters' `own` events."""
    kinds = np.where(old == UNLABELLED, JOINED, MOVED)
    for kind, _, source, target in own.tolist():
        if EVENTS[kind] == "regrouped":
            kinds[kinds == MOVED] = kind
        elif EVENTS[kind] in ("split", "merged"):
            kinds[(kinds == MOVED) & (old == source) & (new == target)] = kind
    return _events(kinds, old, new)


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
    parts = [part for part in parts if len(part)] or parts[:1]
    if len({part.dtype.kind for part in parts}) > 1:
        parts = [part.astype("S") for part in parts]
    return np.concatenate(parts)
