"""Views of a table with several rows for each id: one view for each period, one row for each id."""

from collections.abc import Iterator

import numpy as np

from mvstream.errors import BadInputError
from mvstream.frozen import frozen
from mvstream.views.options import ReadOptions
from mvstream.views.tables.advice import refuse_repeats
from mvstream.views.tables.aggregate import summed_up
from mvstream.views.tables.cells import MISSING
from mvstream.views.tables.column import Column
from mvstream.views.tables.grid import Coded, Places
from mvstream.views.tables.periods import Period, periods_of
from mvstream.views.tables.pivot import pivoted, readings_of
from mvstream.views.tables.roles import feature_columns, log_id_column
from mvstream.views.tables.table import Table
from mvstream.views.tables.times import parse_times
from mvstream.views.tables.values import Block, joined, parts_of

FEWEST_ROWS_PER_TIME = 2
"""With fewer on average, the times are those of single readings, and --every must group them."""


@frozen()
class Summary:
    """One view of a log."""

    period: Period | None
    ids: list[str]
    block: Block
    notes: tuple[str, ...]


def summaries(table: Table, options: ReadOptions) -> Iterator[Summary]:
    """The views in order of time. Each depends only on its own rows, not on later ones."""
    time = table.one(options.time_column)
    name, value = map(table.one, options.pivot.split("=", 1) if options.pivot else (None, None))
    taken = [column for column in (time, name, value) if column]
    id_at = log_id_column(table, options, taken)
    ids = _filled(table, id_at, "id")
    if name and not (time or options.aggregate):
        refuse_repeats(table, options, id_at, name)
    features = feature_columns(table, options, [id_at, *taken])
    if not (features.columns or value or "count" in options.aggregates):
        raise BadInputError(
            f"{table.name}: has no column of measurements; --aggregate count would count its rows"
        )
    parts = parts_of(table, features)
    readings = readings_of(table, _filled(table, name, "name"), value) if name and value else None
    # Beside a pivot, which has counted the rows already, are the columns that were kept.
    ways = [how for how in options.aggregates if not (readings and how == "count")] or ["mean"]

    periods = _periods(table, time, options) if time else [(None, np.arange(len(table.cells)))]
    for period, rows in periods:
        found, places = _numbered(ids.codes[rows])
        blocks = [pivoted(readings, rows, places, options.aggregates)] if readings else []
        if parts or not readings:
            blocks.append(summed_up(parts, rows, places, ways)[1])
        yield Summary(period, [ids.levels[code] for code in found], joined(blocks), features.notes)


def _filled(table: Table, column: Column, noun: str) -> Coded:
    texts = table.texts(column)
    blanks = MISSING | {"nat"} if noun == "time" else {""}
    for level in texts.levels:
        if level.lower() in blanks:
            raise BadInputError(
                f"{table.name}: data row {texts.first_row(level)} has no {noun} in column "
                f"{column}; fill it in or remove the row"
            )
    return texts


def _periods(table: Table, column: Column, options: ReadOptions) -> list[tuple[Period, Places]]:
    """Each period with its rows, both in order of time."""
    where, texts = f"{table.name}: column {column}", _filled(table, column, "time")
    times = parse_times(where, texts.levels, options.time_format)
    periods, places, instants = periods_of(where, times, options.period)
    if not options.every and len(periods) > max(1, len(table.cells) / FEWEST_ROWS_PER_TIME):
        raise BadInputError(
            f"{where} gives most rows a time of their own; add a period, such as --every 1d"
        )
    order = np.lexsort((instants[texts.codes], places[texts.codes]))
    groups = np.split(order, np.flatnonzero(np.diff(places[texts.codes][order])) + 1)
    return list(zip(periods, groups, strict=True))


def _numbered(codes: Places) -> tuple[Places, Places]:
    """The distinct codes in order of first appearance, and each code's place among them."""
    distinct, firsts, places = np.unique(codes, return_index=True, return_inverse=True)
    order = np.argsort(firsts)
    return distinct[order], np.argsort(order)[places]
