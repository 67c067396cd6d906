"""`mvstream status`."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import Any

import click

from mvstream.cli.messages import show
from mvstream.cli.options import computing, json_option, state_argument
from mvstream.store import records


@click.command("status")
@state_argument
@json_option
def command(state: Path, as_json: bool) -> None:
    """Verify a checkpoint and sum it up.

    It shows the settings, views, cluster sizes and last update, and never waits for a running one.

    \b
    Examples:
      mvstream status model.h5
      mvstream status model.h5 --json | jq .views
    """
    with computing(None):
        summary = _summary(state)
    if as_json:
        click.echo(json.dumps(summary, allow_nan=False))
        return
    last = summary["last"]
    settings = (f"{k}={v}" for k, v in summary["settings"].items() if v is not None)
    rows = {
        "checkpoint": f"{state} (format {summary['format']})",
        "views": summary["views"],
        "instances": summary["instances"],
        "clusters": _count(summary),
        "sizes": _sizes(summary["sizes"]),
        "living": _sizes(summary["living_sizes"]),
        "last update": f"{summary['updated']}, {last['name']}, {last['seconds']:.2f} s",
        "warnings": "; ".join(last["warnings"]) or "none in the last update",
        "alerts": "; ".join(each["text"] for each in last["alerts"]) or "none in the last update",
        "rollback": f"{summary['earlier_states']} available, {summary['rolled_back']} undone",
        "settings": " ".join(settings),
    }
    for title, value in rows.items():
        show(f"{title:<12} {value}")


def _count(summary: dict[str, Any]) -> str:
    """The number of clusters, and if the data chose it, the others that it voted for."""
    count = summary["clusters"]
    if summary["settings"]["clusters"]:
        return str(count)
    votes = ", ".join(f"{each['clusters']} ({each['vote']:.0%})" for each in summary["candidates"])
    return f"{count}, found from the data" + (f"; the last vote: {votes}" if votes else "")


def _sizes(sizes: list[int]) -> str:
    """In order of cluster number. Where numbers have fallen out of use, each size has its own."""
    if all(sizes):
        return " ".join(map(str, sizes))
    return " ".join(f"{label}:{size}" for label, size in enumerate(sizes) if size)


def _summary(path: Path) -> dict[str, Any]:
    from mvstream.store.checkpoint import load
    from mvstream.store.layout import earlier_states

    checkpoint = load(path, kernels=False)
    state, history = checkpoint.state, checkpoint.history
    last = records.as_json(history.last())
    return {
        "format": checkpoint.version,
        "stream": history.stream,
        "views": state.views,
        "instances": len(state.ids),
        "clusters": last["clusters"],
        "candidates": list(map(asdict, checkpoint.clustering.candidates)),
        "sizes": last["sizes"],
        "living_sizes": last["living_sizes"] or last["sizes"],
        "updated": last["time"],
        "earlier_states": len(earlier_states(path)),
        "rolled_back": len(history.rolled_back),
        "settings": asdict(state.settings),
        "last": last,
    }
