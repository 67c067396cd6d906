"""The sheets of an Excel or OpenDocument workbook, as calamine reads them."""

from collections.abc import Iterator
from datetime import datetime, time
from itertools import compress
from typing import Any

from python_calamine import (
    CalamineWorkbook,
    MergedCellsNotSupported,
    SheetTypeEnum,
    SheetVisibleEnum,
)

from mvstream.views.source import Source
from mvstream.views.tables.grid import Grid, ListedCells, head_rows, spelled

LARGEST_EXACT = 2**53
"""Workbooks store every number as a float, which holds whole numbers exactly up to this."""


def sheet_grids(source: Source, decimal: str | None) -> Iterator[tuple[str, Grid, bool]]:
    """Each sheet's name, its grid, and whether it is visible. Empty sheets are left out."""
    source.file.seek(0)
    book = CalamineWorkbook.from_filelike(source.file)
    for sheet in book.sheets_metadata:
        if sheet.typ == SheetTypeEnum.WorkSheet and (values := _values(book, sheet.name)):
            grid = _grid(f"{source.name}:{sheet.name}", values, decimal)
            yield sheet.name, grid, sheet.visible == SheetVisibleEnum.Visible


def _values(book: CalamineWorkbook, name: str) -> list[list[Any]]:
    """A sheet's rows. A cell that is merged down several rows belongs to each of them."""
    try:
        sheet = book.get_sheet_by_name(name, load_merged_cells=True)
    except MergedCellsNotSupported:  # in OpenDocument
        return book.get_sheet_by_name(name, load_merged_cells=False).to_python()
    values, (top, left) = sheet.to_python(), sheet.start or (0, 0)
    for (first, column), (last, _) in sheet.merged_cell_ranges:
        if first >= top and 0 <= column - left < sheet.width:
            for row in values[first - top + 1 : last - top + 1]:
                row[column - left] = values[first - top][column - left]
    return values


def _grid(name: str, values: list[list[Any]], decimal: str | None) -> Grid:
    """`decimal` is the mark of any numbers that were typed in as text."""
    rows = [[_text(value, decimal or ".") for value in row] for row in values]
    fractions = any(isinstance(value, float) and value % 1 for row in values for value in row)
    width = len(rows[0])
    # A program that writes formulas stores no results, so only the header of their column is left.
    counts = [sum(map(bool, column)) for column in zip(*rows, strict=True)]
    header = max(rows[: head_rows(width)], key=lambda row: sum(map(bool, row)))
    note = "a column has no values; if it holds formulas, open the workbook and save it again"
    return Grid(
        name,
        width,
        rows[: head_rows(width)],
        lambda start, _numeric, _decimal: ListedCells(rows[start:]),
        decimal="." if fractions else None,
        notes=(note,) * (1 in compress(counts, header)),
    )


def _text(value: Any, decimal: str) -> str:
    if isinstance(value, float):
        whole = value.is_integer() and abs(value) <= LARGEST_EXACT
        return str(int(value)) if whole else repr(value).replace(".", decimal)
    if isinstance(value, datetime) and value.time() == time():
        return value.date().isoformat()
    return spelled(value).strip()
