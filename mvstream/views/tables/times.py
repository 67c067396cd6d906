"""Read a column of times, however they are written."""

import re
from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, datetime, time, timedelta
from typing import Any, NoReturn

import numpy as np
from numpy.typing import NDArray

from mvstream.errors import BadInputError
from mvstream.frozen import frozen
from mvstream.views.tables.cells import plain_numbers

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
    r"[ T]?(?P<hour>\d\d?)(?P<rest>:\d\d(:\d\d([.,]\d+)?)?)"
    r" ?(?P<half>[AP]M)? ?(?P<zone>Z|UTC|GMT|[-+]\d\d(:?\d\d)?)?",
    re.IGNORECASE,
)
_BEFORE_CLOCK = ", Tt"
_UNIX_SECONDS = 5e8, 5e9
"""Numbers in this range, from 1985 to 2128, are taken for Unix times."""
_EPOCH, _ZONED_EPOCH = datetime(1970, 1, 1), datetime(1970, 1, 1, tzinfo=UTC)
_TICK = timedelta(microseconds=1)


@frozen(eq=False)
class Moments:
    """Times that are dates, in microseconds."""

    instants: NDArray[np.datetime64]
    """In UTC, where they have a zone."""
    written: NDArray[np.datetime64]
    """By the clock as it is written."""
    zoned: bool


Times = Moments | NDArray[Any] | Sequence[str]
"""Moments, plain numbers such as days', or names such as 'baseline'."""


def is_date(text: str) -> bool:
    date, clock = _halves(text)
    dated = any(_day(date.rstrip(_BEFORE_CLOCK), form) for form in _DATE_FORMATS)
    return dated and bool(not clock or _CLOCK.fullmatch(clock))


def parse_times(where: str, texts: Sequence[str], given_format: str | None) -> Times:
    """The times that distinct texts stand for. `where` names the column in a message."""
    if given_format:
        return _moments([_as_formatted(where, text, given_format) for text in texts])
    if values := plain_numbers(texts):
        return _numbered_times(texts, np.array(values))
    with suppress(ValueError):
        return _moments(list(map(datetime.fromisoformat, texts)))
    if not (is_date(texts[0]) or is_date(texts[-1])):
        return texts
    # However long a log is, it has few dates and few times of day, and each is read once.
    dates, clocks = zip(*map(_halves, texts), strict=True)
    examples = dict(zip(clocks, texts, strict=True))
    times = {clock: _time_of_day(where, clock, text) for clock, text in examples.items()}
    bare = {date: date.rstrip(_BEFORE_CLOCK) for date in dict.fromkeys(dates)}
    days = _days(where, list(dict.fromkeys(bare.values())), texts[0])
    pairs = zip(dates, clocks, strict=True)
    return _moments([datetime.combine(days[bare[date]], times[clock]) for date, clock in pairs])


def _halves(text: str) -> tuple[str, str]:
    """The date, and the time of day, which begins two characters before the first colon."""
    colon = text.find(":")
    return (text, "") if colon < 2 else (text[: colon - 2], text[colon - 2 :])


def _moments(times: list[datetime]) -> Moments:
    ticks = [(each - (_ZONED_EPOCH if each.tzinfo else _EPOCH)) // _TICK for each in times]
    instants, offsets = np.array(ticks).view("M8[us]"), list(map(datetime.utcoffset, times))
    shifts = {offset: offset // _TICK for offset in set(offsets) if offset is not None}
    moved = (
        np.array([shifts[each] if each else 0 for each in offsets]) if any(shifts) else np.int64(0)
    )
    return Moments(instants, instants + moved.view("m8[us]"), bool(shifts))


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


def _numbered_times(texts: Sequence[str], values: NDArray[Any]) -> Times:
    """Dates written as 20260301; Unix times in s, ms, µs or ns; or else the numbers themselves."""
    if all(re.fullmatch(r"(19|20)\d{6}", text) for text in texts):
        with suppress(ValueError):
            return _moments(list(map(datetime.fromisoformat, texts)))
    for unit in (1, 1e3, 1e6, 1e9):
        if _UNIX_SECONDS[0] < values.min() / unit and values.max() / unit < _UNIX_SECONDS[1]:
            instants = np.rint(values * (1e6 / unit)).astype(np.int64).view("M8[us]")
            return Moments(instants, instants, zoned=True)
    return values


def _day(text: str, form: str) -> datetime | None:
    try:
        return datetime.strptime(text, form)
    except ValueError:
        return None


def _days(where: str, texts: list[str], first: str) -> dict[str, datetime]:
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
            clock = _clock_format(first.removeprefix(texts[0]))
            raise BadInputError(
                f"{where} has dates such as {texts[0]}, where either the day or the month may be "
                f"first; give --time-format '{form}{clock}' or --time-format '{other_form}{clock}'"
            )
    return days


def _clock_format(clock: str) -> str:
    """What follows the date, in the codes of `strptime`."""
    codes = {
        r"[-+]\d\d:?\d\d$|Z$": "%z",
        r"\d\d?:\d\d": "%I:%M" if re.search("(?i)[AP]M", clock) else "%H:%M",
        r":\d\d": ":%S",
        r"\d+": "%f",
        "(?i)[AP]M": "%p",
    }
    for pattern, code in codes.items():
        clock = re.sub(pattern, code, clock, count=1)
    return clock


def _time_of_day(where: str, clock: str, text: str) -> time:
    if not clock:
        return time()
    part = _CLOCK.fullmatch(clock) or _unreadable(where, text)
    hour = int(part["hour"])
    if part["half"]:
        hour = hour % 12 + 12 * (part["half"].upper() == "PM")
    zone = re.sub("(?i)utc|gmt|z", "Z", part["zone"] or "")
    try:
        return time.fromisoformat(f"{hour:02}{part['rest']}{zone}")
    except ValueError:
        _unreadable(where, text)
