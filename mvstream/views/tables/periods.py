"""Tell which period each time of a log falls in."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mvstream.errors import BadInputError
from mvstream.views.tables.grid import Places
from mvstream.views.tables.times import FORMAT_ADVICE

Every = tuple[int, str] | None
"""A count and a unit, as `ReadOptions.period` gives them."""

SECONDS = {"s": 1, "min": 60, "h": 3600, "d": 86_400, "w": 604_800}
MONTHS = {"mo": 1, "y": 12}
FIRST_MONDAY = np.datetime64("1970-01-05")
"""Periods are counted from here, so that weeks begin on Monday and no period depends on the log."""
SERIAL_START, SERIAL_DAYS = datetime(1899, 12, 30), (25_569, 73_051)
"""A spreadsheet counts days from then. These are 1970 to 2099, if --every asks for dates."""


@dataclass(frozen=True)
class Period:
    key: str
    """Names its view within the file."""
    time: str | None
    """Its start in ISO 8601, if the times are dates."""
    span: str
    """Its start and length. It is the same in every reading of the log."""


def periods_of(
    where: str, times: Sequence[Any], every: Every
) -> tuple[list[Period], Places, NDArray[Any]]:
    """The periods in order, the place of each time's period, and a key that sorts the times.

    `times` are distinct, and of one kind. `where` names their column in a message.
    """
    count, unit = every or (0, "")
    length = f"/{count}{unit}" if every else ""
    if (
        unit
        and isinstance(times[0], float)
        and SERIAL_DAYS[0] < min(times) <= max(times) < SERIAL_DAYS[1]
    ):
        times = [SERIAL_START + timedelta(seconds=round(days * SECONDS["d"])) for days in times]
    if isinstance(times[0], datetime):
        if count and not unit:
            raise BadInputError(f"{where} holds dates, so give a unit, as in --every {count}d")
        return _dated(times, count, unit, length)
    if unit or (count and isinstance(times[0], str)):
        raise BadInputError(
            f"{where} holds '{times[0]}', which is not a date; leave out --every or its unit, "
            f"or {FORMAT_ADVICE}"
        )
    if isinstance(times[0], str):  # names keep the order in which they appear
        order = np.arange(len(times))
        return [Period(name, None, name) for name in times], order, order
    numbers = np.array(times)
    starts, places = np.unique(numbers - numbers % count if count else numbers, return_inverse=True)
    keys = [repr(start).removesuffix(".0") for start in starts.tolist()]
    return [Period(key, None, key + length) for key in keys], places, numbers


def _dated(
    times: Sequence[datetime], count: int, unit: str, length: str
) -> tuple[list[Period], Places, NDArray[Any]]:
    """Days and longer periods follow the clock as it is written.

    Shorter ones follow UTC, because an hour of the local clock comes twice when summer time ends.
    """
    plain, zoned, tick = (
        datetime(1970, 1, 1),
        datetime(1970, 1, 1, tzinfo=UTC),
        timedelta(microseconds=1),
    )
    instants = np.array([(t - (zoned if t.tzinfo else plain)) // tick for t in times], "M8[us]")
    starts, zone = instants, "Z" * any(time.tzinfo for time in times)
    if zone and (unit in MONTHS or count * SECONDS.get(unit, 0) >= SECONDS["d"]):
        offsets = [(time.utcoffset() or timedelta()) // tick for time in times]
        starts, zone = instants + np.array(offsets, "m8[us]"), ""
    if unit in MONTHS:
        months = starts.astype("M8[M]")
        starts = (months - months.astype(int) % (count * MONTHS[unit])).astype("M8[us]")
    elif unit:
        starts = starts - (starts - FIRST_MONDAY) % np.timedelta64(count * SECONDS[unit], "s")
    distinct, places = np.unique(starts, return_inverse=True)
    texts = [
        text.removesuffix(".000000") + zone for text in np.datetime_as_string(distinct).tolist()
    ]
    periods = [Period(text.removesuffix("T00:00:00"), text, text + length) for text in texts]
    return periods, places, instants
