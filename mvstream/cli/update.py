"""`mvstream update`."""

from pathlib import Path
from typing import Any

import click

from mvstream.cli.options import Number, computing, state_argument, views_argument
from mvstream.cli.streaming import follow, job_of, stream_options
from mvstream.limits import LEAST_WEIGHT, MOST_WEIGHT


@click.command("update")
@state_argument
@views_argument(required=False)
@click.option(
    "--weight",
    type=Number(LEAST_WEIGHT, MOST_WEIGHT),
    default=1.0,
    metavar="W",
    help="How much each of these views counts; 1 by default.",
)
@click.option("--dry-run", is_flag=True, help="Show what would change, and write nothing.")
@stream_options
def command(
    state: Path,
    views: tuple[str, ...],
    configured: dict[str, Any],
    as_json: bool,
    quiet: bool,
    fail_on: tuple[set[str], ...],
    threads: int | None,
    **options: Any,
) -> None:
    """Take new views into a stream.

    VIEW is FILE, FILE:KEY or - for stdin. Each is saved before the next is read. A view seen before
    is passed over, and a bad one is named while the others go in, so it is safe to run this again.
    -k, --half-life and --retire-after hold from now on, and need no VIEW.

    \b
    Examples:
      mvstream update model.h5 wednesday.npz
      mvstream update model.h5 incoming/*.npz --quiet
      mvstream update model.h5 doubtful.csv --dry-run
      mvstream update model.h5 -k 12
      producer | mvstream update model.h5 - --json
    """
    job = job_of(state, options)
    if not views and not job.plan.adjustments:
        raise click.UsageError(
            "Missing argument 'VIEW...': name a view, or give -k, --half-life or --retire-after."
        )
    with computing(threads):
        from mvstream.stream.commands import update

        follow(update(job, views, configured), as_json, quiet, fail_on, job.dry_run)
