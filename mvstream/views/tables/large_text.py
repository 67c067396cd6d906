"""Parse the body of a large text table with Arrow. An irregular one is left to `text`."""

import csv
import io
from collections.abc import Collection, Sequence
from dataclasses import replace
from itertools import groupby
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray
from pyarrow import csv as arrow_csv

from mvstream.frozen import frozen
from mvstream.numerics.blocks import current_threads
from mvstream.views.tables.arrow import ArrowCells, matrix_of
from mvstream.views.tables.cells import NULLS
from mvstream.views.tables.grid import Cells, Coded, ListedCells, Places, coded

WIDE_COLUMNS = 1000
"""Arrow pays for each column: 200 × 20,000 numbers took 1.5 s as a table, 0.3 s as one column."""
BLOCK_BYTES_PER_COLUMN = 2**10
LEAST_BLOCK_BYTES, MOST_BLOCK_BYTES = 2**20, 2**30


@frozen()
class Body:
    """The rows of a text table, which begin at `offset` in `data`."""

    data: bytes
    offset: int
    delimiter: str
    width: int
    decimal: str | None
    blanks_count: bool = False
    """Whether a blank line is an empty cell."""


def large_cells(body: Body, numeric: Collection[int]) -> Cells | None:
    """The cells, with the `numeric` columns parsed if they can be. None if rows are irregular."""
    if not _has_plain_quotes(body):
        return None
    pa.set_cpu_count(current_threads())
    if wide := _wide_cells(body, numeric):
        return wide
    for parsed in (numeric, ()):  # as text, if a number is oddly spelled or a row may be empty
        try:
            table = _read(body, parsed)
        except pa.ArrowInvalid:
            continue
        cells = ArrowCells(table, lambda at: _read(body, (), [at]).column(0))
        if not (parsed and _may_have_empty_rows(cells, parsed)):
            return cells
    return None


def _has_plain_quotes(body: Body) -> bool:
    """Arrow would pass over a quote that is left open, and keep one that follows a space."""
    data, spaced = body.data, f'{body.delimiter} "'.encode()
    return data.find(b'"', body.offset) < 0 or (data.count(b'"') % 2 == 0 and spaced not in data)


def _read(body: Body, parsed: Collection[int], only: Sequence[int] = ()) -> pa.Table:
    names, real, text = list(map(str, range(body.width))), pa.float64(), pa.string()
    block = min(max(LEAST_BLOCK_BYTES, body.width * BLOCK_BYTES_PER_COLUMN), MOST_BLOCK_BYTES)
    return arrow_csv.read_csv(
        pa.py_buffer(body.data).slice(body.offset),
        arrow_csv.ReadOptions(column_names=names, block_size=block),
        arrow_csv.ParseOptions(
            delimiter=body.delimiter,
            newlines_in_values=body.data.find(b'"', body.offset) >= 0,
            ignore_empty_lines=not body.blanks_count,
        ),
        arrow_csv.ConvertOptions(
            column_types={name: real if at in parsed else text for at, name in enumerate(names)},
            null_values=NULLS,
            decimal_point=body.decimal or ".",
            include_columns=[names[at] for at in only],
        ),
    )


def _may_have_empty_rows(cells: ArrowCells, parsed: Collection[int]) -> bool:
    if not all(cells.table.column(at).null_count for at in parsed):
        return False
    empty = np.isnan(matrix_of(cells.table.select(list(parsed)))).all(axis=1)
    for at in set(range(cells.table.num_columns)).difference(parsed):
        if empty.any():
            empty[empty] = cells.take(np.flatnonzero(empty)).texts(at).values() == ""
    return bool(empty.any())


@frozen()
class WideCells:
    """A long run of columns as a matrix, and the few before and after it as text."""

    body: Body
    run: range
    matrix: NDArray[Any]
    others: ListedCells

    def __len__(self) -> int:
        return len(self.matrix)

    def is_parsed(self, at: int) -> bool:
        return at in self.run

    def texts(self, at: int) -> Coded:
        if at in self.run:
            return coded(_read(self.body, (), [at]).column(0).to_pylist())
        return self.others.texts(at if at < self.run.start else at - len(self.run))

    def numbers(self, columns: Sequence[int], decimal: str | None) -> NDArray[Any] | None:
        if columns[0] not in self.run or columns[-1] not in self.run:
            return None
        if len(columns) == len(self.run):
            return self.matrix
        return self.matrix[:, np.subtract(columns, self.run.start)]

    def take(self, rows: Places) -> "WideCells":
        return replace(self, matrix=self.matrix[rows], others=self.others.take(rows))


def _wide_cells(body: Body, numeric: Collection[int]) -> WideCells | None:
    """Parse the longest run of numbers as one column, if the table is mostly that run."""
    runs = (list(run) for key, run in groupby(range(body.width), numeric.__contains__) if key)
    longest = max(runs, key=len, default=[])
    if len(longest) < max(WIDE_COLUMNS, body.width / 2):
        return None
    run, mark = range(longest[0], longest[-1] + 1), body.delimiter.encode()
    numbers, others, lines = io.BytesIO(), [], io.BytesIO(body.data)
    lines.seek(body.offset)
    for line in filter(None, (line.rstrip(b"\r\n") for line in lines)):
        *before, rest = line.split(mark, run.start)
        middle, *after = rest.rsplit(mark, body.width - run.stop)
        if middle.count(mark) != len(run) - 1 or b'"' in middle or b"\r" in line:
            return None
        numbers.write(middle.replace(mark, b"\n") + b"\n")
        others.append(mark.join([*before, *after]).decode())
    try:
        column = _read(
            Body(numbers.getvalue(), 0, body.delimiter, 1, body.decimal, blanks_count=True),
            [0],
        )
    except pa.ArrowInvalid:
        return None
    matrix = matrix_of(column).reshape(-1, len(run))
    if np.isnan(matrix).all(axis=1).any():  # the row may be empty, and so no instance
        return None
    rows = csv.reader(others, delimiter=body.delimiter, skipinitialspace=True)
    return WideCells(body, run, matrix, ListedCells([row or [""] for row in rows]))
