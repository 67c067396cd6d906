"""`mvstream score`."""

import json
from dataclasses import asdict

import click

from mvstream.cli.messages import show
from mvstream.cli.options import computing, json_option
from mvstream.cli.reading import read_options
from mvstream.views.options import ReadOptions


@click.command("score")
@click.argument("labels", type=click.Path(readable=False))
@click.argument("truth", type=click.Path(readable=False))
@json_option
@read_options
def command(labels: str, truth: str, as_json: bool, reading: ReadOptions) -> None:
    """Compare labels with the true classes: ACC, NMI, ARI and purity.

    LABELS is a file that mvstream wrote, or - for stdin. TRUTH is FILE or FILE:KEY, where KEY is an
    array or a column; the reading options apply to it. Rows are matched by id if both have ids.

    \b
    Examples:
      mvstream score model.results/labels-000006.csv data.mat
      mvstream labels model.h5 | mvstream score - truth.csv:species
    """
    with computing(None):
        from mvstream.numerics.scores import scores
        from mvstream.views.classes import read_classes, truth_for

        found = read_classes(labels, ReadOptions())
        result = scores(found.values, truth_for(found, read_classes(truth, reading)))
    if as_json:
        click.echo(json.dumps(asdict(result)))
    else:
        show(
            f"ACC {result.acc:.4f}  NMI {result.nmi:.4f}  "
            f"ARI {result.ari:.4f}  purity {result.purity:.4f}"
        )
