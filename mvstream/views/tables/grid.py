"""What the readers of text, workbooks and Arrow data all give: a grid of cells."""

import unicodedata
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import field
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from mvstream.frozen import frozen
from mvstream.views.tables.cells import NULLS, plain_numbers

Row = list[str]
Places = NDArray[np.intp]

HEAD_CELLS = 40_000
FEWEST_HEAD_ROWS, MOST_HEAD_ROWS = 20, 500
_AS_NAN = dict.fromkeys(NULLS, "nan")


def head_rows(width: int) -> int:
    """How many rows the layout and the roles are judged from. A wide table gets fewer."""
    return max(FEWEST_HEAD_ROWS, min(MOST_HEAD_ROWS, HEAD_CELLS // max(width, 1)))


@frozen()
class Coded:
    """A column of text. Row i holds `levels[codes[i]]`, so each text is examined only once."""

    codes: Places
    levels: list[str]
    """Distinct, in order of first appearance."""

    def values(self) -> NDArray[Any]:
        return np.array(self.levels, object)[self.codes]

    def first_row(self, level: str) -> int:
        """Counted from 1, for a message."""
        return int(np.argmax(self.codes == self.levels.index(level))) + 1


def coded(cells: list[str], distinct: bool = False) -> Coded:
    """Cells are trimmed, and an accent that can be typed in two ways is written in one."""
    tidy = list(map(str.strip, cells))
    if not all(map(str.isascii, tidy)):
        tidy = [unicodedata.normalize("NFC", cell) for cell in tidy]
    levels = tidy if distinct and tidy == cells else list(dict.fromkeys(tidy))
    if len(levels) == len(tidy):
        return Coded(np.arange(len(tidy)), levels)
    numbers = {level: number for number, level in enumerate(levels)}
    return Coded(np.fromiter(map(numbers.__getitem__, tidy), np.intp), levels)


class Cells(Protocol):
    """The rows below a table's header. Columns are counted from 0."""

    def __len__(self) -> int: ...

    def texts(self, at: int) -> Coded: ...

    def is_parsed(self, at: int) -> bool:
        """Whether a column is already held as numbers."""

    def numbers(self, columns: Sequence[int], decimal: str | None) -> NDArray[Any] | None:
        """The columns as a matrix, if all are plain numbers and so can be converted at once."""

    def take(self, rows: Places) -> "Cells": ...


@frozen()
class ListedCells:
    """Cells held as Python strings, row by row."""

    rows: Sequence[Row]

    def __len__(self) -> int:
        return len(self.rows)

    def texts(self, at: int) -> Coded:
        return coded([row[at] for row in self.rows])

    def is_parsed(self, at: int) -> bool:
        return False

    def numbers(self, columns: Sequence[int], decimal: str | None) -> NDArray[Any] | None:
        cells = [row[at] for row in self.rows for at in columns]
        values = plain_numbers(list(map(_AS_NAN.get, cells, cells)), decimal)
        return None if values is None else np.array(values).reshape(-1, len(columns))

    def take(self, rows: Places) -> "ListedCells":
        return ListedCells([self.rows[row] for row in rows])


@frozen()
class Grid:
    name: str
    width: int
    head: list[Row]
    """The first rows as trimmed text. A title may have another number of cells than `width`."""
    body: Callable[[int, Collection[int], str | None], Cells]
    """Takes the first data row's place in `head`, the columns of numbers and the decimal mark."""
    names: Row | None = None
    """Those of a format that stores names and types apart from the cells."""
    index: Collection[int] = ()
    """The columns that were a data frame's index."""
    lengths: Mapping[int, int | None] = field(default_factory=dict)
    """For each column of lists of numbers, their length, or None if it varies."""
    delimiter: str | None = None
    decimal: str | None = None
    """The decimal mark, where the format fixes it."""
    notes: tuple[str, ...] = ()


def fits(row: Row, width: int) -> bool:
    """Whether a row has this many cells, not counting spare delimiters at its end."""
    return len(row) >= width and not "".join(row[width:]).strip()


def spelled(value: Any) -> str:
    """A typed cell as a text table would have it."""
    if isinstance(value, bytes):
        return value.decode() if value.isascii() else value.hex()
    return "" if value is None else str(value)
