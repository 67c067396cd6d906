"""Views of a table with several rows for each id: one view for each period, one row for each id."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from mvstream.errors import BadInputError
from mvstream.limits import MAX_PIVOT_CELLS
from mvstream.views.names import natural
from mvstream.views.options import ReadOptions
from mvstream.views.tables.advice import refuse_repeats
from mvstream.views.tables.aggregate import aggregate
from mvstream.views.tables.cells import MISSING
from mvstream.views.tables.column import Column
from mvstream.views.tables.grid import Coded, Places
from mvstream.views.tables.periods import Period, periods_of
from mvstream.views.tables.roles import Features, feature_columns, holds_categories, log_id_column
from mvstream.views.tables.table import Table
from mvstream.views.tables.times import parse_times
from mvstream.views.tables.values import MEASURED, Block, Part, block_of, joined, parts_of

FEWEST_ROWS_PER_TIME = 2
"""With fewer on average, the times are those of single readings, and --every must group them."""


@dataclass(frozen=True)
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
    if name and value:
        names = _filled(table, name, "name")
        readings = parts_of(table, Features([value], [value] * holds_categories(table, value)))

    periods = _periods(table, time, options) if time else [(None, np.arange(len(table.cells)))]
    for period, rows in periods:
        found, places = _numbered(ids.codes[rows])
        blocks = []
        if name and value:
            blocks.append(_pivoted(table, readings, rows, places, names, value, options.aggregates))
        if parts or not blocks:
            ways = [how for how in options.aggregates if not (blocks and how == "count")]
            blocks.append(_summed_up(parts, rows, places, ways or ["mean"])[1])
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


def _summed_up(
    parts: Sequence[Part], rows: Places, groups: Places, ways: Sequence[str]
) -> tuple[Places, Block]:
    """The distinct groups, and a row for each. Categories give their shares of its rows."""
    order = np.argsort(groups, kind="stable")
    distinct, starts, counts = np.unique(groups[order], return_index=True, return_counts=True)
    blocks = []
    if parts:
        block = block_of(parts, rows[order])
        measured = np.array(block.sources) == MEASURED
        numbers, indicators = block.where(measured), block.where(~measured)
        for how in ways:
            if how != "count" and numbers.names:
                names = [f"{name}_{how}" if len(ways) > 1 else name for name in numbers.names]
                blocks.append(Block(aggregate(numbers.values, starts, how), names, numbers.sources))
        blocks.append(replace(indicators, values=aggregate(indicators.values, starts, "mean")))
    if "count" in ways:
        blocks.append(Block(counts[:, None].astype(float), ["count"], [MEASURED]))
    return distinct, joined(blocks)


def _pivoted(
    table: Table,
    readings: Sequence[Part],
    rows: Places,
    places: Places,
    names: Coded,
    value: Column,
    ways: Sequence[str],
) -> Block:
    """Columns for each name. Where an id has no such reading, its count and sum are 0."""
    codes = sorted(
        np.unique(names.codes[rows]),
        key=lambda code: (natural(names.levels[code]), names.levels[code]),
    )
    ranks = np.zeros(len(names.levels), np.intp)
    ranks[codes] = np.arange(len(codes))
    cells, block = _summed_up(readings, rows, places * len(codes) + ranks[names.codes[rows]], ways)
    height = int(places.max()) + 1
    if height * len(codes) * len(block.names) > MAX_PIVOT_CELLS:
        raise BadInputError(
            f"{table.name}: {height:,} ids by {len(codes):,} names are too many to pivot; "
            "save them as a sparse matrix, or check the order in --pivot NAME=VALUE"
        )
    endings = [name.removeprefix(value.key) for name in block.names]
    if "count" in ways:
        endings[-1] = "_count" if len(endings) > 1 else ""
    totals = [
        source == MEASURED
        and (ending.rpartition("_")[2] if len(ways) > 1 else ways[0]) in ("sum", "count")
        for ending, source in zip(endings, block.sources, strict=True)
    ]
    values = np.tile(np.where(totals, 0, np.nan), (height * len(codes), 1))
    values[cells] = block.values
    wide = Block(
        values.reshape(height, -1),
        [names.levels[code] + ending for code in codes for ending in endings],
        [
            source if source == MEASURED else len(table.columns) + rank
            for rank in range(len(codes))
            for source in block.sources
        ],
    )
    return wide.where((np.array(wide.sources) == MEASURED) | (wide.values > 0).any(axis=0))
