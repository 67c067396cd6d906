"""Read a column of times, however they are written."""

import re
from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, datetime
from typing import NoReturn

from mvstream.errors import BadInputError
from mvstream.views.tables.cells import are_plain

Time = datetime | float | str
"""A moment, a plain number such as a day's, or a name such as 'baseline'."""

FORMAT_ADVICE = "say how times are written, as in --time-format '%d/%m/%Y %H:%M'"
_DATE_FORMATS = (
    *("%Y-%m-%d", "%Y/%m/%d", "%Y.%m.%d", "%Y-%m", "%d.%m.%Y", "%d.%m.%y"),
    *(
        f"{a}{mark}{b}{mark}{year}"
        for a, b in (("%d", "%m"), ("%m", "%d"))
        for mark in "/-"
        for year in ("%Y", "%y")
    ),
    *(
        form.replace("M", month)
        for form in ("%d M %Y", "%d-M-%Y", "%d-M-%y", "M %d, %Y", "M %d %Y", "M %Y")
        for month in ("%b", "%B")
    ),
)
_CLOCK = re.compile(
    r"(?P<date>.*?)(,?[ T]+(?P<hour>\d\d?)(?P<rest>:\d\d(:\d\d([.,]\d+)?)?)"
    r" ?(?P<half>[AP]M)? ?(?P<zone>Z|UTC|GMT|[-+]\d\d(:?\d\d)?)?)?",
    re.IGNORECASE,
)
_UNIX_SECONDS = 5e8, 5e9
"""Numbers in this range, from 1985 to 2128, are taken for Unix times."""


def is_date(text: str) -> bool:
    parts = _CLOCK.fullmatch(text)
    return parts is not None and any(_day(parts["date"], form) for form in _DATE_FORMATS)


def parse_times(where: str, texts: Sequence[str], given_format: str | None) -> Sequence[Time]:
    """The times that distinct texts stand for. `where` names the column in a message."""
    if given_format:
        return [_as_formatted(where, text, given_format) for text in texts]
    if are_plain(texts):
        return _numbered_times(texts)
    with suppress(ValueError):
        return list(map(datetime.fromisoformat, texts))
    if not (is_date(texts[0]) or is_date(texts[-1])):
        return texts
    parts = [_CLOCK.fullmatch(text) or _unreadable(where, text) for text in texts]
    days = _days(where, list(dict.fromkeys(part["date"] for part in parts)), parts[0])
    return [_with_clock(where, days[part["date"]], part) for part in parts]


def _as_formatted(where: str, text: str, form: str) -> datetime:
    try:
        return datetime.strptime(text, form)
    except (ValueError, re.error):
        _unreadable(where, text)


def _unreadable(where: str, text: str) -> NoReturn:
    raise BadInputError(
        f"{where} holds '{text[:40]}', which is not a time like the others; "
        f"mend it, or {FORMAT_ADVICE}"
    ) from None


def _numbered_times(texts: Sequence[str]) -> Sequence[Time]:
    """Dates written as 20260301; Unix times in s, ms, µs or ns; or else the numbers themselves."""
    if all(re.fullmatch(r"(19|20)\d{6}", text) for text in texts):
        with suppress(ValueError):
            return list(map(datetime.fromisoformat, texts))
    values = list(map(float, texts))
    for unit in (1, 1e3, 1e6, 1e9):
        if all(_UNIX_SECONDS[0] < value / unit < _UNIX_SECONDS[1] for value in values):
            return [datetime.fromtimestamp(value / unit, UTC) for value in values]
    return values


def _day(text: str, form: str) -> datetime | None:
    try:
        return datetime.strptime(text, form)
    except ValueError:
        return None


def _days(where: str, texts: list[str], first: re.Match[str]) -> dict[str, datetime]:
    """Each date, by the one format that fits them all. 01/02/2026 alone fits two."""
    readings = {
        form: {text: day for text in texts if (day := _day(text, form))}
        for form in _DATE_FORMATS
        if _day(texts[0], form)
    }
    form = max(readings, key=lambda form: len(readings[form]), default="")
    days = readings.get(form, {})
    for text in texts:
        if text not in days:
            _unreadable(where, text)
    for other_form, other in readings.items():
        if len(other) == len(days) and other != days:
            clock = _clock_format(first)
            raise BadInputError(
                f"{where} has dates such as {texts[0]}, where either the day or the month may be "
                f"first; give --time-format '{form}{clock}' or --time-format '{other_form}{clock}'"
            )
    return days


def _clock_format(part: re.Match[str]) -> str:
    """What follows the date, in the codes of `strptime`."""
    clock = part[0].removeprefix(part["date"])
    codes = {
        r"[-+]\d\d:?\d\d$|Z$": "%z",
        r"\d\d?:\d\d": "%I:%M" if part["half"] else "%H:%M",
        r":\d\d": ":%S",
        r"\d+": "%f",
        "(?i)[AP]M": "%p",
    }
    for pattern, code in codes.items():
        clock = re.sub(pattern, code, clock, count=1)
    return clock


def _with_clock(where: str, day: datetime, part: re.Match[str]) -> datetime:
    if not part["hour"]:
        return day
    hour = int(part["hour"])
    if part["half"]:
        hour = hour % 12 + 12 * (part["half"].upper() == "PM")
    zone = re.sub("(?i)utc|gmt|z", "Z", part["zone"] or "")
    try:
        return datetime.fromisoformat(f"{day.date()}T{hour:02}{part['rest']}{zone}")
    except ValueError:
        _unreadable(where, part[0])
