"""What the user may say about how inputs are read."""

from dataclasses import dataclass


@dataclass(frozen=True)
class ReadOptions:
    """Columns are given by name, by glob, or by number from 1."""

    ids: str | None = None
    """The array that names the rows, in place of `ids`."""
    id_column: str | None = None
    """The table column that names the rows; "none" matches rows by position."""
    drop_columns: tuple[str, ...] = ()
    keep_columns: tuple[str, ...] = ()
    """Table columns that are features although they look like ids, times or labels."""
    header: bool | None = None
    """Whether a text table begins with column names; None leaves it to detection."""
    transpose: bool = False
