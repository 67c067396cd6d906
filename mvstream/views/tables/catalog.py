"""A table as a catalog: its features as one matrix, and each column under its name."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from functools import partial
from typing import Any

import duckdb
import numpy as np
from numpy.typing import NDArray

from mvstream.errors import BadInputError
from mvstream.views.catalog import Catalog, Entry, keyed, loaded, refused
from mvstream.views.matrices import check_shape
from mvstream.views.options import ReadOptions
from mvstream.views.source import Source
from mvstream.views.tables.cells import numbers
from mvstream.views.tables.grid import Grid, explained, parquet_grid, text_grid
from mvstream.views.tables.header import find_header
from mvstream.views.tables.roles import Column, feature_columns, id_column

WITH_EMPTY_ROWS = "with-empty-rows"
TOTALS = ("total", "totals", "total:", "grand total", "sum", "mean", "average")


def catalog(source: Source, head: bytes, options: ReadOptions, cleanup: ExitStack) -> Catalog:
    """`head` is the start of the file."""
    with _explaining(source.name):
        if head.startswith(b"PAR1"):
            kind, grid = "Parquet", parquet_grid(source, cleanup)
        else:
            kind, grid = "text table", text_grid(source, cleanup, head.startswith(b"\x1f\x8b"))
        entries = keyed(_entries(source, grid, options))
    spare = WITH_EMPTY_ROWS if WITH_EMPTY_ROWS in entries else None
    return Catalog(source.name, kind, source, entries, default="", alternative=spare)


def _entries(source: Source, grid: Grid, options: ReadOptions) -> list[Entry]:
    names, start = find_header(grid, options.header)
    body = [row for row in grid.head[start:] if any(row)]
    check_shape(grid.name, (len(body), len(grid.head[0]) if grid.head else 0), sparse=False)
    columns = [
        Column(at, names[at] if names else None, cells)
        for at, cells in enumerate(zip(*body, strict=True))
    ]
    every, rows = _data_rows(grid, start)

    def entry(key: str, shape: tuple[int, ...], dtype: type, load: Callable[[], Any]) -> Entry:
        return Entry(key, shape, np.dtype(dtype), _explaining(grid.name)(load), by_name_only=True)

    def texts(at: int) -> Any:
        text = f"nfc_normalize(trim(c{at}::VARCHAR))"  # an accent can be typed in two ways
        return grid.column(f"SELECT coalesce({text}, '') FROM cells")[rows]

    keys = [column.name or f"column{column.at + 1}" for column in columns]
    ids = id_column(grid.name, columns, options)
    ids_key = keys[ids.at] if ids else None
    entries = [
        replace(entry(key, rows.shape, object, partial(texts, at)), ids_key=ids_key)
        for at, key in sorted(enumerate(keys), key=lambda pair: columns[pair[0]] is ids)
    ]
    try:
        features, notes = feature_columns(grid.name, columns, ids, options)
    except BadInputError as error:
        return [refused(source, "", str(error).removeprefix(f"{grid.name}: ")), *entries]

    if options.transpose:
        ids_key = "column names" if names else None
        labels = np.array([column.name or "" for column in features], object)
        entries += [loaded(ids_key, labels, by_name_only=True)] if ids_key else []
    read = partial(numbers, grid, list(map(str, columns)), [column.at for column in features])
    matrix = entry("", (len(rows), len(features)), float, partial(read, rows))
    matrix = replace(matrix, ids_key=ids_key, by_name_only=False, notes=tuple(notes))
    if ids_key is None and len(every) > len(rows):
        shape, load = (len(every), len(features)), partial(read, every)
        whole = replace(entry(WITH_EMPTY_ROWS, shape, float, load), notes=matrix.notes)
        entries.append(whole)
        if rows[-1] - start >= len(rows):
            note = f"empty rows are passed over; if they are instances, give FILE:{WITH_EMPTY_ROWS}"
            matrix = replace(matrix, notes=(*notes, note))
    return [matrix, *entries]


def _data_rows(grid: Grid, start: int) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """Every row from `start` on, and those that are instances: in text, the ones not empty."""
    if grid.names:
        every = np.arange(start, grid.column("SELECT count(*) FROM cells")[0])
        return every, every
    kinds = grid.column(
        f"""SELECT CASE WHEN lower(trim(c0)) IN {TOTALS} THEN 2
            WHEN trim(c0) != '' THEN 1
            WHEN trim(concat(*COLUMNS(*))) != '' THEN 1 ELSE 0 END
        FROM cells"""
    )
    every = np.arange(start, len(kinds))
    rows = every[kinds[start:] > 0]
    if kinds[rows[-1]] == 2:
        raise BadInputError(f"{grid.name}: its last row sums up the others; remove that row")
    return every, rows


@contextmanager
def _explaining(name: str) -> Iterator[None]:
    try:
        yield
    except duckdb.Error as error:
        raise explained(name, error) from error
