"""Split a VIEW argument into its file and key."""

from os.path import lexists
from pathlib import Path

from mvstream.frozen import frozen


@frozen()
class Spec:
    path: Path | None
    """None for standard input."""
    key: str | None
    file: str
    """The file as the user typed it, for names and messages."""


def parse_spec(text: str) -> Spec:
    """Read `FILE`, `FILE:KEY`, `-` or `-:KEY`. The longest file name that exists wins."""
    if text == "-" or text.startswith("-:"):
        return Spec(None, text[2:] or None, "stdin")
    file = text
    while ":" in file and not lexists(file):
        file = file.rpartition(":")[0]
    if file != text and not lexists(file):
        head = text.rpartition(":")[0]
        file = head if Path(head).suffix else text
    return Spec(Path(file), text[len(file) + 1 :] or None, file)
