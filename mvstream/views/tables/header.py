"""Find a text table's column names and its first row of data, below any title."""

import re
from itertools import pairwise

from mvstream.errors import BadInputError
from mvstream.views.names import IDS, plain
from mvstream.views.tables.cells import integers, is_number, is_numeric, is_word
from mvstream.views.tables.grid import Grid, Row


def find_header(grid: Grid, wanted: bool | None) -> tuple[Row | None, int]:
    """The names, if there are any, and the first data row. `wanted` is --header or --no-header."""
    if grid.names:
        return grid.names, 0
    filled = [at for at, row in enumerate(grid.head) if any(row)]
    if not filled:
        raise BadInputError(f"{grid.name}: has no rows; check the program that writes it")
    rows = [grid.head[at] for at in filled]
    lower = list(zip(*rows[len(rows) // 2 :], strict=True))
    numeric = [at for at, cells in enumerate(lower) if is_numeric(cells)]
    _check_delimiter(grid, rows, lower)

    start = next((at for at, row in enumerate(rows) if _is_data(row, numeric)), 0)
    names = _names_among(rows[:start])
    if names is None and wanted is not False:
        if grid.above and _count(grid.above[-1]) > 1 and not wanted:
            names = _short_header(grid, grid.above[-1], rows)
        elif wanted or _names_look_like_data(grid, rows[start:], numeric):
            names, start = rows[start], start + 1
    for line in grid.above:
        if is_numeric(line) and not _counts_up(line):
            raise _ragged(grid, [line, rows[0]])
    if start == len(rows):
        raise BadInputError(f"{grid.name}: has column names but no rows; let its writer finish")
    return names and [name.lstrip("# ") for name in names], filled[start]


def _check_delimiter(grid: Grid, rows: list[Row], columns: list[tuple[str, ...]]) -> None:
    """Refuse cells that still hold a delimiter, which shows that the wrong one was found."""
    if len(columns) == 1 and any(is_word(c) and re.search("[,;|\t]", c) for c in columns[0]):
        raise _ragged(grid, rows)
    if any(all(re.fullmatch(r"\d+[;\t]-?\d+", cell) for cell in cells) for cells in columns):
        raise BadInputError(
            f"{grid.name}: its commas may part columns or mark decimals; "
            "save numbers with a decimal point, or give it a header as its first line"
        )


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
    if not first[0] and all(row[0] for row in rest) and _counts_up(over):
        return True
    steps = {b - a for a, b in pairwise(integers(over))}
    if (
        _counts_up(over)
        and len(over) > 1
        and not integers(row[at] for row in rest for at in numeric)
    ):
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
        raise _ragged(grid, [names, rows[0]])
    return ["", *names] if any(row[-1] for row in rows) else [*names, ""]


def _ragged(grid: Grid, rows: list[Row]) -> BadInputError:
    lines = [" ".join(row) for row in rows]
    marks = [
        len(row) + sum(map(line.count, ",;|\t")) for row, line in zip(rows, lines, strict=True)
    ]
    odd = min(range(len(rows)), key=lambda at: marks.count(marks[at]))
    return BadInputError(
        f"{grid.name}: its rows differ in their number of fields, as at '{lines[odd][:60]}'; "
        "give every row the same number, and remove any text below the table"
    )
