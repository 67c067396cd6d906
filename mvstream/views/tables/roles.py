"""Which column names the rows, and which are features. No other is clustered on unnoticed."""

import shlex
from collections.abc import Collection, Sequence

from mvstream.errors import BadInputError
from mvstream.frozen import frozen
from mvstream.views.options import ReadOptions
from mvstream.views.tables.cells import integers, is_number, is_word
from mvstream.views.tables.column import Column
from mvstream.views.tables.table import Table
from mvstream.views.tables.times import is_date

MOST_CATEGORIES = 64
"""Each category costs a dense column. This is enough for the states of a country."""
MOST_KEPT_CATEGORIES = 1000
"""The same for a column that --keep-columns names."""
ROWS_PER_CATEGORY = 3
"""Values that recur less often than this, on average, are names rather than categories."""
MOST_BANDS = 12
"""So few values such as '18-24' or '36 months' lose nothing as categories; more are amounts."""
NAMED_IN_NOTE = 5


@frozen()
class Features:
    columns: list[Column]
    categories: Collection[Column]
    """Those of `columns` that hold categories."""
    notes: tuple[str, ...] = ()


def id_column(table: Table, options: ReadOptions) -> Column | None:
    """The one asked for; else a frame's index, one named as ids are, or leading text."""
    if options.id_column is not None:
        return None if options.id_column == "none" else table.one(options.id_column)
    free = _free(table, options)
    named = sorted((c for c in free if c.kind == "ids"), key=lambda column: not column.is_index)
    proper = [column for column in named if not column.is_counter]
    text = [c for c in free if c.is_prose and c.is_varied and (c.name or not c.at) and not c.kind]
    ranked = [
        *(column for column in proper if column.is_distinct),
        *text[: len(table.columns) > 1],
        *proper,
        *named,
        *(column for column in free if column.is_index and column.is_distinct),
    ]
    return ranked[0] if ranked else None


def repeated_id_columns(table: Table, free: Sequence[Column]) -> list[Column]:
    """The columns that could name a log's instances: those named so, or else text.

    Whole numbers count too, if they come first.
    """
    found = [column for column in free if column.kind == "ids" and not column.is_counter]
    if not found:
        rest = [column for column in free if not column.kind]
        found = [c for c in rest if c.is_prose or (c is rest[0] and integers(c.cells))]
    return [c for c in found if len(table.texts(c).levels) < len(table.cells)] or found


def log_id_column(table: Table, options: ReadOptions, taken: Collection[Column]) -> Column:
    """The one asked for, or else the first candidate, unless that could be an amount or a site."""
    if asked := table.one(None if options.id_column == "none" else options.id_column):
        return asked
    found = repeated_id_columns(table, _free(table, options, taken))
    finest = max(found, key=lambda column: len(table.texts(column).levels), default=None)
    if finest and finest is found[0] and (finest.kind or finest.is_text) and not options.id_column:
        return finest
    example = (
        f", as in --id-column {shlex.quote(finest.as_option)}" if finest else " with --id-column"
    )
    raise BadInputError(
        f"{table.name}: it is not plain which column names the instances; name it{example}"
    )


def _free(table: Table, options: ReadOptions, taken: Collection[Column] = ()) -> list[Column]:
    spoken_for = {*taken, *table.select((*options.drop_columns, *options.keep_columns))}
    return [column for column in table.columns if column not in spoken_for]


def feature_columns(
    table: Table, options: ReadOptions, taken: Collection[Column | None]
) -> Features:
    """The columns to cluster on, of those that have no other role."""
    passed_over = {*taken, *table.select(options.drop_columns, required="names")}
    kept = set(table.select(options.keep_columns))
    columns, categories, notes = [], [], []
    for column in table.columns:
        if column in passed_over or not (column.name or any(column.cells)):
            continue
        if column in kept:
            categories += [column] * holds_categories(table, column)
            columns.append(column)
        elif column.kind or (column.is_text and is_date(next(filter(is_word, column.cells)))):
            kind = column.kind or "times"
            notes.append(f"column {column} is left out as {kind}; --keep-columns would use it")
        elif options.pivot:
            notes.append(f"column {column} is left out of the pivot; --keep-columns would use it")
        elif not column.is_text:
            _check_measurements(table, column)
            columns.append(column)
        elif column.name and not options.transpose and _looks_like_categories(table, column):
            categories.append(column)
            columns.append(column)
        elif column.name and column.is_prose and not any(map(is_number, column.cells)):
            notes.append(f"column {column} is left out as text; --drop-columns silences this")
        else:
            raise BadInputError(
                f"{table.name}: column {column} holds text, such as "
                f"'{next(filter(is_word, column.cells))[:40]}'; make it plain numbers, or name it "
                "with --id-column, --drop-columns or, if it holds categories, --keep-columns"
            )
    notes += _notes_on(columns, [column for column in categories if column not in kept])
    return Features(columns, set(categories), tuple(notes))


def holds_categories(table: Table, column: Column) -> bool:
    """Whether a column that the user asked for is categories rather than numbers."""
    if not any(map(is_word, column.cells)):
        return False
    most = MOST_KEPT_CATEGORIES if column.is_text else MOST_BANDS
    return len(table.texts(column).levels) <= most


def _looks_like_categories(table: Table, column: Column) -> bool:
    most = MOST_CATEGORIES if column.is_prose else MOST_BANDS
    return len(table.texts(column).levels) <= min(most, len(table.cells) / ROWS_PER_CATEGORY)


def _check_measurements(table: Table, column: Column) -> None:
    if column.counts_rows:
        raise BadInputError(
            f"{table.name}: column {column} looks like ids or times, not measurements; "
            "name it with --id-column, --drop-columns or --keep-columns"
        )


def _notes_on(columns: list[Column], categories: list[Column]) -> list[str]:
    """Mention the features that could be labels under another name."""
    if categories:
        names = ", ".join(map(str, categories[:NAMED_IN_NOTE]))
        more = f" and {len(categories) - NAMED_IN_NOTE} more" * (len(categories) > NAMED_IN_NOTE)
        return [
            f"the categories in {names}{more} are clustered on; "
            "--drop-columns would leave them out, and --keep-columns silences this"
        ]
    if len(columns) > 1 and columns[-1].name is None:
        *others, last = columns
        if last.is_coded and not any(column.is_coded for column in others):
            return [f"column {last} is clustered on; if it holds classes, use --drop-columns"]
    return []
