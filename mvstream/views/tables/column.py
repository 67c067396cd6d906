"""What a column's name and first values say about it."""

import re
from collections.abc import Sequence
from functools import cached_property
from itertools import pairwise
from typing import Literal

from mvstream.frozen import frozen
from mvstream.views.names import IDS, TIME, TRUTH, plain
from mvstream.views.tables.cells import integers, is_number, is_numeric, is_word

_ID_ENDING = re.compile(r".*([\W_](?i:id)|[a-z](Id|ID))")
_TIME_PART = re.compile(r"(?i)(.*[\W_])?(timestamp|datetime|date)([\W_].*)?|.*_at")
_LABEL_WORDS = re.compile(r".*(label|cluster|celltype)s?|diagnosis|outcome|variety|leiden|louvain")
"""These name labels only if the column holds text."""
_FREE_TEXT = re.compile(r".*(note|remark|comment|description|message)s?|text")
_DRESSED = re.compile(r"\W*\d+([.,\s]\d+)+\D*|\W*\d+(\s\D+|\W*)|[<>]\D*\d.*")
"""A number with a unit, a sign or a grouping that is not read."""
_DATE = re.compile(r"\d{4}-\d\d-\d\d.*|\d\d?[/.]\d\d?[/.]\d{4}.*|\d\d?:\d\d.*")

SENTENCE_WORDS = 6
"""Text with this many words to a cell, on average, is not a name or a category."""
VARIED_SHARE = 0.75
"""A column with this share of distinct values is meant as ids, so a repeat is a mistake."""
ROWS_PER_CODE = 5
FEWEST_COUNTED_ROWS = 10
"""Fewer whole numbers than this may rise by chance."""
UNIX_TIME = 10**9
"""Seconds since 1970 passed this in 2001."""


@frozen(eq=False)
class Column:
    at: int
    name: str | None
    """None if the table has no header."""
    cells: Sequence[str]
    """Its first values."""
    is_index: bool = False
    length: int | None = 0
    """Of its lists, if it holds lists of numbers; None if their length varies."""

    def __str__(self) -> str:
        return f"'{self.name}'" if self.name else str(self.at + 1)

    @property
    def key(self) -> str:
        return self.name or f"column{self.at + 1}"

    @property
    def as_option(self) -> str:
        return self.name or str(self.at + 1)

    @cached_property
    def word(self) -> str:
        return plain(self.name or "")

    @cached_property
    def is_numeric(self) -> bool:
        return is_numeric(self.cells)

    @property
    def is_flags(self) -> bool:
        return self.cells[0].lower() in ("true", "false")

    @cached_property
    def is_text(self) -> bool:
        return not self.is_numeric and any(map(is_word, self.cells))

    @cached_property
    def is_prose(self) -> bool:
        """Text that cannot be measurements in disguise."""
        return self.is_text and not any(map(_DRESSED.fullmatch, filter(is_word, self.cells)))

    @property
    def is_varied(self) -> bool:
        return len(set(self.cells)) > VARIED_SHARE * len(self.cells)

    @property
    def is_distinct(self) -> bool:
        return len(set(self.cells)) == len(self.cells) and all(self.cells)

    @property
    def is_coded(self) -> bool:
        """A few whole numbers or words, over and over."""
        whole = bool(integers(self.cells)) or not any(map(is_number, self.cells))
        return whole and 1 < len(set(self.cells)) <= len(self.cells) // ROWS_PER_CODE

    @property
    def is_counter(self) -> bool:
        """Named as the order of export is, so that any other name for the rows is better."""
        return not self.is_prose and bool(re.match("$|index|unnamed|row$|rown[ou]", self.word))

    @property
    def counts_rows(self) -> bool:
        """Distinct whole numbers that rise, or that fill their range, as measurements seldom do."""
        values = integers(self.cells)
        if len(values) < FEWEST_COUNTED_ROWS or not self.is_distinct:
            return False
        steps = {b - a for a, b in pairwise(values)}
        rising = min(steps) > 0 and (len(steps) == 1 or not self.at or values[0] > UNIX_TIME)
        # Among r draws from a range of under r²/25 values, one would almost surely repeat.
        return rising or max(values) - min(values) < max(len(values), len(values) ** 2 / 25)

    @cached_property
    def kind(self) -> Literal["ids", "labels", "times", "free text"] | None:
        """What it holds, if that is not a feature."""
        name, word = self.name or "", self.word
        if (
            IDS.fullmatch(word)
            or _ID_ENDING.fullmatch(name)
            or (self.name == "" and not self.at and any(self.cells))
        ):
            return "ids"
        if self._is_times():
            return "times"
        if self.is_index:
            return "ids"
        if TRUTH.fullmatch(word) or (word == "y" and self.at > 1 and self.is_coded):
            return "labels"
        if self.is_text and _LABEL_WORDS.fullmatch(word):
            return "labels"
        return "free text" if self.is_text and self._is_free_text() else None

    def _is_times(self) -> bool:
        if self.word == "t" and self.is_numeric:  # as often a temperature
            values = [float(cell) for cell in self.cells if re.fullmatch(r"\d+\.?\d*", cell)]
            return len(values) == len(self.cells) and values == sorted(values)
        if TIME.fullmatch(self.word) or _TIME_PART.fullmatch(self.name or ""):
            return True
        return self.is_text and all(_DATE.fullmatch(cell) for cell in self.cells if cell)

    def _is_free_text(self) -> bool:
        words = [len(cell.split()) for cell in self.cells if cell]
        return bool(_FREE_TEXT.fullmatch(self.word)) or sum(words) >= SENTENCE_WORDS * len(words)
