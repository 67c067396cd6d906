"""`mvstream inspect`."""

import json
import sys
from typing import Any

import click

from mvstream.cli.main import EXIT_CODES
from mvstream.cli.messages import complain, count, show
from mvstream.cli.options import computing, json_option, views_argument
from mvstream.cli.reading import read_options
from mvstream.errors import BadInputError
from mvstream.views.options import ReadOptions

LISTED = 40


@click.command("inspect")
@views_argument(required=True)
@json_option
@read_options
def command(views: tuple[str, ...], as_json: bool, reading: ReadOptions) -> None:
    """List what files hold, the views that would be read, and how their values would be scaled.

    It exits with 65 if a file would be refused as it is named, after listing its keys.

    \b
    Examples:
      mvstream inspect data.mat
      mvstream inspect 'data.h5:views/*'
      mvstream inspect table.csv --id-column sensor --drop-columns notes
    """
    refused = False
    with computing(None):
        from mvstream.factor.intake import treatment
        from mvstream.views.describe import describe
        from mvstream.views.read import ids_across, rows_across

        known = rows_across(views, reading), ids_across(views, reading)
        for summary in (
            each for text in views for each in describe(text, reading, *known, treatment)
        ):
            if as_json:
                click.echo(json.dumps(summary))
            else:
                _show(summary)
            if summary["error"]:
                complain(summary["error"])
                refused = True
    if refused:
        sys.exit(EXIT_CODES[BadInputError])


def _show(summary: dict[str, Any]) -> None:
    arrays, views = summary["arrays"], summary["views"]
    show(f"{summary['file']} ({summary['format']}) holds:")
    rows = [
        (a["key"] or "(matrix)", " × ".join(map(str, a["shape"])), a["type"], a["role"] or "")
        for a in sorted(arrays, key=lambda array: array["role"] is None)
    ]
    _table(rows)
    show(f"{count(len(views), 'view')} would be read{':' * bool(views)}")
    _table(
        [
            (
                v["name"],
                f"{v['rows']} × {v['columns']}",
                "by id" if v["ids"] else "by position",
                "; ".join(v["treatment"]),
            )
            for v in views
        ]
    )
    for note in dict.fromkeys(note for view in views for note in view["notes"]):
        show(f"  note: {note}")


def _table(rows: list[Any]) -> None:
    widths = [max(map(len, column)) for column in zip(*rows[:LISTED], strict=True)]
    for row in rows[:LISTED]:
        show("  " + "  ".join(map(str.ljust, row, widths)).rstrip())
    if len(rows) > LISTED:
        show(f"  and {len(rows) - LISTED} more; --json lists all")
