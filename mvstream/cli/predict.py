"""`mvstream predict`."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from mvstream.cli.messages import show_csv, warn
from mvstream.cli.options import computing, quiet_option, state_argument, threads_option
from mvstream.cli.reading import read_options

if TYPE_CHECKING:
    from mvstream.views.options import ReadOptions


@click.command("predict")
@state_argument
@click.argument("view", type=click.Path(readable=False))
@click.option(
    "--like",
    type=click.IntRange(1),
    metavar="N",
    help="The earlier view whose columns these are. Default: found by names, else by values.",
)
@quiet_option
@threads_option
@read_options
def command(
    state: Path,
    view: str,
    like: int | None,
    quiet: bool,
    threads: int | None,
    reading: "ReadOptions",
) -> None:
    """Label rows without taking them in.

    VIEW has the columns of a recent view, and any ids. It prints id, label and confidence as CSV,
    writes nothing, and never waits for a running update.

    \b
    Examples:
      mvstream predict model.h5 newcomers.csv
    """
    with computing(threads):
        from mvstream.store.table import csv_blocks
        from mvstream.stream.predicting import predict_file

        name, found = predict_file(state, view, reading, like)
        for note in () if quiet else found.notes:
            warn(f"{name}: {note}")
        show_csv(csv_blocks(found.ids, {"label": found.labels, "confidence": found.confidence}))
