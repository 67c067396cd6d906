"""What `init` and `update` share: their options, and showing each view as it is committed."""

import sys
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, closing, nullcontext
from dataclasses import fields
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from mvstream.cli.config import Command, config_option
from mvstream.cli.main import ALERTED, exit_code
from mvstream.cli.messages import alert, complain, count, show, warn
from mvstream.cli.options import (
    CLUSTERS,
    Number,
    OrWord,
    json_option,
    quiet_option,
    results_option,
    threads_option,
    wait_option,
)
from mvstream.cli.reading import read_options
from mvstream.explain.alerts import KINDS
from mvstream.imsc.settings import Settings
from mvstream.store import records
from mvstream.store.records import Absorbed, Labelled, PassedOver, Step
from mvstream.stream.job import ADJUSTABLE, Events, Job, Plan, Started

if TYPE_CHECKING:
    from mvstream.cli.terminal import Screen

NAMED_SKIPS = 10
"""Of the views passed over, this many get a line of text. The rest are counted."""

_LEAST = {spec.name: spec.metadata["range"][0] for spec in fields(Settings) if spec.metadata}
_REASONS = {
    "duplicate": "duplicate of view {}",
    "rolled_back": "was rolled back, so it is passed over; --again takes it in",
    "superseded": "a later reading took its place, so it is passed over",
    "late": "its period already counts as view {}, so it is passed over",
}


class _Kinds(click.types.StringParamType):
    """Kinds of alert, joined by commas."""

    name = "kinds"

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        words = {word.strip().replace("-", "_") for word in value.split(",")}
        if unknown := sorted(words - {*KINDS, "any"}):
            self.fail(f"{unknown[0]!r} is not one of {', '.join(KINDS)} or any.", param, ctx)
        return set(KINDS) if "any" in words else words


_OPTIONS: tuple[Callable[[Any], Any], ...] = (
    click.option(
        "-k",
        "--clusters",
        type=OrWord(CLUSTERS, ADJUSTABLE["clusters"]),
        metavar="N|auto",
        help="The number of clusters. With auto, as a new stream has, it is found and followed.",
    ),
    click.option(
        "--half-life",
        type=OrWord(Number(_LEAST["half_life"]), ADJUSTABLE["half_life"]),
        metavar="VIEWS|none",
        help="Halve a view's weight after this many more. In a new stream, nothing fades.",
    ),
    click.option(
        "--retire-after",
        type=OrWord(click.IntRange(_LEAST["retire_after"]), ADJUSTABLE["retire_after"]),
        metavar="VIEWS|never",
        help="Drop an instance that so many views in a row lack. A new stream drops none.",
    ),
    config_option(Settings),
    results_option,
    click.option(
        "--keep-results",
        type=click.IntRange(1),
        metavar="N",
        help="Keep only the newest N labels files. Default: all.",
    ),
    click.option("--final-only", is_flag=True, help="Take in every view, then cluster once."),
    click.option("--name", metavar="TEXT", help="What the history calls the view."),
    click.option("--again", is_flag=True, help="Take in a view that was seen or rolled back."),
    click.option(
        "--new-ids", is_flag=True, help="Accept ids that look like respelt known ones as new."
    ),
    click.option(
        "--fail-on",
        metavar="KIND,...",
        multiple=True,
        type=_Kinds(),
        help="Exit 10 if such an alert arose; the view is still saved. "
        f"The kinds are {', '.join(KINDS)}, and any.",
    ),
    wait_option,
    json_option,
    quiet_option,
    threads_option,
    click.option(
        "--scheduler",
        metavar="ADDRESS",
        help="Run the row blocks on this Dask cluster, which must share the storage.",
    ),
    read_options,
)


def stream_options(command: Command) -> Command:
    """Add the options of both commands."""
    for option in reversed(_OPTIONS):
        command = option(command)
    return command


def job_of(state: Path, options: dict[str, Any]) -> Job:
    """The job that a command's options describe."""
    typed = {name: options.pop(name) for name in ADJUSTABLE}
    adjustments = {
        name: None if value == ADJUSTABLE[name] else value
        for name, value in typed.items()
        if value is not None
    }
    planned = {spec.name: options.pop(spec.name) for spec in fields(Plan) if spec.name in options}
    return Job(state, Plan(adjustments=adjustments, **planned), **options)


def follow(
    events: Events, as_json: bool, quiet: bool, fail_on: Sequence[set[str]], dry_run: bool = False
) -> None:
    """Run a stream, show what it tells, and exit with the code of the gravest failure."""
    codes: set[int] = set()
    skipped: Counter[str] = Counter()
    words = not (as_json or quiet)
    with closing(events), _screen(as_json, quiet, dry_run) as screen:
        for event in events:
            if isinstance(event, Started):
                if screen:
                    screen.begin(event.name)
                continue
            record = event.record
            if as_json:
                unsaved = {"status": "dry_run"} if dry_run and isinstance(record, Step) else {}
                click.echo(records.encode(records.as_json(record) | unsaved), nl=False)
            if event.error:
                complain(str(event.error))
                codes.add(exit_code(event.error))
            elif isinstance(record, Step):
                for warning in () if quiet else record.warnings:
                    warn(f"{record.name}: {warning}")
                for each in event.alerts:
                    alert(f"{record.name}: {each.text} [{each.kind}]")
                    if any(each.kind in kinds for kinds in fail_on):
                        codes.add(ALERTED)
                if words and screen and screen.table:
                    screen.add(record)
                elif words:
                    show(("dry run, " if dry_run else "") + describe(record))
            elif words and isinstance(record, PassedOver):
                skipped[record.status.replace("_", " ")] += 1
                if skipped.total() <= NAMED_SKIPS:
                    show(f"{record.name}: {_REASONS[record.status].format(record.view)}")
    if skipped.total() > NAMED_SKIPS:
        kinds = ", ".join(f"{number} {status}" for status, number in skipped.items())
        show(f"{skipped.total()} views passed over in all: {kinds}")
    if codes:
        sys.exit(min(codes - {ALERTED}, default=ALERTED))  # that code says that all was saved


def _screen(as_json: bool, quiet: bool, dry_run: bool) -> "AbstractContextManager[Screen | None]":
    if quiet or not sys.stderr.isatty() or (as_json and sys.stdout.isatty()):
        return nullcontext()
    from mvstream.cli.terminal import Screen

    return Screen(table=sys.stdout.isatty(), dry_run=dry_run)


def describe(step: Step) -> str:
    """A history line in words."""
    parts = []
    if isinstance(step, Absorbed):
        if step.replaces:
            parts.append(f"replaces its {'earlier reading' if step.period else 'first part'}")
        if step.agreement is not None:
            parts.append(f"agreement {step.agreement:.2f}")
        parts.append(f"weight {step.weight:g}")
    if isinstance(step, Labelled):
        parts.append(f"{count(sum(step.sizes), 'instance')} in {count(step.clusters, 'cluster')}")
        parts.append(f"{step.moved} moved")
        if step.retired:
            parts.append(f"{step.retired} retired")
    if isinstance(step, Absorbed) and step.outliers:
        parts.append(count(step.outliers, "outlier"))
    return f"view {step.view}, {step.name}: {', '.join(parts)}, {step.seconds:.2f} s"
