"""Find a table's column names and its first row of data, below any title."""

import re
from itertools import islice, pairwise

from mvstream.errors import BadInputError
from mvstream.views.names import IDS, plain
from mvstream.views.options import ReadOptions
from mvstream.views.tables.cells import integers, is_number, is_numeric, is_word, symbol_of
from mvstream.views.tables.grid import Grid, Row, fits

JUDGED_COLUMNS = 1000
"""So many columns of numbers are enough to tell a row of names from a row of data."""


def find_header(grid: Grid, options: ReadOptions) -> tuple[Row | None, int]:
    """The column names, if there are any, and the first data row's place in the head."""
    if grid.names is not None:
        return grid.names, 0
    full = [at for at, row in enumerate(grid.head) if any(row) and fits(row, grid.width)]
    if not full:
        raise BadInputError(f"{grid.name}: has no rows; check the program that writes it")
    rows = [grid.head[at][: grid.width] for at in full]
    lower = zip(*rows[len(rows) // 2 :], strict=True)
    found = (at for at, cells in enumerate(lower) if is_numeric(cells))
    numeric = list(islice(found, JUDGED_COLUMNS))

    start = next((at for at, row in enumerate(rows) if _is_data(row, rows[-1], numeric)), 0)
    odd = [row for row in grid.head[: full[start]] if any(row) and not fits(row, grid.width)]
    _check_even(grid, rows, odd)
    if names := _names_among(rows[:start]):
        # Below them, a row with any number is data, whose words are mistakes and not units.
        below = range(rows.index(names) + 1, start)
        data = (at for at in below if any(is_number(rows[at][column]) for column in numeric))
        start = next(data, start)
    elif options.header is not False:
        if odd and _count(odd[-1]) > 1 and numeric and not options.header:
            names = _short_header(grid, odd[-1], rows)
        elif options.header or _names_look_like_data(grid, rows[start:], numeric):
            names, start = rows[start], start + 1
        elif odd and options.delimiter is None and _may_be_decimals(grid, rows):
            raise BadInputError(
                f"{grid.name}: its commas may part two columns or mark decimals in one; "
                "give --delimiter , for two columns, or --delimiter ';' for one"
            )
    if start == len(rows):
        raise BadInputError(f"{grid.name}: has column names but no rows; let its writer finish")
    return names and [name.lstrip("# ") for name in names], full[start]


def _check_even(grid: Grid, rows: list[Row], odd: list[Row]) -> None:
    """Refuse rows of unequal length. `odd` are those above the data, which may be titles."""
    for row in odd:
        if is_numeric(row) and not _counts_up(row):
            raise _ragged(grid, row)
    if grid.width == 1 and grid.delimiter:  # no delimiter gave most rows the same length
        for row in rows[len(rows) // 2 :]:
            if is_word(row[0]) and re.search("[,;|]", row[0]):
                raise _ragged(grid, row)


def _may_be_decimals(grid: Grid, rows: list[Row]) -> bool:
    return grid.delimiter == "," and all(re.fullmatch(r"-?\d+,\d+", ",".join(row)) for row in rows)


def _names_among(preamble: list[Row]) -> Row | None:
    """The fullest line above the data: a title has fewer cells, and units come after names."""
    full = [row for row in preamble if 2 * _count(row) > len(row) or (row[-1] and len(row) == 2)]
    if full and len(full[0]) == 1:
        return full[-1]
    return max(full, key=lambda row: _count(row[1:]), default=None)


def _count(row: Row) -> int:
    return sum(map(bool, row))


def _is_data(row: Row, last: Row, numeric: list[int]) -> bool:
    """A title or a header has words, or nothing at all, where the numbers are.

    A name such as 25% counts as a word, unless the last row's number has that symbol too.
    """
    if not numeric:
        return 2 * _count(row) > len(row)
    pairs = [(row[at], last[at]) for at in numeric if row[at] not in ("", "-")]
    words = sum(
        is_word(cell) or bool(symbol_of(cell) and is_number(below) and not symbol_of(below))
        for cell, below in pairs
    )
    return 2 * words < len(pairs)


def _names_look_like_data(grid: Grid, rows: list[Row], numeric: list[int]) -> bool:
    """Whether a first row with no words over the numbers is a header all the same."""
    first, *rest = rows
    if not rest:
        return any(map(is_word, first))
    if not numeric:
        return not any(cell == row[at] for row in rest for at, cell in enumerate(first))
    if IDS.fullmatch(plain(first[0])):
        return True
    over = [first[at] for at in numeric if at or is_number(first[0])]
    if not first[0] and all(row[0] for row in rest) and _counts_up(over):
        return True
    steps = {b - a for a, b in pairwise(integers(over))}
    below = (row[at] for row in rest for at in numeric)
    if len(over) > 1 and _counts_up(over) and not integers(below):
        return True
    if len(over) > 2 and len(steps) == 1 and steps != {0}:
        raise BadInputError(
            f"{grid.name}: its first row, {', '.join(over[:3])}, …, may be column names or data; "
            "say which with --header or --no-header"
        )
    return False


def _counts_up(cells: Row) -> bool:
    """The names that pandas gives to columns that have none."""
    return cells == list(map(str, range(len(cells))))


def _short_header(grid: Grid, names: Row, rows: list[Row]) -> Row:
    """R names no column of row names, and some programs end each data row with a delimiter."""
    if len(names) != len(rows[0]) - 1:
        raise _ragged(grid, names)
    return ["", *names] if any(row[-1] for row in rows) else [*names, ""]


def _ragged(grid: Grid, row: Row) -> BadInputError:
    return BadInputError(
        f"{grid.name}: its rows differ in their number of fields, as at '{' '.join(row)[:60]}'; "
        "give every row the same number, or name the delimiter with --delimiter"
    )
