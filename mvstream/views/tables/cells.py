"""Numbers and missing values, as tables spell them."""

import math
import re
from collections.abc import Iterable, Sequence

from mvstream.errors import BadInputError

SPREADSHEET_ERRORS = ("#n/a", "#div/0!", "#value!", "#num!", "#ref!", "#name?", "#null!")
MISSING = frozenset(
    ("", "na", "n/a", "n.a.", "<na>", "nan", "null", "none", "\\n", "?", ".", "-", "--", "–", "—")
).union(SPREADSHEET_ERRORS)
"""In lower case. Databases export a null as \\N."""
NULLS = sorted({form for word in MISSING for form in (word, word.upper(), word.title())})
"""Their usual spellings, for parsers that do not fold case."""
_INTEGER = re.compile(r"-?[0-9]{1,18}(\.0)?")
_FLAGS = {"true": 1.0, "false": 0.0}
_SPACERS = " '’\u00a0\u202f"
"""These group thousands, and never mark decimals."""
_GROUPERS = {None: _SPACERS, ".": _SPACERS + ",", ",": _SPACERS + "."}

_SYMBOL = re.compile(r"^([-−(]?)[$€£¥]\s?|\s?[$€£¥%](?=\)?$)")
_NEGATIVE = re.compile(r"\((.+)\)|(.+)-")
"""As accountants write them."""


def _number_pattern(decimal: str | None) -> re.Pattern[str]:
    mark = re.escape(decimal or ".")
    whole = rf"[0-9]+|[1-9][0-9]{{0,2}}([{_GROUPERS[decimal]}][0-9]{{3}})+"
    digits = rf"(({whole})({mark}[0-9]*)?|{mark}[0-9]+)(e[-+]?[0-9]+)?"
    return re.compile(rf"[-−+]?({digits}|inf(inity)?)", re.IGNORECASE)


_NUMBERS = {decimal: _number_pattern(decimal) for decimal in _GROUPERS}
_TO_PYTHON = {
    decimal: str.maketrans({",": ".", "−": "-"} | dict.fromkeys(groupers))
    for decimal, groupers in _GROUPERS.items()
}


def number(cell: str, decimal: str | None) -> float | None:
    """A cell's value: NaN if it is missing, None if it is no number.

    While the decimal mark is unknown, a point is taken for it and a comma is not read.
    """
    if _NUMBERS[decimal].fullmatch(bare := _bare(cell)):
        value = float(bare.translate(_TO_PYTHON[decimal]))
        return value / 100 if "%" in cell else value
    return math.nan if cell.lower() in MISSING else _FLAGS.get(cell.lower())


def is_number(cell: str) -> bool:
    """Whether a cell is a number with either decimal mark."""
    return _fits(cell, ".") or _fits(cell, ",") or cell.lower() in _FLAGS


def symbol_of(cell: str) -> str:
    """The sign of a number's currency, or its percent sign, or nothing."""
    return found[0].strip("-−( \u00a0") if (found := _SYMBOL.search(cell)) else ""


def _fits(cell: str, decimal: str) -> bool:
    return bool(_NUMBERS[decimal].fullmatch(_bare(cell)))


def _bare(cell: str) -> str:
    """A number without its symbol, and with its minus sign in front."""
    if cell.removeprefix("-")[:1].isalnum() and cell[-1].isalnum():
        return cell
    cell = _SYMBOL.sub(r"\1", cell, count=1)
    return f"-{found[1] or found[2]}" if (found := _NEGATIVE.fullmatch(cell)) else cell


def is_word(cell: str) -> bool:
    """Neither a number nor a way to say that one is missing."""
    return not is_number(cell) and cell.lower() not in MISSING


def plain_numbers(cells: Sequence[str], decimal: str | None = None) -> list[float] | None:
    """The values, if Python reads every cell as a number. It is ten times quicker than `number`."""
    text = "".join(cells)
    if not text.isascii() or "_" in text:  # float() also takes 2026_01
        return None
    if decimal == ",":
        if "." in text:
            return None
        cells = [cell.replace(",", ".") for cell in cells]
    try:
        return list(map(float, cells))
    except ValueError:
        return None


def is_numeric(cells: Sequence[str]) -> bool:
    """Whether a column has more numbers than words, so that its words are mistakes."""
    if plain_numbers(cells) or plain_numbers(cells, ","):
        return True
    return sum(is_number(cell) - is_word(cell) for cell in cells) > 0


def integers(cells: Iterable[str]) -> list[int]:
    """The cells as whole numbers; empty unless all of them are."""
    values = []
    for cell in cells:
        if not _INTEGER.fullmatch(cell):
            return []
        values.append(int(cell.removesuffix(".0")))
    return values


def decimal_mark(table: str, columns: Sequence[Sequence[str]], semicolons: bool) -> str | None:
    """The mark that these columns show, or None if they have no commas. It refuses if in doubt.

    `semicolons` says that they part the columns, as they do where the comma marks decimals.
    """
    with_commas = [cell for cells in columns if "," in "".join(cells) for cell in cells]
    commas = [cell for cell in with_commas if "," in cell and is_number(cell)]
    if not commas:
        return None
    points = [cell for cells in columns for cell in cells if "." in cell and is_number(cell)]
    fitting = [mark for mark in ".," if all(_fits(cell, mark) for cell in points + commas)]
    if len(fitting) == 1:
        return fitting[0]
    if fitting and semicolons and len(commas) == sum(map(is_number, with_commas)):
        return ","  # grouped whole numbers would seldom all have four to six digits
    raise BadInputError(
        f"{table}: the comma in '{commas[0]}' may mark decimals or thousands; "
        "say which mark is the decimal one, with --decimal , or --decimal ."
    )
