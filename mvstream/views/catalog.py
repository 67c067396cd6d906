"""What a file holds, listed without loading it."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from mvstream.errors import BadInputError
from mvstream.frozen import frozen
from mvstream.view import Ids, View
from mvstream.views.matrices import REAL_KINDS, column_names, shape_text
from mvstream.views.options import ReadOptions
from mvstream.views.source import Source


@frozen()
class Request:
    """What a file is listed for."""

    options: ReadOptions
    ids: Ids | None = None
    """The instances so far. A table whose header names them is turned."""
    with_columns: bool = False
    """List a table's columns too. That keeps its cells in memory."""
    head_only: bool = False
    """The first rows of a text table are enough."""
    key: str | None = None
    """The part of the file that is wanted. The rest of its numbered series need not be listed."""


@frozen(eq=False)
class Entry:
    """One array. Groups and cell arrays appear only as the leading parts of keys."""

    key: str
    shape: tuple[int, ...]
    dtype: np.dtype[Any]
    load: Callable[[], Any]
    """Gives an array, a sparse matrix or a DiskMatrix."""
    sparse: bool = False
    ids: "Entry | None" = None
    """What names the instances, where the format says so."""
    columns: "Entry | None" = None
    """What names the features, where the format says so."""
    turned: bool | None = None
    """Whether it is stored features × instances, where the format says so."""
    by_name_only: bool = False
    """Never taken as part of a file, a group or a glob."""
    notes: tuple[str, ...] = ()
    readable: bool = True
    linked: bool = False
    """Whether its data lies outside the named file."""
    times: tuple[str | None, ...] = ()
    """The time of each layer, or of the one matrix."""
    period: str | None = None
    categories: tuple[int, ...] | None = None

    @property
    def is_real(self) -> bool:
        return self.dtype.kind in REAL_KINDS

    @property
    def is_vector(self) -> bool:
        return len(self.shape) == 1 or (len(self.shape) == 2 and 1 in self.shape)


@frozen()
class Catalog:
    name: str
    format: str
    source: Source
    entries: dict[str, Entry]
    default: str | None = None
    """The key or glob that a bare file stands for, where the format says so."""
    alternative: str | None = None
    """Another reading of the default, used if just that has the rows expected."""
    is_table: bool = False
    """A table's reader has chosen the ids, and has listed the entries in their order."""

    def name_of(self, key: str) -> str:
        return f"{self.name}:{key}" if key else self.name

    def listing(self, most: int = 12) -> str:
        """The keys and shapes, matrices first, for a message."""
        entries = sorted(self.entries.values(), key=lambda entry: len(entry.shape) < 2)
        shown = [f"{entry.key or 'one matrix'} ({shape_text(entry.shape)})" for entry in entries]
        rest = f" and {len(shown) - most} more" if len(shown) > most else ""
        return ", ".join(shown[:most]) + rest or "nothing"


def described(view: View, entry: Entry, layer: int = 0) -> View:
    """The view with all else that its entry tells of it."""
    return replace(
        view,
        columns=column_names(entry.columns.load, view) if entry.columns else None,
        time=entry.times[layer] if entry.times else None,
        period=entry.period,
        linked=any(part.linked for part in (entry, entry.ids) if part),
        categories=entry.categories,
    )


def keyed(entries: list[Entry]) -> dict[str, Entry]:
    return {entry.key: entry for entry in entries}


def loaded(key: str, array: Any, **details: Any) -> Entry:
    """An entry for what is already in memory."""
    return Entry(key, array.shape, array.dtype, lambda: array, **details)


def failing(key: str, error: BadInputError) -> Entry:
    """An entry that stands where a matrix would, so that it is refused rather than passed over."""

    def load() -> None:
        raise error

    return Entry(key, (), np.dtype(float), load, readable=False)


def refused(source: Source, key: str, reason: str) -> Entry:
    return failing(key, BadInputError(f"{source.name}{key and ':'}{key}: {reason}"))
