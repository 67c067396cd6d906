"""A table as a catalog: its features as one matrix, or as one for each period of a log."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise
from typing import Any

import numpy as np

from mvstream.errors import BadInputError
from mvstream.views.catalog import Catalog, Entry, Request, failing, keyed, loaded
from mvstream.views.options import ReadOptions
from mvstream.views.sample_names import header_names_instances
from mvstream.views.source import Source
from mvstream.views.tables.advice import refuse_repeats, refuse_unnamed_log
from mvstream.views.tables.cells import is_number
from mvstream.views.tables.column import Column
from mvstream.views.tables.grid import Grid
from mvstream.views.tables.roles import feature_columns, id_column
from mvstream.views.tables.table import Table, table_of
from mvstream.views.tables.values import MEASURED, Block, block_of, parts_of

WITH_EMPTY_ROWS = "with-empty-rows"


def table_catalog(source: Source, format: str, grid: Grid, request: Request) -> Catalog:
    entries = keyed(table_entries(grid, request))
    default = "" if "" in entries else "*"
    spare = WITH_EMPTY_ROWS if WITH_EMPTY_ROWS in entries else None
    return Catalog(source.name, format, source, entries, default, spare, is_table=True)


def workbook_catalog(source: Source, request: Request) -> Catalog:
    """Each sheet is a table under its own name. One that is hidden or has no data must be named."""
    from mvstream.views.tables.workbook import sheet_grids

    entries, sheets = [], list(sheet_grids(source, request.options.decimal))
    with_data = [sheet for sheet, grid, visible in sheets if visible and _has_numbers(grid)]
    for sheet, grid, visible in sheets:
        try:
            found = table_entries(grid, request)
        except BadInputError as error:
            found = [failing("", error)]
        wanted = sheet in with_data or (visible and not with_data)
        entries += [
            replace(
                entry,
                key=f"{sheet}/{entry.key}" if entry.key else sheet,
                by_name_only=entry.by_name_only or not wanted,
            )
            for entry in found
        ]
    one_log = request.options.time_column and len(with_data or sheets) == 1
    default = "*" if one_log else None
    return Catalog(source.name, "workbook", source, keyed(entries), default, is_table=True)


def _has_numbers(grid: Grid) -> bool:
    """Whether some column has two numbers in a row, as a sheet of notes has not."""
    return any(
        is_number(upper) and is_number(lower)
        for above, below in pairwise(grid.head)
        for upper, lower in zip(above, below, strict=True)
    )


def table_entries(grid: Grid, request: Request) -> list[Entry]:
    """The views first. A fault that spoils only them leaves the columns readable, for `score`."""
    table, options = table_of(grid, request.options), request.options
    ids = None if options.regroups else id_column(table, options)
    try:
        views = list(
            _log_entries(table, options) if options.regroups else _entries(table, ids, request)
        )
    except BadInputError as error:
        views = [failing("", error)]
    if not request.with_columns:
        return views
    id_entry = _column_entry(table, ids) if ids else None
    columns = sorted(table.columns, key=lambda column: column is ids)  # a namesake must not hide it
    others = [replace(_column_entry(table, column), ids=id_entry) for column in columns]
    return [*views, *(entry for entry in others if entry.key not in keyed(views))]


def _column_entry(table: Table, column: Column) -> Entry:
    def load() -> Any:
        return table.texts(column).values()

    return Entry(column.key, (len(table.cells),), np.dtype(object), load, by_name_only=True)


def _entries(table: Table, ids: Column | None, request: Request) -> Iterator[Entry]:
    options, notes = request.options, table.notes
    row_names = table.texts(ids).values() if ids else None
    header = [column.name for column in table.columns if column is not ids and column.name]
    if (
        options.id_column is None
        and not options.transpose
        and header_names_instances(header, row_names, request.ids)
    ):
        options = replace(options, transpose=True)
        notes += ("its header names the instances; --id-column would take the rows instead",)
    if ids and not options.transpose:
        refuse_repeats(table, options, ids)
    elif options.id_column is None and not options.transpose:
        refuse_unnamed_log(table)
    features = feature_columns(table, options, [ids])
    if not features.columns:
        raise BadInputError(f"{table.name}: has no column of measurements; see `mvstream inspect`")
    block = block_of(parts_of(table, features), slice(None))
    entry = _block_entry(block, notes + features.notes)
    entry = entry if header else replace(entry, columns=None)

    named_rows = None if ids is None else loaded(ids.key, row_names)
    if options.transpose:
        yield replace(entry, ids=entry.columns, columns=named_rows, categories=None, turned=True)
    elif ids or table.filled.all():
        yield replace(entry, ids=named_rows)
    else:
        yield from _with_and_without_empty_rows(entry, table.filled)


def _with_and_without_empty_rows(entry: Entry, filled: Any) -> Iterator[Entry]:
    """Without ids, an empty row may be a gap in the layout or an instance with no values."""
    whole = np.full((len(filled), entry.shape[1]), np.nan)
    whole[filled] = entry.load()
    note = f"empty rows are passed over; if they are instances, give FILE:{WITH_EMPTY_ROWS}"
    inside = not filled[: entry.shape[0]].all()
    yield replace(entry, notes=entry.notes + (note,) * inside)
    yield replace(
        entry, key=WITH_EMPTY_ROWS, shape=whole.shape, load=lambda: whole, by_name_only=True
    )


def _log_entries(table: Table, options: ReadOptions) -> Iterator[Entry]:
    from mvstream.views.tables.logs import summaries

    for number, summary in enumerate(summaries(table, options)):
        period, ids = summary.period, loaded("ids", np.array(summary.ids, object))
        notes = () if number else table.notes + summary.notes  # once is enough for a whole log
        entry = replace(_block_entry(summary.block, notes), ids=ids, turned=False)
        if period:
            entry = replace(entry, key=period.key, times=(period.time,), period=period.span)
        yield entry


def _block_entry(block: Block, notes: tuple[str, ...]) -> Entry:
    categories = (
        tuple(block.sources) if any(source != MEASURED for source in block.sources) else None
    )
    columns = loaded("column names", np.array(block.names, object))
    return loaded("", block.values, notes=notes, columns=columns, categories=categories)
