"""Split a text table into cells."""

import codecs
import csv
import io
import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from itertools import islice

from mvstream.errors import BadInputError
from mvstream.views.tables.cells import is_number
from mvstream.views.tables.grid import (
    MOST_HEAD_ROWS,
    Cells,
    Grid,
    ListedCells,
    Row,
    fits,
    head_rows,
)

DELIMITERS = "\t;|,"
"""On a tie the first wins, because commas also turn up inside numbers and names."""
ENCODINGS = ("windows-1252", "latin-1")
"""For other text than UTF-8, with no byte-order mark. Latin-1 fills the gaps in Windows-1252."""
SMALL_BYTES = 2**20
"""Python parses a file of up to this size in about the time that importing Arrow takes."""
SAMPLE_CHARACTERS, FEWEST_SAMPLE_LINES = 2**18, 6
"""The delimiter and the width are judged from this much, so that long lines cost little."""
LONGEST_CELL = 2**24
_SPACED_CELL = re.compile(r'"[^"]*"|\S+')


def text_grid(name: str, content: bytes, delimiter: str | None, head_only: bool) -> Grid:
    """With `head_only`, the table is read as if it ended after its first rows."""
    data, notes = _utf8(name, content)
    if b"\0" in data:
        raise BadInputError(
            f"{name}: has zero bytes in it, so is not text, nor a format that is known; "
            "save a table as UTF-8 CSV"
        )
    csv.field_size_limit(max(csv.field_size_limit(), LONGEST_CELL))
    delimiter = delimiter or _find_delimiter(_sample(data))
    if delimiter == " ":
        data, delimiter = "\n".join(map(_tabbed, _lines(data))).encode(), "\t"
    width, _ = _usual_width(_sample(data), delimiter)

    head, ends, full = [], [0], 0
    for row, end in _rows(name, data, delimiter, 0):
        head.append(list(map(str.strip, row)))
        ends.append(end)
        full += len(row) >= width
        if full == head_rows(width):
            break
    data = data[: ends[-1]] if head_only else data

    def body(start: int, numeric: Collection[int], decimal: str | None) -> Cells:
        if len(data) > SMALL_BYTES:
            from mvstream.views.tables.large_text import Body, large_cells

            if cells := large_cells(Body(data, ends[start], delimiter, width, decimal), numeric):
                return cells
        return ListedCells(list(_full_rows(name, data, delimiter, ends[start], width)))

    return Grid(name, width, head, body, delimiter=delimiter, notes=notes)


def _utf8(name: str, content: bytes) -> tuple[bytes, tuple[str, ...]]:
    """The text in UTF-8 without a byte-order mark, and a note if its encoding was assumed."""
    with suppress(UnicodeDecodeError):
        if content.isascii() or content.decode():  # this spares an import of 0.1 s
            return content.removeprefix(codecs.BOM_UTF8), ()
    from bs4.dammit import UnicodeDammit

    decoded = UnicodeDammit(content, user_encodings=ENCODINGS)
    note = "it is not UTF-8, so it is read as Windows-1252; if names look wrong, save it as UTF-8"
    return (decoded.unicode_markup or "").encode(), (note,) * (
        decoded.original_encoding in ENCODINGS
    )


def _lines(data: bytes, offset: int = 0) -> Iterator[str]:
    stream = io.BytesIO(data)
    stream.seek(offset)
    return io.TextIOWrapper(stream, "utf-8", newline="")


def _sample(data: bytes) -> list[str]:
    lines, size = [], 0
    for line in islice(filter(str.strip, _lines(data)), MOST_HEAD_ROWS):
        lines.append(line)
        size += len(line)
        if size > SAMPLE_CHARACTERS and len(lines) >= FEWEST_SAMPLE_LINES:
            break
    return lines


def _find_delimiter(lines: list[str]) -> str:
    """The one that gives the most lines the same number of cells. " " stands for any spaces."""
    present = [mark for mark in DELIMITERS if any(mark in line for line in lines)]
    counts = {mark: _usual_width(lines, mark)[1] for mark in present}
    if any(counts.values()):
        return max(counts, key=counts.__getitem__)
    spaced = any(len(cells) > 1 and any(map(is_number, cells)) for cells in map(str.split, lines))
    return " " if spaced else "\t"


def _usual_width(lines: list[str], delimiter: str) -> tuple[int, int]:
    """The table's number of columns and the count of lines that have it; (1, 0) for one column."""
    widths = [len(row) for row in csv.reader(lines, delimiter=delimiter, skipinitialspace=True)]
    counts = Counter(width for width in widths if width > 1)
    if counts:
        width = max(counts, key=lambda width: counts[width] * width)  # the one with most cells
        if 2 * counts[width] >= len(widths) - widths.index(width):  # titles above do not count
            return width, counts[width]
    return 1, 0


def _tabbed(line: str) -> str:
    """A line with tabs for its runs of spaces. `numpy.savetxt` puts # before the header."""
    line = line.lstrip("# ")
    return "\t".join(_SPACED_CELL.findall(line) if '"' in line else line.split())


def _rows(name: str, data: bytes, delimiter: str, offset: int) -> Iterator[tuple[Row, int]]:
    """Each row from a byte offset on, with the offset at which it ends."""
    start = offset

    def counted(lines: Iterable[str]) -> Iterator[str]:
        nonlocal offset
        for line in lines:
            offset += len(line.encode())
            yield line

    lines = counted(_lines(data, offset))
    try:
        for row in csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True):
            yield row, offset
            start = offset
    except csv.Error:
        raise BadInputError(
            f"{name}: line {_line_number(data, start + 1)} has a quote that is not closed at the "
            'end of its cell; close it, and write a quote inside a cell as ""'
        ) from None


def _full_rows(name: str, data: bytes, delimiter: str, offset: int, width: int) -> Iterator[Row]:
    """The rows, without blank lines or spare delimiters at the end. Others must fit the width."""
    for row, end in _rows(name, data, delimiter, offset):
        if fits(row, width):
            yield row[:width]
        elif "".join(row).strip():
            raise BadInputError(
                f"{name}: line {_line_number(data, end)} has {len(row)} fields, not {width}; give "
                "every row the same number of fields, and remove any text below the table"
            )


def _line_number(data: bytes, end: int) -> int:
    return len(data[:end].splitlines())
