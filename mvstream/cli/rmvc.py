"""`mvstream rmvc`."""

import json
import os
import sys
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from mvstream.cli.config import config_option, given
from mvstream.cli.messages import count, say, show_csv, warn
from mvstream.cli.options import (
    CLUSTERS,
    PATH,
    computing,
    json_option,
    quiet_option,
    threads_option,
    views_argument,
)
from mvstream.cli.reading import read_options
from mvstream.cli.report import check_report
from mvstream.errors import SettingsError, WriteError
from mvstream.rmvc.settings import Settings
from mvstream.store.atomic import replacing, writing
from mvstream.views.options import ReadOptions
from mvstream.views.spec import parse_spec

if TYPE_CHECKING:
    from mvstream.rmvc.result import Result

NOT_TEXT = (".npy", ".npz", ".h5", ".hdf5", ".h5ad", ".h5mu", ".mat", ".parquet", ".toml")
HEADER = b"id,label,outlier,"


@click.command("rmvc")
@views_argument(required=True)
@click.option(
    "-k",
    "--clusters",
    type=CLUSTERS,
    metavar="N",
    help="The number of clusters.  [default: found from the data]",
)
@click.option(
    "-o", "--output", type=PATH, metavar="FILE", help="Write the CSV here, not to stdout."
)
@click.option("--report", type=PATH, metavar="FILE.html", help="Also draw the result on a page.")
@click.option("--seed", type=int, metavar="N", help="Seed of every random choice.  [default: 0]")
@config_option(Settings)
@json_option
@quiet_option
@threads_option
@read_options
def command(
    views: tuple[str, ...],
    clusters: int | None,
    output: Path | None,
    report: Path | None,
    seed: int | None,
    configured: dict[str, Any],
    as_json: bool,
    quiet: bool,
    threads: int | None,
    reading: ReadOptions,
) -> None:
    """Find the clusters, their number and the outliers in a batch of views.

    VIEW is FILE, FILE:KEY or - for stdin. The CSV has id, label, outlier, outlier_score (higher is
    more outlying), then each view's weight: alpha_1, alpha_2 and so on. --json prints the summary
    on stdout in place of the CSV, so add -o to have both.

    \b
    Examples:
      mvstream rmvc shape.npy colour.npy texture.npy > labels.csv
      mvstream rmvc 'data.h5:views/*' -o labels.csv --json
      mvstream rmvc rna.csv protein.csv --id-column cell -k 12
    """
    settings = Settings(**configured, **given(clusters=clusters, seed=seed))
    output = None if output == Path("-") else output
    if output and output.suffix.lower() in NOT_TEXT:
        raise SettingsError(f"{output}: the output is CSV; name a .csv file")
    with computing(threads):
        from mvstream.rmvc.engine import cluster_views
        from mvstream.views.read import read_all

        if report:
            check_report(report)
        for path in filter(None, (output, report)):
            _check_output(path, views)
        result = cluster_views(read_all(views, reading), settings)
        if report:
            from mvstream.report.batch import batch_page

            with replacing(report) as file:
                file.write(batch_page(result))
    if output or not as_json:
        _write_table(result, output)
    if as_json:
        click.echo(json.dumps(result.summary(), allow_nan=False))
    if not quiet:
        for warning in result.warnings:
            warn(warning)
        for line in () if as_json else _describe(result):
            say(line)


def _check_output(path: Path, views: tuple[str, ...]) -> None:
    """Refuse, before any work is done, a path that holds an input or a model, or cannot be made."""
    with writing(path):
        Path(os.path.realpath(path)).parent.stat()
        if path.is_dir():
            raise WriteError(f"{path}: is a folder; name a file in it")
        if not path.is_file():
            return
    if not _is_earlier_output(path):  # the usual case is spared 60 ms of imports
        from mvstream.store.checkpoint import refuse_checkpoint

        refuse_checkpoint(path)
    for source in (parse_spec(text).path for text in views):
        with suppress(OSError):  # the reader says what is wrong with an input
            status = source.stat() if source else os.fstat(sys.stdin.fileno())
            if os.path.samestat(status, path.stat()):
                raise SettingsError(f"{path}: is an input, and would be lost; choose another name")


def _is_earlier_output(path: Path) -> bool:
    with suppress(OSError), path.open("rb") as file:
        return file.read(len(HEADER)) == HEADER
    return False


def _write_table(result: "Result", output: Path | None) -> None:
    from mvstream.store.table import csv_blocks

    columns = {
        "label": result.labels,
        "outlier": result.outlier,
        "outlier_score": result.outlier_score,
        **{f"alpha_{number}": alpha for number, alpha in enumerate(result.alpha.T, 1)},
    }
    blocks = csv_blocks(result.ids, columns)
    if output:
        with replacing(output) as file:
            file.writelines(blocks)
    else:
        show_csv(blocks)


def _describe(result: "Result") -> list[str]:
    summary = result.summary()
    lines = [
        f"{count(summary['instances'], 'instance')} in {count(len(result.views), 'view')}: "
        f"{count(result.clusters, 'cluster')}, {count(summary['outliers'], 'outlier')}"
    ]
    if result.candidates:
        votes = ", ".join(f"{c.clusters} ({c.vote:.0%})" for c in result.candidates)
        lines.append(f"counts by vote: {votes}; -k N asks for one")
    state = "converged in" if result.converged else "not converged after"
    return [
        *lines,
        f"{state} {count(summary['rounds'], 'round')}, {summary['seconds']['total']:.2f} s",
    ]
