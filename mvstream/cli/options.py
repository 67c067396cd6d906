"""Options that several commands share."""

import math
from pathlib import Path
from typing import Any

import click


class Number(click.FloatRange):
    """A finite number in a range. click's own range lets `nan` through."""

    name = "number"

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        number = super().convert(value, param, ctx)
        if not math.isfinite(number):
            self.fail(f"{value} is not a finite number.", param, ctx)
        return number


PATH = click.Path(path_type=Path, readable=False)
"""Completes in a shell, and leaves it to the command to say what is wrong with the file."""

state_argument = click.argument("state", type=PATH)
threads_option = click.option(
    "--threads",
    type=click.IntRange(1, 1024),
    metavar="N",
    help="Threads to use. Default: OMP_NUM_THREADS and the like, else every CPU.",
)
json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON on stdout.")
quiet_option = click.option("-q", "--quiet", is_flag=True, help="Print no messages but errors.")
