"""What `init` and `update` share: their options, and showing each view as it is committed."""

import sys
from collections import Counter
from collections.abc import Callable
from contextlib import AbstractContextManager, closing, nullcontext
from typing import TYPE_CHECKING, Any

import click

from mvstream.cli.config import Command, config_option
from mvstream.cli.main import exit_code
from mvstream.cli.messages import complain, count, show, warn
from mvstream.cli.options import (
    PATH,
    json_option,
    quiet_option,
    threads_option,
    wait_option,
)
from mvstream.cli.reading import read_options
from mvstream.imsc.settings import Settings
from mvstream.store.history import Record, encode
from mvstream.stream.job import Events, Started

if TYPE_CHECKING:
    from mvstream.cli.terminal import Screen

NAMED_SKIPS = 10
"""Of the views passed over, this many get a line of text. The rest are counted."""

_OPTIONS: tuple[Callable[[Any], Any], ...] = (
    config_option(Settings),
    click.option(
        "--out",
        type=PATH,
        metavar="DIR",
        help="Folder for the results. Default: model.results for model.h5.",
    ),
    click.option("--final-only", is_flag=True, help="Take in every view, then cluster once."),
    click.option("--name", metavar="TEXT", help="What the history calls the view."),
    click.option("--again", is_flag=True, help="Take in a view that was seen or rolled back."),
    wait_option,
    json_option,
    quiet_option,
    threads_option,
    read_options,
)


def stream_options(command: Command) -> Command:
    """Add the options of both commands."""
    for option in reversed(_OPTIONS):
        command = option(command)
    return command


def follow(events: Events, as_json: bool, quiet: bool) -> None:
    """Run a stream, show what it tells, and exit with the code of the gravest failure."""
    codes: set[int] = set()
    skipped: Counter[str] = Counter()
    words = not (as_json or quiet)
    with closing(events), _screen(as_json, quiet) as screen:
        for event in events:
            if isinstance(event, Started):
                if screen:
                    screen.begin(event.name)
                continue
            record = event.record
            if as_json:
                click.echo(encode(record), nl=False)
            for warning in () if quiet else record.get("warnings", ()):
                warn(f"{record['name']}: {warning}")
            if event.error:
                complain(str(event.error))
                codes.add(exit_code(event.error))
            elif words and record["status"] in ("duplicate", "rolled_back"):
                skipped[record["status"].replace("_", " ")] += 1
                if skipped.total() <= NAMED_SKIPS:
                    show(describe(record))
            elif words and screen and screen.table:
                screen.add(record)
            elif words:
                show(describe(record))
    if skipped.total() > NAMED_SKIPS:
        kinds = ", ".join(f"{number} {status}" for status, number in skipped.items())
        show(f"{skipped.total()} views passed over in all: {kinds}")
    if codes:
        sys.exit(min(codes))


def _screen(as_json: bool, quiet: bool) -> "AbstractContextManager[Screen | None]":
    if quiet or not sys.stderr.isatty() or (as_json and sys.stdout.isatty()):
        return nullcontext()
    from mvstream.cli.terminal import Screen

    return Screen(table=sys.stdout.isatty())


def describe(record: Record) -> str:
    """A history line in words."""
    name, status, number = record["name"], record["status"], record["view"]
    if status == "duplicate":
        return f"{name}: duplicate of view {number}"
    if status == "rolled_back":
        return f"{name}: was rolled back, so it is passed over; --again takes it in"
    parts = ["replaces its first part"] if "replaces" in record else []
    if record["agreement"] is not None:
        parts.append(f"agreement {record['agreement']:.2f}")
    if record["weight"] is not None:
        parts.append(f"weight {record['weight']:g}")
    if sizes := record["sizes"]:
        parts.append(f"{count(sum(sizes), 'instance')} in {len(sizes)} clusters")
        parts.append(f"{record['moved']} moved")
    prefix = "dry run, " if status == "dry_run" else ""
    return f"{prefix}view {number}, {name}: {', '.join(parts)}, {record['seconds']:.2f} s"
