"""What the user may say about how inputs are read."""

import re

from mvstream.errors import SettingsError
from mvstream.frozen import frozen

AGGREGATES = ("mean", "median", "min", "max", "sum", "std", "count", "first", "last")
_EVERY = re.compile(r"([1-9]\d{0,8}) ?(s|min|h|d|w|mo|y|)", re.IGNORECASE)
_DELIMITER_NAMES = {"tab": "\t", "\\t": "\t", "space": " "}


@frozen()
class ReadOptions:
    """Columns are given by name, by glob, or by number from 1."""

    ids: str | None = None
    """The array that names the rows, in place of `ids`; "none" matches rows by position."""
    id_column: str | None = None
    """The table column that names the rows; "none" matches rows by position."""
    drop_columns: tuple[str, ...] = ()
    keep_columns: tuple[str, ...] = ()
    """Table columns that are features although they look like ids, times or labels."""
    header: bool | None = None
    """Whether a text table begins with column names; None leaves it to detection."""
    transpose: bool = False
    delimiter: str | None = None
    decimal: str | None = None
    """The decimal mark, "." or ",". The other one then groups thousands."""
    time_column: str | None = None
    """Makes a table a log, with one view for each time or period."""
    time_format: str | None = None
    """How the times are written, as for `strptime`."""
    every: str | None = None
    """The length of a period, such as "6h"."""
    aggregate: str | None = None
    """What becomes of several rows of one id: some of AGGREGATES, joined by commas."""
    pivot: str | None = None
    """NAME=VALUE: the column that names each reading, and the column that holds it."""

    def __post_init__(self) -> None:
        if (self.every or self.time_format) and not self.time_column:
            option = "--every" if self.every else "--time-format"
            raise SettingsError(f"{option} needs --time-column, to name the column of times")
        if self.every and not _EVERY.fullmatch(self.every):
            raise SettingsError(
                f"--every {self.every}: is not a period; give one such as "
                "30s, 15min, 6h, 1d, 1w, 1mo or 1y"
            )
        if unknown := [name for name in self.aggregates if name not in AGGREGATES]:
            raise SettingsError(f"--aggregate: '{unknown[0]}' is none of {', '.join(AGGREGATES)}")
        if self.pivot and not re.fullmatch(".+=.+", self.pivot):
            raise SettingsError(f"--pivot {self.pivot}: give two columns, as in sensor=value")
        if self.delimiter is not None and not re.fullmatch(r"[\t -!#-~]", self.separator or ""):
            raise SettingsError("--delimiter: give one character, or 'tab' or 'space'")
        if self.transpose and self.regroups:
            raise SettingsError("--transpose cannot go with --time-column, --aggregate or --pivot")

    @property
    def regroups(self) -> bool:
        """Whether a table may have several rows for each id."""
        return bool(self.time_column or self.aggregate or self.pivot)

    @property
    def aggregates(self) -> tuple[str, ...]:
        names = (self.aggregate or "mean").lower().split(",")
        return tuple(dict.fromkeys(name.strip() for name in names))

    @property
    def period(self) -> tuple[int, str] | None:
        """`every` as a count and a unit. The unit is "" for times that are plain numbers."""
        found = _EVERY.fullmatch(self.every or "")
        return (int(found[1]), found[2].lower()) if found else None

    @property
    def separator(self) -> str | None:
        """`delimiter` as the character itself."""
        return _DELIMITER_NAMES.get(self.delimiter or "", self.delimiter)
