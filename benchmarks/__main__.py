"""python -m benchmarks DATA [SECTION...]: print the tables of docs/benchmarks.md."""

import os
import sys
import tempfile
from contextlib import chdir
from importlib import import_module
from pathlib import Path

import click

SECTIONS = (
    "speed",
    "scale",
    "width",
    "accuracy",
    "ablation",
    "streams",
    "papers",
    "robustness",
    "rmvc_speed",
    "rmvc_quality",
    "operator",
)


@click.command()
@click.argument("data", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.argument("sections", nargs=-1, type=click.Choice(SECTIONS))
def main(data: Path, sections: tuple[str, ...]) -> None:
    """Run the SECTIONS, by default all, on the labelled sets in the folder DATA."""
    from mvstream.numerics.blocks import threads

    data = data.resolve()
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # an installed package has its bytecode
    for section in sections or SECTIONS:
        module = import_module(f"benchmarks.{section}")
        with tempfile.TemporaryDirectory() as scratch, chdir(scratch), threads():
            print(module.tables(data), end="\n\n")
        sys.stdout.flush()


if __name__ == "__main__":
    main()
