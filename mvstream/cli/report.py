"""`mvstream report`."""

from importlib.util import find_spec
from pathlib import Path

import click

from mvstream.cli.options import PATH, computing, results_option, state_argument
from mvstream.errors import SettingsError


@click.command("report")
@state_argument
@click.option(
    "-o", "--output", type=PATH, required=True, metavar="FILE.html", help="The page to write."
)
@results_option
def command(state: Path, output: Path, out: Path | None) -> None:
    """Draw a stream on one self-contained page.

    It has the alerts, what each cluster is, the flows between clusters, who moved, the outliers
    and a map. It never waits for a running update.

    \b
    Examples:
      mvstream report model.h5 -o report.html
    """
    with computing(None):
        check_report(output)
        from mvstream.report.stream import stream_page
        from mvstream.store.atomic import replacing
        from mvstream.store.checkpoint import load
        from mvstream.store.layout import result_folders

        page = stream_page(state.name, load(state), result_folders(state, out))
    with replacing(output, like=state) as file:
        file.write(page)


def check_report(path: Path) -> None:
    """Refuse, before any work is done, a page that cannot be drawn or would replace other data."""
    from mvstream.store.checkpoint import is_checkpoint

    if find_spec("matplotlib") is None:
        raise SettingsError("a report needs matplotlib; install it with `pip install matplotlib`")
    if is_checkpoint(path) or path.suffix.lower() not in (".html", ".htm", ""):
        raise SettingsError(f"{path}: a report is a web page; name a .html file")
