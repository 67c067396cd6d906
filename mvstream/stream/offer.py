"""A view as it is offered to the driver, with all that identifies it."""

import time
from dataclasses import replace
from pathlib import Path

import numpy as np

from mvstream.errors import BusyError
from mvstream.frozen import frozen
from mvstream.store.history import History
from mvstream.store.records import Absorbed
from mvstream.view import Ids, View, public_ids
from mvstream.views.digest import examined, version1_hash
from mvstream.views.watch import Watch, regular_file

SAMPLE_IDS = 16
"""So many of a period's ids are recorded. Half of its ids almost surely include one."""
RECENT_VIEWS = 16
"""A left-over part is looked for in the files of so many views, each of which must be opened."""
FIRST_BYTES = 4096
"""Two tables that differ nearly always do so within these, which spares reading the rest."""


@frozen()
class InputFile:
    """The regular file that a view is read from, open while the view is used."""

    name: str
    watch: Watch
    may_grow: bool
    """It may be a text table, whose first lines alone would pass for a whole view."""

    def check(self) -> None:
        """Raise BusyError if the file was written to, since a view is read in several passes."""
        if self.watch.has_changed() or self.watch.has_writer():
            raise BusyError(
                f"{self.name}: changed while it was read; try again once it is complete"
            )


@frozen()
class Offer:
    """It is valid until the next is asked for."""

    name: str
    hashes: tuple[str, ...]
    """Its content hash, then any others that the stream may know its data by."""
    view: View | None = None
    """None if its file was not read, because the stream knows all that is in it."""
    seconds: float = 0.0
    """How long it took to read and hash."""
    file: InputFile | None = None


def offer_of(
    view: View, history: History, file: InputFile | None = None, reading: float = 0.0
) -> Offer:
    """Hash a view that took `reading` seconds to read."""
    start = time.perf_counter() - reading
    digest, finite = examined(view)
    view, hashes = replace(view, finite=finite), [digest]
    if history.version1_views:
        hashes.append(version1_hash(view))
        if file and file.may_grow:  # today's reader may make another matrix of the same table
            tables = history.views_from(file.watch.whole_hash())
            hashes += [table.hash for table in tables if table.view <= history.version1_views]
    if file and file.may_grow:
        longer = history.longer_tables(file.watch.size, RECENT_VIEWS)
        hashes += [table.hash for table in longer if _begins_with(table, file.watch)]
    return Offer(view.name, tuple(hashes), view, time.perf_counter() - start, file)


def origin(view: View, file: InputFile | None) -> dict[str, object]:
    """The fields of a history line by which a later reading of the same data is recognised."""
    if view.period:
        sample = None if view.ids is None else _sample(view.ids)
        return {"period": view.period, "sample_ids": sample, "file": file.name if file else None}
    if file and file.may_grow:
        size, digest = file.watch.size, file.watch.whole_hash()
        return {"file": file.name, "file_bytes": size, "file_hash": digest}
    return {}


def _begins_with(table: Absorbed, part: Watch) -> bool:
    """Whether a table that was taken in is still where it was, and begins with that file."""
    with regular_file(Path(table.file or "")) as whole:
        if not whole or whole.size != table.file_bytes:
            return False
        sizes = [min(part.size, FIRST_BYTES), part.size]
        pairs = zip(whole.prefix_hashes(sizes), part.prefix_hashes(sizes), strict=True)
        same = all(first == second for first, second in pairs)
        return same and whole.whole_hash() == table.file_hash


def _sample(ids: Ids) -> tuple[str, ...]:
    rows = np.linspace(0, len(ids) - 1, min(len(ids), SAMPLE_IDS)).astype(int)
    return tuple(map(str, public_ids(ids[rows])))
