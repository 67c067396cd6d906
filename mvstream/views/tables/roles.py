"""Which column names the rows, and which are features. No other is clustered on unnoticed."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from itertools import pairwise
from typing import Literal

from mvstream.errors import BadInputError
from mvstream.views.names import IDS, TIME, is_truth_name, plain
from mvstream.views.options import ReadOptions
from mvstream.views.tables.cells import integers, is_number, is_numeric, is_word

_ID_ENDING = re.compile(r".*([\W_](?i:id)|[a-z](Id|ID))")
_TIME_PART = re.compile(r"(?i)(.*[\W_])?(timestamp|datetime|date)([\W_].*)?|.*_at")
_DRESSED = re.compile(r"\W*\d+([.,\s]\d+)+\D*|\W*\d+(\s\D+|\W*)|[<>]\D*\d.*")
"""A number with a unit, a sign or a grouping that is not read."""
_DATE = re.compile(r"\d{4}-\d\d-\d\d.*|\d\d?[/.]\d\d?[/.]\d{4}.*|\d\d?:\d\d.*")


@dataclass(frozen=True)
class Column:
    at: int
    name: str | None
    """None if the table has no header."""
    cells: Sequence[str]
    """Its first values."""

    def __str__(self) -> str:
        return f"'{self.name}'" if self.name else str(self.at + 1)

    @property
    def is_text(self) -> bool:
        return any(map(is_word, self.cells)) and not is_numeric(self.cells)

    @property
    def is_prose(self) -> bool:
        """Text that cannot be measurements in disguise."""
        return self.is_text and not any(map(_DRESSED.fullmatch, filter(is_word, self.cells)))

    @property
    def is_varied(self) -> bool:
        """Distinct enough to be meant as ids, so that a repeat or a blank is a mistake."""
        return 4 * len(set(self.cells)) > 3 * len(self.cells)

    @property
    def is_distinct(self) -> bool:
        return len(set(self.cells)) == len(self.cells) and all(self.cells)


def id_column(table: str, columns: Sequence[Column], options: ReadOptions) -> Column | None:
    """The one asked for; else the first distinct one named as ids are; else leading text."""
    if options.id_column == "none":
        return None
    if options.id_column is not None:
        return _select(table, columns, [options.id_column], required="all")[0]
    spoken_for = _select(table, columns, (*options.drop_columns, *options.keep_columns))
    free = [column for column in columns if column not in spoken_for]
    named = [column for column in free if _kind(column) == "id"]
    text = [c for c in free if c.is_prose and c.is_varied and (c.name or not c.at)]
    text = [column for column in text if not _kind(column) and len(columns) > 1]
    # A counter is only the order of export, so any other name for the rows is better.
    counters = [c for c in named if re.match("$|index|unnamed|row$|rown[ou]", plain(c.name or ""))]
    proper = [column for column in named if column not in counters]
    ranked = [*(c for c in proper if c.is_distinct), *text[:1], *proper, *counters]
    return ranked[0] if ranked else None


def feature_columns(
    table: str, columns: Sequence[Column], ids: Column | None, options: ReadOptions
) -> tuple[list[Column], list[str]]:
    """The columns to cluster on, and notes on the choice."""
    dropped = _select(table, columns, options.drop_columns, required="names")
    kept = _select(table, columns, options.keep_columns)
    features, notes = [], []
    for column in columns:
        if column is ids or column in dropped or not (column.name or any(column.cells)):
            continue
        if column in kept:
            features.append(column)
        elif kind := _kind(column):
            notes.append(f"column {column} is left out as {kind}s; --keep-columns would use it")
        elif column.is_prose and column.name and not any(map(is_number, column.cells)):
            notes.append(f"column {column} is left out as text; --drop-columns silences this")
        elif column.is_text:
            raise BadInputError(
                f"{table}: column {column} holds text, such as "
                f"'{next(filter(is_word, column.cells))[:40]}'; make it plain numbers, or name it "
                "with --id-column or --drop-columns"
            )
        elif _counts_rows(column):
            raise BadInputError(
                f"{table}: column {column} looks like ids or times, not measurements; "
                "name it with --id-column, --drop-columns or --keep-columns"
            )
        else:
            features.append(column)
    if not features:
        raise BadInputError(f"{table}: has no column of measurements; see `mvstream inspect`")
    *others, last = features
    if others and last.name is None and _is_coded(last) and not any(map(_is_coded, others)):
        notes.append(f"column {last} is clustered on; if it holds classes, use --drop-columns")
    return features, notes


def _kind(column: Column) -> str | None:
    """What a column is, other than a feature, by its name or the form of its values."""
    name = column.name or ""
    word = plain(name)
    if IDS.fullmatch(word) or _ID_ENDING.fullmatch(name) or (column.name == "" and not column.at):
        return "id"
    if is_truth_name(name) or (word == "y" and column.at > 1 and _is_coded(column)):
        return "label"
    if word == "t":  # as often a temperature
        values = [float(c) for c in column.cells if re.fullmatch(r"\d+\.?\d*", c)]
        return "time" if len(values) == len(column.cells) and values == sorted(values) else None
    dated = any(column.cells) and all(_DATE.fullmatch(cell) for cell in column.cells if cell)
    return "time" if TIME.fullmatch(word) or _TIME_PART.fullmatch(name) or dated else None


def _is_coded(column: Column) -> bool:
    """A few whole numbers or words, over and over."""
    whole = bool(integers(column.cells)) or not any(map(is_number, column.cells))
    return whole and 1 < len(set(column.cells)) <= len(column.cells) // 5


def _counts_rows(column: Column) -> bool:
    """Distinct whole numbers that rise, or that fill their range, as measurements seldom do."""
    if len(column.cells) < 10 or not column.is_distinct or not (values := integers(column.cells)):
        return False
    steps = {b - a for a, b in pairwise(values)}
    rising = min(steps) > 0 and (len(steps) == 1 or not column.at or values[0] > 10**9)
    # Among r draws from a range of under r²/25 values, one would almost surely repeat.
    return rising or max(values) - min(values) < max(len(values), len(values) ** 2 / 25)


def _select(
    table: str,
    columns: Sequence[Column],
    patterns: Sequence[str],
    required: Literal["all", "names", "none"] = "none",
) -> list[Column]:
    """The columns that names, globs or numbers from 1 stand for."""
    names = {column.name for column in columns}
    chosen: list[Column] = []
    for pattern in (p for text in patterns for p in ([text] if text in names else text.split(","))):
        pattern = pattern.strip()
        found = [c for c in columns if c.name == pattern] or [
            c
            for c in columns
            if pattern == str(c.at + 1) or fnmatchcase((c.name or "").lower(), pattern.lower())
        ]
        if not found and (required == "all" or (required == "names" and "*" not in pattern)):
            listing = ", ".join(map(str, columns[:12]))
            raise BadInputError(f"{table}: has no column '{pattern}'; its columns begin {listing}")
        chosen += found
    return chosen
