"""Refuse a table that has several rows for each instance, with the options that would read it."""

import re
import shlex
from contextlib import suppress

import numpy as np

from mvstream.errors import BadInputError
from mvstream.views.options import ReadOptions
from mvstream.views.tables.column import Column
from mvstream.views.tables.grid import Places
from mvstream.views.tables.roles import repeated_id_columns
from mvstream.views.tables.table import Table
from mvstream.views.tables.times import Moments, is_date, parse_times

_PERIOD_NAMES = re.compile(r"hour|day|week|month|quarter|year|period|wave|visit|step")
_READING_NAMES = re.compile(r"(sensor|metric|variable|measure|parameter|channel|tag|key|feature).*")
_VALUE_NAMES = re.compile(r"value|val|reading|result|measurement")
MOST_LONG_COLUMNS = 8
"""A table of one row for each reading has few columns besides the id, the name and the value."""
FULL_SHARE = 0.75
"""Two columns that hold this share of all their possible pairs, once each, form a long table."""


def refuse_repeats(
    table: Table, options: ReadOptions, ids: Column, name: Column | None = None
) -> None:
    """Refuse if an id is repeated or, in a table to pivot, an id with the same `name`."""
    keys = _keys(table, ids, name)
    if _are_distinct(keys) or "" in table.texts(ids).levels:  # a blank id has its own message
        return
    repeated = keys[np.flatnonzero(np.bincount(keys)[keys] > 1)[0]]
    first, second = np.flatnonzero(keys == repeated)[:2]
    found = _options_for(table, ids, pivoted=bool(options.pivot))
    raise BadInputError(
        f"{table.name}: the id '{table.texts(ids).values()[first]}' is repeated, in rows "
        f"{first + 1} and {second + 1}; add {f'{found}, or ' * bool(found)}--aggregate mean "
        "to average the rows of each id"
    )


def refuse_unnamed_log(table: Table) -> None:
    """Refuse a log whose ids were not recognised: its readings would be taken for instances."""
    time = _time_column(table)
    if time is None and len(table.columns) > MOST_LONG_COLUMNS:
        return
    for ids in repeated_id_columns(table, [c for c in table.columns if c is not time]):
        count = len(table.texts(ids).levels)
        name = next(iter(_pivot_columns(table, ids, time)), None)
        others = int(_keys(table, time, name).max()) + 1
        full = min(count, others) > 1 and len(table.cells) >= FULL_SHARE * count * others
        if full and _are_distinct(_keys(table, ids, time, name)):
            raise BadInputError(
                f"{table.name}: has several rows for each {ids}; add --id-column "
                f"{shlex.quote(ids.as_option)} {_options_for(table, ids, pivoted=False)}, "
                "or --id-column none to cluster the rows themselves"
            )


def _options_for(table: Table, ids: Column, pivoted: bool) -> str:
    time, words = _time_column(table), []
    if time:
        words += ["--time-column", time.as_option, *["--every", "1d"] * _has_clock(table, time)]
    if not pivoted and (pair := _pivot_columns(table, ids, time)):
        words += ["--pivot", "=".join(column.as_option for column in pair)]
    return shlex.join(words)


def _time_column(table: Table) -> Column | None:
    found = [column for column in table.columns if column.kind == "times"]
    found += [
        c
        for c in table.columns
        if _PERIOD_NAMES.fullmatch(c.word) or (c.is_text and is_date(c.cells[0]))
    ]
    return next((column for column in found if len(table.texts(column).levels) > 1), None)


def _has_clock(table: Table, column: Column) -> bool:
    levels = table.texts(column).levels
    with suppress(BadInputError):
        times = parse_times("", levels, None)
        return isinstance(times, Moments) and bool(
            (times.written != times.written.astype("M8[D]")).any()
        )
    return ":" in levels[0]


def _pivot_columns(table: Table, ids: Column, time: Column | None) -> list[Column]:
    """The column of names and the column of values, if the table has one row for each reading."""
    rest = [column for column in table.columns if column not in (ids, time)]
    numeric = [column for column in rest if column.is_numeric and not column.kind]
    values = [column for column in rest if _VALUE_NAMES.fullmatch(column.word)] or numeric
    if len(values) != 1:
        return []
    named = [
        column for column in rest if _READING_NAMES.fullmatch(column.word) and column not in values
    ]
    for name in (*named, *(column for column in rest if column.is_text)):
        varies = _keys(table, ids, name).max() > _keys(table, ids).max()
        tells_apart = _are_distinct(_keys(table, ids, time, name)) and not _are_distinct(
            _keys(table, ids, time)
        )
        if varies and (name in named or tells_apart):
            return [name, values[0]]
    return []


def _keys(table: Table, *columns: Column | None) -> Places:
    """A number from 0 for each distinct combination of the columns' values."""
    keys = np.zeros(len(table.cells), np.intp)
    for texts in map(table.texts, filter(None, columns)):
        pairs = keys * len(texts.levels) + texts.codes
        keys = np.unique(pairs, return_inverse=True)[1] if keys.any() else pairs
    return keys


def _are_distinct(keys: Places) -> bool:
    return int(keys.max()) + 1 == len(keys)
