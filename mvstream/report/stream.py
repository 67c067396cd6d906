"""The page that answers an operator's questions about a stream."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from mvstream.explain import outliers
from mvstream.explain.alerts import figure
from mvstream.explain.profiles import profiles
from mvstream.explain.selection import Selection
from mvstream.imsc.state import State
from mvstream.numerics.blocks import Ints, map_blocks, unit_rows
from mvstream.numerics.vectors import ENTRY_WIDTH, every_place, places_of
from mvstream.report import charts
from mvstream.report.changes import changes_sections, digest
from mvstream.report.page import Html, figures, page, plain_time, section, table
from mvstream.report.profiles import SHOWN_COLUMNS, profiles_section
from mvstream.store.checkpoint import Checkpoint
from mvstream.store.records import Absorbed, Labelled, Step, as_json
from mvstream.store.segments import read_changes
from mvstream.view import public_ids

SHOWN_VIEWS = 500
"""The page covers so many of the newest views."""
LISTED_INSTANCES = 50


def stream_page(name: str, checkpoint: Checkpoint, results: Sequence[Path]) -> bytes:
    """The report on the checkpoint called `name`, whose older changes are in those folders."""
    state, history = checkpoint.state, checkpoint.history
    steps = history.last_views(SHOWN_VIEWS)
    taken = [step for step in steps if isinstance(step, Absorbed)]
    labelled = [step for step in steps if isinstance(step, Labelled)]
    changes = read_changes(checkpoint.log, history.stream, results, Selection(steps[0].view))
    odd = outliers.newest_outliers(state)
    headline = figures(
        ("instances", f"{len(state.ids):,}"),
        ("clusters", labelled[-1].clusters),
        ("views", f"{state.views:,}"),
        ("alerts", f"{sum(len(step.alerts) for step in steps):,}"),
        ("just relabelled", f"{labelled[-1].moved:,}"),
        ("outliers now", f"{len(odd):,}"),
    )
    sections = [
        _alerts(steps),
        profiles_section(profiles(state, checkpoint.memory, SHOWN_COLUMNS)),
        *changes_sections(digest(changes), labelled),
        _outliers(outliers.described(state, checkpoint.memory, odd[:LISTED_INSTANCES]), len(odd)),
        _map(checkpoint),
        _least_certain(checkpoint),
        *_warnings(steps),
        *_solving(taken),
        _last_steps(steps),
    ]
    subtitle = f"Last updated {plain_time(steps[-1].time)}"
    if taken[-1].measured:
        subtitle += f", with the data of {plain_time(taken[-1].measured)}"
    if steps[0].view > 1:
        subtitle += f". It covers the last {SHOWN_VIEWS} views"
    return page(name, subtitle, headline, sections)


def _alerts(steps: list[Step]) -> Html:
    rows = [
        (step.view, plain_time(step.dated), alert.kind.replace("_", " "), alert.text, step.name)
        for step in reversed(steps)
        for alert in step.alerts
    ]
    if not rows:
        return section("Alerts", "None.", kind="wide calm")
    return section(
        "Alerts",
        "Newest first. Each is raised once, by the view in which its cause begins.",
        table(("view", "time", "kind", "what happened", "name"), rows),
        kind="wide alert",
    )


def _outliers(listed: list[outliers.Outlier], count: int) -> Html:
    if not listed:
        return section("Outliers in the last view", "None.")
    text = "A score above 1 is flagged. An outlier keeps its cluster."
    if count > len(listed):
        text += f" These are the {len(listed)} most odd of {count:,}."
    header = ["id", "cluster", "score"]
    rows = [[str(each.id), charts.chip(each.label), each.score] for each in listed]
    if any(each.oddity for each in listed):
        header += ["oddest column", "reading", "usual"]
        for row, oddity in zip(rows, (each.oddity for each in listed), strict=True):
            row += (
                [oddity.column, figure(oddity.value), figure(oddity.usual)] if oddity else [""] * 3
            )
    return section("Outliers in the last view", text, table(header, rows, ("reading", "usual")))


def _map(checkpoint: Checkpoint) -> Html:
    state = checkpoint.state
    shown = _of_interest(state)
    rows = shown[charts.map_rows(len(shown))]
    factors = [k.u[rows] * np.sqrt(k.s * k.mass) for k in state.kernels if k.active]
    x = unit_rows(np.hstack(factors)).astype(np.float32)
    crossed = np.isin(rows, outliers.newest_outliers(state))
    return section(
        "Map",
        f"{len(rows):,} instances by cluster, with outliers crossed. Near points are alike over "
        "all views; long distances mean little.",
        charts.cluster_map(x, checkpoint.clustering.labels[rows], crossed),
    )


def _of_interest(state: State) -> Ints:
    """The living instances; all of them if too few are living to be drawn."""
    living = places_of(state.living)
    return living if len(living) > 1 else every_place(len(state.ids))


def _least_certain(checkpoint: Checkpoint) -> Html:
    clustering, shown = checkpoint.clustering, _of_interest(checkpoint.state)
    confidence = clustering.confidence[:]

    def least(rows: Ints) -> Ints:
        return rows[np.argsort(confidence[rows], kind="stable")[:LISTED_INSTANCES]]

    rows = least(np.concatenate(map_blocks(lambda at: least(shown[at]), len(shown), ENTRY_WIDTH)))
    ids = map(str, public_ids(checkpoint.state.ids[rows]))
    chips = map(charts.chip, clustering.labels[rows].tolist())
    cells = zip(ids, chips, confidence[rows].tolist(), strict=True)
    return section(
        "Least certain instances",
        "Confidence is 0 on the border between two clusters, and 1 deep inside one.",
        table(("id", "cluster", "confidence"), cells),
    )


def _warnings(steps: list[Step]) -> Iterator[Html]:
    """A warning that many views repeat is listed once."""
    views: dict[str, list[Step]] = {}
    for step in reversed(steps):
        for text in step.warnings:
            views.setdefault(text, []).append(step)
    if views:
        rows = ((some[0].view, some[0].name, len(some), text) for text, some in views.items())
        yield section(
            "Warnings",
            "Newest first. A view that is set aside does not change the labels.",
            table(("last view", "name", "times", "warning"), rows),
            kind="wide short",
        )


def _solving(taken: list[Absorbed]) -> Iterator[Html]:
    views = np.array([step.view for step in taken])
    agreement, weight = np.array([(step.agreement, step.weight) for step in taken], float).T
    doubtful = np.array([step.doubtful for step in taken])
    yield section(
        "Agreement and weight",
        "Agreement with the model is about 0 for an unrelated view. Crosses mark doubtful views.",
        charts.agreement_and_weight(views, agreement, weight, doubtful),
    )
    yield section(
        "Time",
        "Reading and computing each view, by stage. Start-up and saving are not included.",
        charts.stage_times(views.tolist(), [step.stages for step in taken]),
    )


def _last_steps(steps: list[Step]) -> Html:
    columns = ("view", "name", "time", "agreement", "weight", "moved", "outliers", "seconds")
    counts = ("new_instances", "missing_instances", "filled_cells")
    lines = [as_json(step) | {"time": plain_time(step.dated)} for step in reversed(steps)]
    return section(
        "Views",
        "Newest first.",
        table(
            (*columns, "new", "missing", "filled cells"),
            ([line.get(key) for key in (*columns, *counts)] for line in lines),
        ),
        kind="wide short",
    )
