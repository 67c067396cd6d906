"""A grid with its header found: named columns over the rows that hold data."""

from collections.abc import Sequence
from dataclasses import field, replace
from fnmatch import fnmatchcase
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from mvstream.errors import BadInputError
from mvstream.frozen import frozen
from mvstream.views.matrices import check_shape
from mvstream.views.options import ReadOptions
from mvstream.views.tables.cells import decimal_mark
from mvstream.views.tables.column import Column
from mvstream.views.tables.grid import MOST_HEAD_ROWS, Cells, Coded, Grid, Row, fits
from mvstream.views.tables.header import find_header

TOTALS = ("total", "totals", "total:", "grand total", "sum", "mean", "average")
LISTED_COLUMNS = 12


@frozen()
class Table:
    name: str
    columns: Sequence[Column]
    cells: Cells
    decimal: str | None
    filled: NDArray[np.bool_]
    """Which of the file's rows `cells` holds. The others were empty."""
    notes: tuple[str, ...]
    _texts: dict[int, Coded] = field(default_factory=dict)

    def texts(self, column: Column) -> Coded:
        if column.at not in self._texts:
            self._texts[column.at] = self.cells.texts(column.at)
        return self._texts[column.at]

    def select(
        self, patterns: Sequence[str], required: Literal["all", "names", "none"] = "none"
    ) -> list[Column]:
        """The columns that names, globs or numbers from 1 stand for."""
        chosen: list[Column] = []
        names = {column.name for column in self.columns}
        for text in patterns:
            for pattern in [text] if text in names else map(str.strip, text.split(",")):
                found = _matching(self.columns, pattern)
                needed = required == "all" or (required == "names" and "*" not in pattern)
                if needed and not found:
                    listing = ", ".join(map(str, self.columns[:LISTED_COLUMNS]))
                    raise BadInputError(
                        f"{self.name}: has no column '{pattern}'; its columns begin {listing}"
                    )
                chosen += found
        return chosen

    def one(self, pattern: str | None) -> Column | None:
        """The column that an option names, if the option was given."""
        return None if pattern is None else self.select([pattern], required="all")[0]


def _matching(columns: Sequence[Column], pattern: str) -> list[Column]:
    return [column for column in columns if column.name == pattern] or [
        column
        for column in columns
        if pattern == str(column.at + 1)
        or fnmatchcase((column.name or "").lower(), pattern.lower())
    ]


def table_of(grid: Grid, options: ReadOptions) -> Table:
    names, start = find_header(grid, options)
    typed = grid.names is not None
    top = [row[: grid.width] for row in grid.head[start:] if fits(row, grid.width)]
    top = top if typed else [row for row in top if any(row) and row != names]
    check_shape(grid.name, (len(top), grid.width), sparse=False)
    columns = [
        Column(at, names[at] if names else None, cells, at in grid.index, grid.lengths.get(at, 0))
        for at, cells in enumerate(zip(*top, strict=True))
    ]
    measured = [column for column in columns if column.is_numeric and not column.kind]
    decimal = options.decimal or grid.decimal
    if decimal is None:
        sample = [column.cells for column in measured]
        decimal = decimal_mark(grid.name, sample, semicolons=grid.delimiter == ";")
    named = [options.id_column, options.time_column, (options.pivot or "").partition("=")[0]]
    wanted_as_text = {c.at for pattern in named if pattern for c in _matching(columns, pattern)}
    parsed = {column.at for column in measured if not column.is_flags} - wanted_as_text
    cells = grid.body(start, parsed, decimal)

    filled = np.ones(len(cells), bool)
    if not typed:
        cells, filled = _data_rows(grid, cells, names)
    columns = [_with_later_cells(column, cells) for column in columns]
    table = Table(grid.name, columns, cells, decimal, filled, grid.notes)
    if not typed:
        _check_last_row(table)
    return table


def _data_rows(grid: Grid, cells: Cells, names: Row | None) -> tuple[Cells, NDArray[np.bool_]]:
    """The cells without empty rows or repeats of the header, and which rows were not empty."""
    filled = np.ones(len(cells), bool)
    if not any(map(cells.is_parsed, range(grid.width))):  # such rows cannot be parsed as numbers
        filled = ~_rows_equal_to([""] * grid.width, cells)
        headers = _rows_equal_to(names, cells) if names else np.zeros_like(filled)
        if not (kept := filled & ~headers).all():
            cells, filled = cells.take(np.flatnonzero(kept)), filled[~headers]
    return cells, filled


def _check_last_row(table: Table) -> None:
    if not table.cells.is_parsed(0):
        first = table.texts(table.columns[0])
        last = first.levels[first.codes[-1]]
        if last.lower() in TOTALS and first.first_row(last) == len(first.codes):
            raise BadInputError(f"{table.name}: its last row sums up the others; remove that row")


def _rows_equal_to(row: Row, cells: Cells) -> NDArray[np.bool_]:
    equal = np.ones(len(cells), bool)
    for at, text in enumerate(row):
        texts = cells.texts(at)
        if text not in texts.levels:
            return np.zeros_like(equal)
        same = texts.codes == texts.levels.index(text)
        equal[np.flatnonzero(equal)] = same
        cells = cells if same.all() else cells.take(np.flatnonzero(same))
    return equal


def _with_later_cells(column: Column, cells: Cells) -> Column:
    """A column whose first rows are empty is judged from the values further down."""
    if any(column.cells) or len(cells) <= len(column.cells) or cells.is_parsed(column.at):
        return column
    later = list(filter(None, cells.texts(column.at).levels))[:MOST_HEAD_ROWS]
    return replace(column, cells=[*column.cells, *later])
