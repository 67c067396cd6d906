"""The page that tells an operator how a stream is doing."""

from collections.abc import Iterator

import numpy as np

from mvstream.numerics.blocks import unit_rows
from mvstream.report import charts
from mvstream.report.page import Html, figures, page, section, table
from mvstream.store.checkpoint import Checkpoint
from mvstream.store.records import Absorbed, Labelled, Step, as_json
from mvstream.view import public_ids

LISTED_VIEWS = 500
LISTED_INSTANCES = 50


def stream_page(name: str, checkpoint: Checkpoint) -> bytes:
    """The report on the checkpoint called `name`."""
    state, steps = checkpoint.state, checkpoint.history.steps()
    taken = [step for step in steps if isinstance(step, Absorbed)]
    labelled = [step for step in steps if isinstance(step, Labelled)]
    headline = figures(
        ("views", f"{state.views:,}"),
        ("instances", f"{len(state.ids):,}"),
        ("clusters", state.settings.clusters),
        ("moved in the last step", f"{labelled[-1].moved:,}"),
        ("doubtful views", sum(step.doubtful for step in taken)),
    )
    sections = [
        *_warnings(steps),
        _map(checkpoint),
        *_over_time(taken, labelled),
        _least_certain(checkpoint),
        _last_steps(steps),
    ]
    return page(name, f"Last updated {_plain_time(steps[-1])} UTC", headline, sections)


def _plain_time(step: Step) -> str:
    return step.time.replace("T", " ").removesuffix("+00:00")


def _warnings(steps: list[Step]) -> Iterator[Html]:
    if warned := [(s.view, s.name, text) for s in reversed(steps) for text in s.warnings]:
        yield section(
            "Warnings",
            "Newest first. A view that is set aside does not change the labels.",
            table(("view", "name", "warning"), warned[:LISTED_VIEWS]),
            kind="wide alert",
        )


def _over_time(taken: list[Absorbed], labelled: list[Labelled]) -> Iterator[Html]:
    clustered = {step.view: step for step in labelled}
    numbers = list(clustered)
    yield section(
        "Cluster sizes",
        "After each view, in the map's colours. The figures are the current sizes.",
        charts.stacked_sizes(numbers, [list(step.sizes) for step in clustered.values()]),
    )
    views = np.array([step.view for step in taken])
    agreement, weight = np.array([(step.agreement, step.weight) for step in taken], float).T
    doubtful = np.array([step.doubtful for step in taken])
    yield section(
        "Agreement and weight",
        "Agreement with the model is about 0 for an unrelated view. Crosses mark doubtful views.",
        charts.agreement_and_weight(views, agreement, weight, doubtful),
    )
    yield section(
        "Instances that moved",
        "How many changed cluster at each view. In a settled stream, few do.",
        charts.bars(numbers, [step.moved for step in clustered.values()], "view", "moved"),
    )
    yield section(
        "Time",
        "Reading and computing each view, by stage. Start-up and saving are not included.",
        charts.stage_times(views.tolist(), [step.stages for step in taken]),
    )


def _last_steps(steps: list[Step]) -> Html:
    columns = ("view", "name", "time", "agreement", "weight", "moved", "seconds")
    counts = ("new_instances", "missing_instances", "filled_cells")
    lines = [as_json(step) | {"time": _plain_time(step)} for step in steps[::-1][:LISTED_VIEWS]]
    return section(
        "Views",
        f"The last {len(lines)} steps, newest first. Times are UTC.",
        table(
            (*columns, "new", "missing", "filled cells"),
            ([line.get(key) for key in (*columns, *counts)] for line in lines),
        ),
        kind="wide",
    )


def _map(checkpoint: Checkpoint) -> Html:
    n = len(checkpoint.state.ids)
    rows = charts.map_rows(n)
    factors = [k.u[rows] * np.sqrt(k.s * k.mass) for k in checkpoint.state.kernels if k.active]
    x = unit_rows(np.hstack(factors)).astype(np.float32)
    shown = "All instances" if len(rows) == n else f"A sample of {len(rows):,} instances"
    return section(
        "Map",
        f"{shown}, by cluster. Near points are alike; long distances mean little.",
        charts.cluster_map(x, checkpoint.clustering.labels[rows]),
    )


def _least_certain(checkpoint: Checkpoint) -> Html:
    clustering = checkpoint.clustering
    rows = np.argsort(clustering.confidence, kind="stable")[:LISTED_INSTANCES]
    ids = map(str, public_ids(checkpoint.state.ids[rows]))
    cells = zip(ids, clustering.labels[rows], clustering.confidence[rows].tolist(), strict=True)
    return section(
        "Least certain instances",
        "Confidence is 0 on the border between two clusters, and 1 deep inside one.",
        table(("id", "cluster", "confidence"), cells),
        kind="short",
    )
