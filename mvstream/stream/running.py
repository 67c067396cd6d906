"""Tell whether a period of a log is still running, so that its rows may be yet to come."""

import re
import time
from datetime import datetime

from mvstream.view import View

_LENGTH = re.compile(r".*/(\d+)([a-z]+)")
_LONGEST_MONTH = 31 * 86_400


def is_running(view: View) -> bool:
    """By this machine's clock. A time without a zone is taken for local time."""
    if not (view.time and (length := _LENGTH.fullmatch(view.period or ""))):
        return False
    from mvstream.views.tables.periods import MONTHS, SECONDS  # only a log has periods

    count, unit = int(length[1]), length[2]
    seconds = count * (SECONDS.get(unit) or MONTHS[unit] * _LONGEST_MONTH)
    start = datetime.fromisoformat(view.time)
    return (datetime.fromtimestamp(time.time(), start.tzinfo) - start).total_seconds() < seconds
