"""`mvstream changes`."""

from collections.abc import Iterator
from pathlib import Path

import click

from mvstream.cli.messages import show_csv, warn
from mvstream.cli.options import load_numpy, results_option, state_argument


@click.command("changes")
@state_argument
@click.option(
    "--since", metavar="VIEW|DATE", help="Begin with this view, or this date, such as 2026-03-01."
)
@click.option("--id", "instance", metavar="ID", help="List only this instance's history.")
@results_option
def command(state: Path, since: str | None, instance: str | None, out: Path | None) -> None:
    """List who changed cluster, and when, as CSV.

    The columns are id, view, time, event, from and to. An instance has moved, joined or retired.
    A cluster, which has no id, is born, ended, split, merged or regrouped.

    \b
    Examples:
      mvstream changes model.h5 --since 2026-03-01
      mvstream changes model.h5 --id pump-017
    """
    load_numpy()
    from mvstream.explain.selection import COLUMNS, Selection, table
    from mvstream.store.checkpoint import load
    from mvstream.store.layout import result_folders
    from mvstream.store.segments import read_changes
    from mvstream.store.table import csv_header, csv_lines

    selection = Selection.of(since, instance)
    checkpoint = load(state, kernels=False)
    folders = result_folders(state, out)

    def blocks() -> Iterator[bytes]:
        yield csv_header(COLUMNS)
        listed = 0
        for part in read_changes(checkpoint.log, checkpoint.history.stream, folders, selection):
            if isinstance(part, str):
                warn(f"{state}: {part}")
            else:
                listed += len(part.events)
                yield from csv_lines(list(table(part).values()))
        if instance is not None and not listed and not selection.among(checkpoint.state.ids).any():
            warn(f"{state}: has no instance {instance!r}; check its spelling")

    show_csv(blocks())
