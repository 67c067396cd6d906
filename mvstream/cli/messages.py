"""Text for people: one line each, whatever the names in it hold."""

import os
import re
import sys
from collections.abc import Iterable
from contextlib import suppress
from typing import TextIO

import click

# Control characters, line and direction marks, and the bytes of a file name that is not UTF-8.
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


def printable(text: str) -> str:
    """Spell out the characters that a terminal would obey, as `\\n` or `\\x1b`."""
    return _UNPRINTABLE.sub(lambda match: ascii(match[0])[1:-1], text)


def count(number: int, noun: str) -> str:
    """`1 view`, `2 views`."""
    return f"{number} {noun}{'' if number == 1 else 's'}"


def show(text: str) -> None:
    """Print a line of a command's result."""
    click.echo(printable(text), sys.stdout)


def show_csv(blocks: Iterable[bytes]) -> None:
    """Print CSV: byte for byte, except on a terminal."""
    if sys.stdout.isatty():
        for block in blocks:
            lines = block.decode(errors="replace").split("\n")
            click.echo("\n".join(map(printable, lines)), nl=False)
    else:
        sys.stdout.buffer.writelines(blocks)
        sys.stdout.flush()


def say(text: str) -> None:
    """Tell the user of something done. A full or closed stderr does not stop the work."""
    try:
        click.echo(printable(text), sys.stderr)
    except OSError:
        abandon(sys.stderr)


def abandon(stream: TextIO) -> None:
    """Discard a stream's output, or Python would fail again when it flushes the stream at exit."""
    with suppress(OSError):
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())


def warn(text: str) -> None:
    """Tell the user of something doubtful that does not stop the command."""
    say(f"mvstream: warning: {text}")


def alert(text: str) -> None:
    """Tell the user of something in the data that needs attention, even under --quiet."""
    say(f"mvstream: alert: {text}")


def complain(text: str) -> None:
    """Tell the user of a failure."""
    say(f"mvstream: error: {text}")
