"""Tell which period each time of a log falls in."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from mvstream.errors import BadInputError
from mvstream.frozen import frozen
from mvstream.views.tables.grid import Places
from mvstream.views.tables.times import FORMAT_ADVICE, Moments, Times

Every = tuple[int, str] | None
"""A count and a unit, as `ReadOptions.period` gives them."""

SECONDS = {"s": 1, "min": 60, "h": 3600, "d": 86_400, "w": 604_800}
MONTHS = {"mo": 1, "y": 12}
FIRST_MONDAY = np.datetime64("1970-01-05")
"""Periods are counted from here, so that weeks begin on Monday and no period depends on the log."""
SERIAL_START, SERIAL_DAYS = np.datetime64("1899-12-30", "us"), (25_569, 73_051)
"""A spreadsheet counts days from then. These are 1970 to 2099, if --every asks for dates."""


@frozen()
class Period:
    key: str
    """Names its view within the file."""
    time: str | None
    """Its start in ISO 8601, if the times are dates."""
    span: str
    """Its start and length. It is the same in every reading of the log."""


def periods_of(where: str, times: Times, every: Every) -> tuple[list[Period], Places, NDArray[Any]]:
    """The periods in order, the place of each time's period, and a key that sorts the times.

    `times` are distinct, and of one kind. `where` names their column in a message.
    """
    count, unit = every or (0, "")
    length = f"/{count}{unit}" if every else ""
    if (
        unit
        and isinstance(times, np.ndarray)
        and SERIAL_DAYS[0] < times.min() <= times.max() < SERIAL_DAYS[1]
    ):
        instants = SERIAL_START + np.rint(times * SECONDS["d"]).astype("m8[s]")
        times = Moments(instants, instants, zoned=False)
    if isinstance(times, Moments):
        if count and not unit:
            raise BadInputError(f"{where} holds dates, so give a unit, as in --every {count}d")
        return _dated(times, count, unit, length)
    if unit or (count and isinstance(times[0], str)):
        raise BadInputError(
            f"{where} holds '{times[0]}', which is not a date; leave out --every or its unit, "
            f"or {FORMAT_ADVICE}"
        )
    if not isinstance(times, np.ndarray):  # names keep the order in which they appear
        order = np.arange(len(times))
        return [Period(name, None, name) for name in times], order, order
    starts, places = np.unique(times - times % count if count else times, return_inverse=True)
    keys = [repr(start).removesuffix(".0") for start in starts.tolist()]
    return [Period(key, None, key + length) for key in keys], places, times


def _dated(
    times: Moments, count: int, unit: str, length: str
) -> tuple[list[Period], Places, NDArray[Any]]:
    """Days and longer periods follow the clock as it is written.

    Shorter ones follow UTC, because an hour of the local clock comes twice when summer time ends.
    """
    starts, zone = times.instants, "Z" * times.zoned
    if unit in MONTHS or count * SECONDS.get(unit, 0) >= SECONDS["d"]:
        starts, zone = times.written, ""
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
    return periods, places, times.instants
