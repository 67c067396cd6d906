"""Find a table's column names and its first row of data, below any title."""

import re
from itertools import islice, pairwise

from mvstream.errors import BadInputError
from mvstream.views.names import IDS, plain
from mvstream.views.options import ReadOptions
from mvstream.views.tables.cells import integers, is_number, is_numeric, is_word
from mvstream.views.tables.grid import Grid, Row, fits

JUDGED_COLUMNS = 1000
"""So many columns of numbers are enough to tell a row of names from a row of data."""


def find_header(grid: Grid, options: ReadOptions) -> tuple[Row | None, int]:
    """The column names, if there are any, and the first data row's place in the head."""
    if grid.names is not None:
        return grid.names, 0
    filled = [at for at, row in enumerate(grid.head) if any(row)]
    full = [at for at in filled if fits(grid.head[at], grid.width)]
    if not full:
        raise BadInputError(f"{grid.name}: has no rows; check the program that writes it")
    rows = [grid.head[at][: grid.width] for at in full]
    lower = list(zip(*rows[len(rows) // 2 :], strict=True))
    if (
        grid.width == 1
        and grid.delimiter
        and any(is_word(c) and re.search("[,;|]", c) for c in lower[0])
    ):
        raise _ragged(grid, rows[-1])
    numeric = list(
        islice((at for at, cells in enumerate(lower) if is_numeric(cells)), JUDGED_COLUMNS)
    )

    start = next((at for at, row in enumerate(rows) if _is_data(row, numeric)), 0)
    odd = [grid.head[at] for at in filled if at < full[start] and at not in full]
    if numbers := [row for row in odd if is_numeric(row) and not counts_up(row)]:
        raise _ragged(grid, numbers[0])
    names = _names_among(rows[:start])
    if names:  # below them, a row with any number is data, whose words are mistakes and not units
        below = range(rows.index(names) + 1, start)
        start = next((at for at in below if any(is_number(rows[at][c]) for c in numeric)), start)
    if names is None and options.header is not False:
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


def _is_data(row: Row, numeric: list[int]) -> bool:
    """A title or a header has words, or nothing at all, where the numbers are."""
    if not numeric:
        return 2 * _count(row) > len(row)
    cells = [row[at] for at in numeric if row[at] not in ("", "-")]
    return 2 * sum(map(is_word, cells)) < len(cells)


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
    if not first[0] and all(row[0] for row in rest) and counts_up(over):
        return True
    steps = {b - a for a, b in pairwise(integers(over))}
    below = (row[at] for row in rest for at in numeric)
    if len(over) > 1 and counts_up(over) and not integers(below):
        return True
    if len(over) > 2 and len(steps) == 1 and steps != {0}:
        raise BadInputError(
            f"{grid.name}: its first row, {', '.join(over[:3])}, …, may be column names or data; "
            "say which with --header or --no-header"
        )
    return False


def counts_up(cells: Row) -> bool:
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
