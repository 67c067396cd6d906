"""Spread a table of one row for each reading into columns for each name."""

from collections.abc import Sequence

import numpy as np

from mvstream.errors import BadInputError
from mvstream.frozen import frozen
from mvstream.limits import MAX_PIVOT_CELLS
from mvstream.views.names import natural
from mvstream.views.tables.aggregate import summed_up
from mvstream.views.tables.column import Column
from mvstream.views.tables.grid import Coded, Places
from mvstream.views.tables.roles import Features, holds_categories
from mvstream.views.tables.table import Table
from mvstream.views.tables.values import MEASURED, Block, Part, parts_of

TOTALS = ("sum", "count")
"""These are 0 where an id has no such reading. Any other aggregate is missing there."""


@frozen()
class Readings:
    table: Table
    names: Coded
    value: Column
    parts: Sequence[Part]


def readings_of(table: Table, names: Coded, value: Column) -> Readings:
    categories = [value] if holds_categories(table, value) else []
    return Readings(table, names, value, parts_of(table, Features([value], categories)))


def pivoted(readings: Readings, rows: Places, places: Places, ways: Sequence[str]) -> Block:
    """The names that occur in some rows, as columns. `places` numbers each row's id from 0."""
    table = readings.table
    names, ranks = _sorted_names(readings.names, rows)
    cells, block = summed_up(readings.parts, rows, places * len(names) + ranks, ways)
    height = int(places.max()) + 1
    if height * len(names) * len(block.names) > MAX_PIVOT_CELLS:
        raise BadInputError(
            f"{table.name}: {height:,} ids by {len(names):,} names are too many to pivot; "
            "save them as a sparse matrix, or check the order in --pivot NAME=VALUE"
        )
    endings = [name.removeprefix(readings.value.key) for name in block.names]  # "_max" or "=red"
    if "count" in ways:
        endings[-1] = "_count" if len(endings) > 1 else ""
    absent = [
        0 if source == MEASURED and (ending[1:] or ways[0]) in TOTALS else np.nan
        for ending, source in zip(endings, block.sources, strict=True)
    ]
    values = np.tile(np.array(absent, float), (height * len(names), 1))
    values[cells] = block.values
    new_columns = range(len(table.columns), len(table.columns) + len(names))
    sources = [
        MEASURED if source == MEASURED else at for at in new_columns for source in block.sources
    ]
    wide = Block(
        values.reshape(height, -1), [name + end for name in names for end in endings], sources
    )
    # A name gets indicators only for the categories that were given for it.
    return wide.where((np.array(sources) == MEASURED) | (wide.values > 0).any(axis=0))


def _sorted_names(names: Coded, rows: Places) -> tuple[list[str], Places]:
    """The distinct names in natural order, and each row's place among them."""
    codes, places = np.unique(names.codes[rows], return_inverse=True)
    found = [names.levels[code] for code in codes]
    order = sorted(range(len(found)), key=lambda at: (natural(found[at]), found[at]))
    return [found[at] for at in order], np.argsort(order)[places]
