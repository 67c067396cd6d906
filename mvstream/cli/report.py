"""`mvstream report`."""

from importlib.util import find_spec
from pathlib import Path

import click

from mvstream.cli.options import PATH, computing, state_argument
from mvstream.errors import SettingsError


@click.command("report")
@state_argument
@click.option(
    "-o", "--output", type=PATH, required=True, metavar="FILE.html", help="The page to write."
)
def command(state: Path, output: Path) -> None:
    """Draw how a stream is doing, on one self-contained page.

    It has a map of the instances, the clusters and each view's agreement over time, the warnings,
    and the least certain instances. It never waits for a running update.

    \b
    Examples:
      mvstream report model.h5 -o report.html
    """
    with computing(None):
        check_report(output)
        from mvstream.report.stream import stream_page
        from mvstream.store.atomic import replacing
        from mvstream.store.checkpoint import load

        page = stream_page(state.name, load(state))
    with replacing(output, like=state) as file:
        file.write(page)


def check_report(path: Path) -> None:
    """Refuse, before any work is done, a page that cannot be drawn or would replace other data."""
    from mvstream.store.checkpoint import is_checkpoint

    if find_spec("matplotlib") is None:
        raise SettingsError("a report needs matplotlib; install it with `pip install matplotlib`")
    if is_checkpoint(path) or path.suffix.lower() not in (".html", ".htm", ""):
        raise SettingsError(f"{path}: a report is a web page; name a .html file")
