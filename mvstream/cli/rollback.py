"""`mvstream rollback`."""

import json
from pathlib import Path

import click

from mvstream.cli.messages import count, show
from mvstream.cli.options import json_option, load_numpy, quiet_option, state_argument, wait_option
from mvstream.store import records


@click.command("rollback")
@state_argument
@wait_option
@json_option
@quiet_option
def command(state: Path, wait: float, as_json: bool, quiet: bool) -> None:
    """Undo the last update.

    The result files follow. Later runs pass over an undone view unless given --again. If STATE is
    damaged or gone, this restores the newest earlier state that is intact.

    \b
    Examples:
      mvstream rollback model.h5
      mvstream rollback model.h5 --wait 60
    """
    load_numpy()
    from mvstream.store.undo import rollback

    done = rollback(state, wait)
    views = done.checkpoint.state.views
    if as_json:
        undone = [records.as_json(step) for step in done.undone]
        click.echo(json.dumps({"views": views, "undone": undone}, allow_nan=False))
    elif not quiet:
        for step in done.undone:
            what = f"view {step.view}, " if isinstance(step, records.Absorbed) else ""
            show(f"undid {what}{step.name}")
        if done.unreadable:
            show(f"kept the unreadable checkpoint as {done.unreadable}")
        show(f"{state} is back at {count(views, 'view')}")
        if not done.undone:
            show("give later views to `update` again, if you still have them")
        elif any(isinstance(step, records.Absorbed) for step in done.undone):
            show("`update` will pass over what was undone, unless given --again")
