"""The options that every command which reads views shares."""

import functools
from collections.abc import Callable
from dataclasses import fields
from typing import Any

import click

from mvstream.views.options import ReadOptions

OPTIONS = (
    click.option("--ids", metavar="KEY", help="The array that names the rows.  [default: ids]"),
    click.option(
        "--id-column",
        metavar="COLUMN",
        help="The table column that names the rows, or 'none' to match them by position.",
    ),
    click.option(
        "--drop-columns",
        metavar="COLUMNS",
        multiple=True,
        help="Table columns to leave out: names, globs or numbers from 1, joined by commas.",
    ),
    click.option(
        "--keep-columns",
        metavar="COLUMNS",
        multiple=True,
        help="Table columns to cluster on although they look like ids, times or labels.",
    ),
    click.option(
        "--header/--no-header",
        default=None,
        help="Whether a text table has column names.  [default: detected]",
    ),
    click.option("--transpose", is_flag=True, help="The views are stored features × instances."),
)


def read_options(command: Callable[..., Any]) -> Callable[..., Any]:
    """Add the reading options, and pass them to the command as one argument, `reading`."""

    @functools.wraps(command)
    def gathered(*args: Any, **given: Any) -> Any:
        reading = ReadOptions(**{spec.name: given.pop(spec.name) for spec in fields(ReadOptions)})
        return command(*args, reading=reading, **given)

    decorated: Callable[..., Any] = gathered
    for option in reversed(OPTIONS):
        decorated = option(decorated)
    return decorated
