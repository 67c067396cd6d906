"""`mvstream init`."""

from pathlib import Path
from typing import Any

import click

from mvstream.cli.config import given
from mvstream.cli.options import computing, state_argument, views_argument
from mvstream.cli.streaming import follow, job_of, stream_options
from mvstream.imsc.settings import Settings


@click.command("init")
@state_argument
@views_argument(required=True)
@click.option(
    "--seed",
    type=click.IntRange(0),
    metavar="N",
    help="Seed of every random choice. Default: 0.",
)
@click.option("--force", is_flag=True, help="Overwrite STATE and its results.")
@stream_options
def command(
    state: Path,
    views: tuple[str, ...],
    seed: int | None,
    force: bool,
    configured: dict[str, Any],
    as_json: bool,
    quiet: bool,
    fail_on: tuple[set[str], ...],
    threads: int | None,
    **options: Any,
) -> None:
    """Start a stream from its first views.

    STATE is the checkpoint to create. VIEW is FILE, FILE:KEY or - for stdin. If a file cannot be
    used, nothing is written. From stdin, each view is saved as it arrives.

    \b
    Examples:
      mvstream init model.h5 monday.npz tuesday.npz
      mvstream init model.h5 'data.h5:views/*' -k 10 --final-only
      mvstream init model.h5 first.csv -k 4 --id-column sensor --half-life 20
      producer | mvstream init model.h5 - -k 4 --json
    """
    job = job_of(state, options)
    settings = Settings(**configured, **job.plan.adjustments, **given(seed=seed))
    with computing(threads):
        from mvstream.stream.commands import initialise

        follow(initialise(job, views, settings, force), as_json, quiet, fail_on)
