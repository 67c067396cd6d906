"""The options that every command which reads views shares."""

import functools
from collections.abc import Callable
from dataclasses import fields
from typing import Any

import click

from mvstream.views.options import AGGREGATES, ReadOptions

OPTIONS = (
    click.option(
        "--ids", metavar="KEY", help="The array that names the rows, or 'none'.  [default: ids]"
    ),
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
        help="Table columns to cluster on although they look like ids, times, labels or text.",
    ),
    click.option(
        "--header/--no-header",
        default=None,
        help="Whether a text table has column names.  [default: detected]",
    ),
    click.option("--transpose", is_flag=True, help="The views are stored features × instances."),
    click.option(
        "--delimiter",
        metavar="CHARACTER",
        help="What parts a text table's columns, or 'tab' or 'space'.  [default: detected]",
    ),
    click.option(
        "--decimal",
        type=click.Choice([".", ","]),
        help="The decimal mark in a table's numbers.  [default: detected]",
    ),
    click.option(
        "--time-column",
        metavar="COLUMN",
        help="Read a table as a log, with one view for each time in this column.",
    ),
    click.option(
        "--every",
        metavar="PERIOD",
        help="One view for each period of a log, such as 15min, 6h, 1d, 1w or 1mo.",
    ),
    click.option(
        "--time-format",
        metavar="FORMAT",
        help="How a log's times are written, such as '%d/%m/%Y %H:%M'.  [default: detected]",
    ),
    click.option(
        "--aggregate",
        metavar="NAMES",
        help=f"What becomes of several rows of one id: any of {', '.join(AGGREGATES)}, joined by "
        "commas.  [default with --time-column: mean]",
    ),
    click.option(
        "--pivot",
        metavar="NAME=VALUE",
        help="For a table with one row for each reading: the columns of its name and its value.",
    ),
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
