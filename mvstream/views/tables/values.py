"""Turn a table's feature columns into a matrix. Each category becomes a column of 0 and 1."""

import unicodedata
from collections.abc import Sequence
from itertools import groupby
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mvstream.errors import BadInputError
from mvstream.frozen import frozen
from mvstream.views.names import natural
from mvstream.views.tables.cells import MISSING, is_number, number, symbol_of
from mvstream.views.tables.column import Column
from mvstream.views.tables.grid import Coded, Places
from mvstream.views.tables.roles import Features
from mvstream.views.tables.table import Table

MEASURED = -1
"""In `Block.sources`, marks a column that is not an indicator."""
ABSENT = -1


@frozen()
class Block:
    """Some columns of a view."""

    values: NDArray[Any]
    names: list[str]
    sources: list[int]
    """For each column, the place in the table of the categories that it indicates, or MEASURED."""

    def where(self, wanted: NDArray[np.bool_]) -> "Block":
        places = np.flatnonzero(wanted)
        names, sources = [self.names[at] for at in places], [self.sources[at] for at in places]
        return Block(self.values[:, places], names, sources)


@frozen()
class Categories:
    source: int
    codes: Places
    """For each row, the place of its category in `names`, or ABSENT."""
    names: list[str]


Part = Block | Categories


def joined(blocks: Sequence[Block]) -> Block:
    if len(blocks) == 1:
        return blocks[0]
    return Block(
        np.hstack([block.values for block in blocks]),
        [name for block in blocks for name in block.names],
        [source for block in blocks for source in block.sources],
    )


def parts_of(table: Table, features: Features) -> list[Part]:
    """The features in the table's order, with runs of numbers converted together."""
    parts: list[Part] = []
    for categorical, run in groupby(features.columns, features.categories.__contains__):
        if categorical:
            parts += [_categories(column, table.texts(column)) for column in run]
        else:
            parts.append(_numbers(table, list(run)))
    return parts


def block_of(parts: Sequence[Part], rows: Places | slice) -> Block:
    """Some rows of the features. Only the categories that occur in those rows get a column."""
    return joined(
        [
            Block(part.values[rows], part.names, part.sources)
            if isinstance(part, Block)
            else _indicators(part, rows)
            for part in parts
        ]
    )


def _categories(column: Column, texts: Coded) -> Categories:
    """'North', 'north ' and 'NORTH.' are one category, which takes its commonest spelling."""
    tidy = [
        " ".join(unicodedata.normalize("NFKC", level).split()).rstrip(".") for level in texts.levels
    ]
    folded = [text.casefold() for text in tidy]
    keys = folded if len(set(folded) - MISSING) > 1 else tidy  # AA, Aa and aa differ only in case
    counts = np.bincount(texts.codes)
    spellings = {
        keys[code]: texts.levels[code]
        for code in np.argsort(counts, kind="stable")
        if _is_category(texts.levels[code], texts.levels)
    }
    places = {key: at for at, key in enumerate(sorted(spellings, key=lambda k: (natural(k), k)))}
    codes = np.array([places.get(key, ABSENT) for key in keys])[texts.codes]
    return Categories(column.at, codes, [f"{column.key}={spellings[key]}" for key in places])


def _indicators(part: Categories, rows: Places | slice) -> Block:
    codes = part.codes[rows]
    found = np.unique(codes[codes != ABSENT])
    values = np.where(codes[:, None] == ABSENT, np.float32(np.nan), codes[:, None] == found)
    return Block(values, [part.names[code] for code in found], [part.source] * len(found))


def _is_category(level: str, levels: list[str]) -> bool:
    """'None' is an answer, and 'NA' among codes such as 'EU' is a place."""
    if level == "NA":
        return len(levels) > 1 and all(
            len(code) == 2 and code.isupper() for code in filter(None, levels)
        )
    return level.lower() == "none" or level.lower() not in MISSING


def _numbers(table: Table, columns: list[Column]) -> Block:
    names = []
    for column in columns:
        if column.length is None:
            raise BadInputError(
                f"{table.name}: the lists in column {column} differ in length; "
                "make them equal, or name it with --drop-columns"
            )
        names += [f"{column.key}[{at}]" for at in range(column.length)] or [column.key]
    values = table.cells.numbers([column.at for column in columns], table.decimal)
    if values is None:
        values = np.hstack([_column_numbers(table, column) for column in columns])
    return Block(values, names, [MEASURED] * len(names))


def _column_numbers(table: Table, column: Column) -> NDArray[Any]:
    """One column as a matrix, with NaN where a value is missing."""
    if (plain := table.cells.numbers([column.at], table.decimal)) is not None:
        return plain
    texts = table.cells.texts(column.at)
    values = [number(level, table.decimal) for level in texts.levels]
    if None in values:
        cell = texts.levels[values.index(None)]
        remedy = (
            "name the decimal mark with --decimal" if is_number(cell) else "leave the cell empty"
        )
        raise BadInputError(
            f"{table.name}: '{cell[:60]}' in data row {texts.first_row(cell)}, column {column}, "
            f"is not a plain number; mend it, or {remedy}"
        )
    if len(symbols := set(map(symbol_of, texts.levels)) - {""}) > 1:
        raise BadInputError(
            f"{table.name}: column {column} mixes {' and '.join(sorted(symbols))}; use one unit"
        )
    return np.array(values, float)[texts.codes, None]
