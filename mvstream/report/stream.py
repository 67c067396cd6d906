"""The page that tells an operator how a stream is doing."""

from collections.abc import Iterator

import numpy as np

from mvstream.numerics.blocks import unit_rows
from mvstream.report import charts
from mvstream.report.page import Html, figures, page, section, table
from mvstream.store.checkpoint import Checkpoint
from mvstream.store.history import Record
from mvstream.view import public_ids

LISTED_VIEWS = 500
LISTED_INSTANCES = 50


def stream_page(name: str, checkpoint: Checkpoint) -> bytes:
    """The report on the checkpoint called `name`."""
    state, records = checkpoint.state, checkpoint.history.records()
    for record in records:
        record["time"] = record["time"].replace("T", " ").removesuffix("+00:00")
    taken = [record for record in records if record["hash"]]
    headline = figures(
        ("views", f"{state.views:,}"),
        ("instances", f"{len(state.ids):,}"),
        ("clusters", state.settings.clusters),
        ("moved in the last step", f"{records[-1]['moved']:,}"),
        ("doubtful views", sum(record["doubtful"] for record in taken)),
    )
    updated = records[-1]["time"]
    return page(
        name, f"Last updated {updated} UTC", headline, _sections(checkpoint, records, taken)
    )


def _sections(checkpoint: Checkpoint, records: list[Record], taken: list[Record]) -> Iterator[Html]:
    warned = [(r["view"], r["name"], text) for r in reversed(records) for text in r["warnings"]]
    if warned:
        yield section(
            "Warnings",
            "Newest first. A view that is set aside does not change the labels.",
            table(("view", "name", "warning"), warned[:LISTED_VIEWS]),
            kind="wide alert",
        )
    yield _map(checkpoint)

    clustered = {record["view"]: record for record in records if record["sizes"]}
    numbers = list(clustered)
    yield section(
        "Cluster sizes",
        "After each view, in the map's colours. The figures are those of now.",
        charts.stacked_sizes(numbers, [record["sizes"] for record in clustered.values()]),
    )
    views, doubtful = (np.array([record[key] for record in taken]) for key in ("view", "doubtful"))
    agreement, weight = (
        np.array([r[key] for r in taken], float) for key in ("agreement", "weight")
    )
    yield section(
        "Agreement and weight",
        "Agreement with the model is about 0 for an unrelated view. Crosses mark doubtful views.",
        charts.agreement_and_weight(views, agreement, weight, doubtful),
    )
    yield section(
        "Instances that moved",
        "How many changed cluster at each view. In a settled stream, few do.",
        charts.bars(numbers, [record["moved"] for record in clustered.values()], "view", "moved"),
    )
    yield section(
        "Time",
        "Reading and computing each view, by stage. Start-up and saving are not included.",
        charts.stage_times(views.tolist(), [record["stages"] for record in taken]),
    )
    yield _least_certain(checkpoint)
    columns = ("view", "name", "time", "agreement", "weight", "moved", "seconds")
    counts = ("new_instances", "missing_instances", "filled_cells")
    yield section(
        "Views",
        f"The last {min(len(records), LISTED_VIEWS)} steps, newest first. Times are UTC.",
        table(
            (*columns, "new", "missing", "filled cells"),
            ([r.get(key) for key in (*columns, *counts)] for r in records[::-1][:LISTED_VIEWS]),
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
