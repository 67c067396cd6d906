"""`mvstream explain`."""

import json
from dataclasses import asdict
from pathlib import Path

import click

from mvstream.cli.messages import show, warn
from mvstream.cli.options import computing, json_option, state_argument
from mvstream.limits import TELLING_COLUMNS


@click.command("explain")
@state_argument
@click.option(
    "--columns",
    type=click.IntRange(1),
    default=TELLING_COLUMNS,
    show_default=True,
    metavar="N",
    help="The most columns to list for a cluster.",
)
@json_option
def command(state: Path, columns: int, as_json: bool) -> None:
    """Say what each cluster is.

    It gives each cluster's size, its most typical instances, and the columns that set it apart,
    the most telling first and in their own units. It never waits for a running update.

    \b
    Examples:
      mvstream explain model.h5
      mvstream explain model.h5 --json | jq '.clusters[0].columns[0]'
    """
    with computing(None):
        from mvstream.explain import wording
        from mvstream.explain.profiles import profiles
        from mvstream.store.checkpoint import load

        checkpoint = load(state, kernels=False, samples=True)
        found = profiles(checkpoint.state, checkpoint.memory, columns)
    if not checkpoint.memory.feeds:
        warn(f"{state}: remembers no columns yet; they are known from the next `update` on")
    if as_json:
        click.echo(json.dumps({"clusters": list(map(asdict, found))}, allow_nan=False))
        return
    titles = wording.titles(found)
    width = max((len(title) for some in titles for title in some), default=0)
    sides = max((len(column.side) for each in found for column in each.columns), default=0)
    for profile, own_titles in zip(found, titles, strict=True):
        typical = ", ".join(map(str, profile.typical))
        show(f"cluster {profile.label}: {wording.headcount(profile)}, such as {typical}")
        for title, column in zip(own_titles, profile.columns, strict=True):
            own, overall = wording.compared(column)
            show(f"  {title:<{width}}  {column.side:<{sides}}  {own}, against {overall} overall")
        if not profile.columns and checkpoint.memory.feeds:
            show("  no single column sets it apart")
