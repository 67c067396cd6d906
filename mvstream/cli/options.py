"""Options that several commands share."""

import atexit
import gc
import math
import os
import sys
from collections.abc import Callable
from contextlib import AbstractContextManager
from importlib import import_module
from pathlib import Path
from typing import Any

import click

from mvstream.limits import MAX_CLUSTERS
from mvstream.numerics.cores import thread_count

COLLECTION_THRESHOLD = 200_000
"""New objects between searches for cycles. Python's 700 spends a twentieth of a small update on the
modules that it imports, and large arrays are freed without a search."""


class Number(click.FloatRange):
    """A finite number in a range. click's own range lets `nan` through."""

    name = "number"

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        number = super().convert(value, param, ctx)
        if not math.isfinite(number):
            self.fail(f"{value} is not a finite number.", param, ctx)
        return number


class OrWord(click.types.StringParamType):
    """A number, or one word that stands in place of any."""

    def __init__(self, number: click.IntRange | click.FloatRange, word: str) -> None:
        self._number, self._word, self.name = number, word, f"{number.name} or {word}"

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        if str(value).lower() == self._word:
            return self._word
        try:
            return self._number.convert(value, param, ctx)
        except click.BadParameter as error:
            self.fail(f"{error.message.removesuffix('.')}; {self._word!r} also works.", param, ctx)


CLUSTERS = click.IntRange(2, MAX_CLUSTERS)
PATH = click.Path(path_type=Path, readable=False)
"""Completes in a shell, and leaves it to the command to say what is wrong with the file."""

state_argument = click.argument("state", type=PATH)
threads_option = click.option(
    "--threads",
    type=click.IntRange(1, 1024),
    metavar="N",
    help="Threads to use. Default: OMP_NUM_THREADS and the like, else every CPU.",
)
wait_option = click.option(
    "--wait",
    type=Number(0),
    default=0.0,
    metavar="SECONDS",
    help="Wait this long for another run to end, before exiting with 75.",
)
results_option = click.option(
    "--out",
    type=PATH,
    metavar="DIR",
    help="Folder of the results. Default: model.results for model.h5.",
)
json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON on stdout.")
quiet_option = click.option(
    "-q", "--quiet", is_flag=True, help="Print no messages but errors and alerts."
)


def views_argument(required: bool) -> Callable[[Any], Any]:
    """VIEW..., as typed, with file names completed in a shell."""
    kind, shown = click.Path(readable=False), "VIEW..." if required else "[VIEW]..."
    return click.argument("views", nargs=-1, type=kind, required=required, metavar=shown)


def load_numpy() -> None:
    """Import numpy. If nothing else has yet, first make the start and the exit cheaper."""
    if "numpy" not in sys.modules:
        os.environ["OPENBLAS_NUM_THREADS"] = "1"  # or it starts threads that we never use
        gc.set_threshold(COLLECTION_THRESHOLD)
        atexit.register(gc.freeze)  # skips the garbage collection at exit
    import_module("numpy")


def computing(threads: int | None) -> AbstractContextManager[None]:
    """Honour --threads and the thread variables. Call it before numpy is imported."""
    count = thread_count(threads)
    load_numpy()
    from mvstream.numerics import blocks

    return blocks.threads(count)
