"""Choose from the log of changes, and lay it out as the table that `changes` prints."""

import re
from datetime import UTC, datetime
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mvstream.errors import SettingsError
from mvstream.explain.changes import EVENTS, OWN_EVENTS, Changes
from mvstream.explain.members import UNLABELLED
from mvstream.frozen import frozen
from mvstream.numerics.blocks import Mask
from mvstream.view import Ids, public_ids

COLUMNS = ("id", "view", "time", "event", "from", "to")
_INTEGER = re.compile(r"0|-?[1-9][0-9]{0,18}")


@frozen()
class Selection:
    """Which changes are asked for."""

    first_view: int = 0
    first_time: datetime | None = None
    id: str | None = None

    @staticmethod
    def of(since: Any = None, id: Any = None) -> "Selection":
        """`since` is a view's number, or a date or a time, which may be given as text."""
        name, text = None if id is None else str(id), str(0 if since is None else since).strip()
        if text.isdecimal():
            return Selection(int(text), id=name)
        try:
            return Selection(first_time=datetime.fromisoformat(text), id=name)
        except ValueError:
            raise SettingsError(
                f"since is {text!r}; it must be a view's number, or a date such as 2026-03-01"
            ) from None

    def pick(self, changes: Changes) -> Changes:
        """The instances that a cluster's event renumbered are listed only when asked for by id."""
        late = [self._is_late(view, time.decode()) for view, time, _ in changes.steps.tolist()]
        events, wanted = changes.events, changes.each(np.array(late, bool))
        if self.id is None:
            return changes.where(
                wanted & ((events["kind"] < len(OWN_EVENTS)) | ~events["of_instance"])
            )
        return changes.where(wanted & events["of_instance"] & self.among(changes.ids))

    def among(self, ids: Ids) -> Mask:
        """Which of the ids is the one that is asked for."""
        text = self.id or ""
        if ids.dtype.kind == "S":
            return ids == text.encode(errors="backslashreplace")
        return ids == int(text) if _INTEGER.fullmatch(text) else np.zeros(len(ids), bool)

    def _is_late(self, view: int, text: str) -> bool:
        """A date without a zone is read on the clock of the time that it is compared with."""
        if self.first_time is None:
            return view >= self.first_view
        time = datetime.fromisoformat(text)
        zone = time.tzinfo or self.first_time.tzinfo or UTC
        first = self.first_time.replace(tzinfo=self.first_time.tzinfo or zone)
        return time.replace(tzinfo=zone) >= first


def table(changes: Changes) -> dict[str, NDArray[Any]]:
    """The COLUMNS as arrays. What an event lacks is an empty text."""
    events = changes.events
    numbers = np.arange(max(events["from"].max(initial=0), events["to"].max(initial=0)) + 1)
    labels = np.append(numbers.astype(f"S{len(str(numbers[-1]))}"), b"")  # UNLABELLED is the last
    columns = (
        np.where(events["of_instance"], changes.ids.astype("S", copy=False), b""),
        changes.each(changes.steps["view"]),
        changes.each(changes.steps["time"]),
        np.array(EVENTS, "S")[events["kind"]],
        labels[events["from"]],
        labels[events["to"]],
    )
    return dict(zip(COLUMNS, columns, strict=True))


def records(changes: Changes) -> list[dict[str, Any]]:
    """The COLUMNS of each event, as plain values. What an event lacks is None."""
    steps, ids = changes.each(changes.steps).tolist(), public_ids(changes.ids).tolist()
    rows = (
        (id if of_instance else None, view, time.decode(), EVENTS[kind], *map(_cluster, labels))
        for id, (view, time, _), (kind, of_instance, *labels) in zip(
            ids, steps, changes.events.tolist(), strict=True
        )
    )
    return [dict(zip(COLUMNS, row, strict=True)) for row in rows]


def _cluster(label: int) -> int | None:
    return None if label == UNLABELLED else label
