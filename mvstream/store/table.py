"""Write ids and numeric columns as CSV, a block of rows at a time and with no loop over rows.

Each field is laid out in a fixed number of bytes, padded with NUL, and the padding is then dropped.
"""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from mvstream.numerics.blocks import parallel
from mvstream.numerics.tall import Tall
from mvstream.view import Ids

Cells: TypeAlias = NDArray[np.uint8]
"""(rows, width) characters."""

BLOCK_ROWS = 32_768
BLOCKS_AT_ONCE = 32
"""The threads share so many blocks, which are handed on before the next are begun."""
_FORMULA_STARTS = list(b"=+-@\t\r'")
_NEED_QUOTES = list(b',";\t\r\n')  # some spreadsheets split at ; and tab as well


def csv_blocks(ids: Ids, columns: Mapping[str, Tall], decimals: int = 4) -> Iterator[bytes]:
    """The header, then whole lines of UTF-8: the column `id`, then `columns`.

    Those hold integers, booleans as 0 and 1, or floats. NaN is an empty field.
    """
    yield csv_header(("id", *columns))
    yield from csv_lines([ids, *columns.values()], decimals)


def csv_header(names: Sequence[str]) -> bytes:
    """The line that names the columns."""
    return _lines([_text(np.array([name.encode(errors="backslashreplace")])) for name in names])


def csv_lines(columns: Sequence[Tall], decimals: int = 4) -> Iterator[bytes]:
    """Blocks of whole lines. A column may also hold texts, as bytes."""

    def block(start: int) -> bytes:
        return _lines([_field(values[start : start + BLOCK_ROWS], decimals) for values in columns])

    starts = range(0, len(columns[0]), BLOCK_ROWS)
    for first in range(0, len(starts), BLOCKS_AT_ONCE):
        yield from parallel(block, starts[first : first + BLOCKS_AT_ONCE])


def _lines(fields: list[list[Cells]]) -> bytes:
    rows = len(fields[0][0])
    comma, newline = (np.full((rows, 1), ord(mark), np.uint8) for mark in ",\n")
    parts = [part for field in fields for part in (*field, comma)]
    return np.hstack([*parts[:-1], newline]).tobytes().translate(None, b"\0")


def _field(values: NDArray[Any], decimals: int) -> list[Cells]:
    if values.dtype.kind == "S":
        return _text(values)
    if values.dtype.kind != "f":
        magnitude = np.abs(values.astype(np.int64)).view(np.uint64)
        return [_mark(values < 0, "-"), _digits(magnitude, 1)]
    if not float(np.abs(values).max()) < 10.0 ** (15 - decimals):
        texts = np.strings.mod(f"%.{decimals}f", values).astype("S")
        return [_cells(np.where(np.isnan(values), b"", texts))]
    scaled = np.rint(values.astype(np.float64) * 10**decimals)
    digits = _digits(np.abs(scaled).astype(np.uint64), decimals + 1)
    point = np.full((len(values), 1), ord("."), np.uint8)
    return [_mark(scaled < 0, "-"), digits[:, :-decimals], point, digits[:, -decimals:]]


def _digits(values: NDArray[np.uint64], least: int) -> Cells:
    """Decimal digits, with leading zeros only to make up `least` of them."""
    largest = int(values.max())
    rest = values.astype(np.min_scalar_type(largest))
    digits = np.empty((max(len(str(largest)), least), len(values)), np.uint8)
    for place, row in enumerate(digits[::-1]):
        tens = rest // 10
        row[:] = rest - tens * 10 + ord("0")
        if place >= least:
            row *= rest > 0
        rest = tens
    return digits.T


def _text(texts: NDArray[np.bytes_]) -> list[Cells]:
    """Quoted where CSV needs it, with an apostrophe before what a spreadsheet would run."""
    cells = _cells(texts)
    formula = _mark(np.isin(cells[:, 0], _FORMULA_STARTS), "'")
    raw = cells.tobytes()
    if not any(mark in raw for mark in _NEED_QUOTES):
        return [formula, cells]
    quote = _mark(np.isin(cells, _NEED_QUOTES).sum(axis=1) > 0, '"')
    doubled = np.stack([cells, cells * (cells == ord('"'))], axis=2).reshape(len(cells), -1)
    return [quote, formula, doubled, quote]


def _cells(texts: NDArray[np.bytes_]) -> Cells:
    return np.ascontiguousarray(texts).view(np.uint8).reshape(len(texts), -1)


def _mark(where: NDArray[Any], character: str) -> Cells:
    """One character in the chosen rows; no column at all if there are none."""
    return (where * np.uint8(ord(character)))[:, None][:, : int(where.any())]
