"""`mvstream labels`."""

from pathlib import Path

import click

from mvstream.cli.messages import show_csv
from mvstream.cli.options import PATH, computing, state_argument


@click.command("labels")
@state_argument
@click.option(
    "-o",
    "--output",
    type=PATH,
    metavar="FILE",
    help="Write a .csv or .parquet file, or a .npz or .h5 file that also holds the embedding.",
)
@click.option(
    "--details", is_flag=True, help="Add last_seen, since, previous, outlier and outlier_score."
)
def command(state: Path, output: Path | None, details: bool) -> None:
    """Print the current labels as CSV.

    The columns are id, label and confidence. It never waits for a running update.

    \b
    Examples:
      mvstream labels model.h5 > labels.csv
      mvstream labels model.h5 -o labels.npz
      mvstream labels model.h5 --details
    """
    with computing(None):
        from mvstream.store.checkpoint import load
        from mvstream.store.export import export_labels
        from mvstream.store.results import labels_csv

        checkpoint = load(state, kernels=False)
        if output and output != Path("-"):
            export_labels(checkpoint.state, state, output, details)
        else:
            show_csv(labels_csv(checkpoint.state, details))
