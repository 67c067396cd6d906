"""Numbers, as tables spell them."""

import re
from collections.abc import Iterable, Sequence

import numpy as np
from numpy.typing import NDArray

from mvstream.errors import BadInputError
from mvstream.views.tables.grid import Grid

MISSING = ("", "na", "n/a", "#n/a", "<na>", "nan", "null", "none", "?", "-", ".")
_NUMBER = re.compile(r"[-−+]?(\d[\d.,]*|[.,]\d+)(e[-+]?\d+)?|[-+]?inf(inity)?|true|false", re.I)
_THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2}(,\d{3})+")


def is_number(cell: str) -> bool:
    return bool(_NUMBER.fullmatch(cell))


def is_word(cell: str) -> bool:
    """Neither a number nor a way to say that one is missing."""
    return not is_number(cell) and cell.lower() not in MISSING


def is_numeric(cells: Iterable[str]) -> bool:
    """Whether a column has more numbers than words, so that its words are mistakes."""
    return sum(is_number(cell) - is_word(cell) for cell in cells) > 0


def integers(cells: Iterable[str]) -> list[int]:
    """The cells as whole numbers; empty unless all of them are."""
    texts = [cell.removesuffix(".0") for cell in cells]
    return list(map(int, texts)) if all(re.fullmatch(r"-?[0-9]{1,18}", t) for t in texts) else []


def has_decimal_commas(name: str, cells: Sequence[str]) -> bool:
    """Whether commas in numbers are decimal marks. Where they may group thousands, it refuses."""
    numbers = [cell for cell in cells if "," in cell and is_number(cell)]
    if not numbers:
        return False
    points = any("." in cell for cell in cells if is_number(cell))
    if points or all(map(_THOUSANDS.fullmatch, numbers)):
        raise BadInputError(
            f"{name}: the comma in '{numbers[0]}' may mark decimals or thousands; "
            "save numbers with a decimal point and no grouping"
        )
    return True


def numbers(
    grid: Grid, names: Sequence[str], columns: Sequence[int], rows: NDArray[np.intp]
) -> NDArray[np.float64]:
    """Some rows and columns as a matrix, with NaN where a value is missing."""
    if grid.names:
        cells, width = f"[{', '.join(f'c{at}::DOUBLE' for at in columns)}]", len(columns)
        value = "coalesce(x, 'nan')"
    else:
        sample = [grid.head[row][at] for row in rows[rows < len(grid.head)] for at in columns]
        text = "translate(x, ',.', '.!')" if has_decimal_commas(grid.name, sample) else "x"
        cells, width = "[*COLUMNS(*)]", len(names)
        value = f"""coalesce(try_cast({text} AS DOUBLE), CASE
            WHEN x IS NULL OR lower(trim(x)) IN {MISSING} THEN 'nan'::DOUBLE
            WHEN contains(x, '−') THEN try_cast(replace({text}, '−', '-') AS DOUBLE)
            WHEN lower(trim(x)) IN ('true', 'false') THEN trim(x)::BOOLEAN::DOUBLE END)"""
    lists = f"SELECT {cells} AS list FROM cells"  # apart, or unnest would carry every column along
    flat = grid.column(f"SELECT {value} FROM (SELECT unnest(list) AS x FROM ({lists}))")
    matrix = flat.reshape(-1, width)
    matrix = matrix[rows[0] : rows[-1] + 1] if rows[-1] - rows[0] < len(rows) else matrix[rows]
    matrix = matrix if width == len(columns) else matrix[:, columns]
    if np.ma.is_masked(matrix):
        row, column = np.argwhere(matrix.mask)[0]
        [cell] = grid.column(f"SELECT c{columns[column]} FROM cells LIMIT 1 OFFSET {rows[row]}")
        raise BadInputError(
            f"{grid.name}: '{cell[:60]}' in data row {row + 1}, column {names[columns[column]]}, "
            "is not a plain number; mend it, or leave the cell empty"
        )
    return np.asarray(matrix)
