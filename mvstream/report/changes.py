"""The part of the stream's page that says who changed, and when."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from mvstream.explain.changes import JOINED, MOVED, RETIRED, Changes
from mvstream.explain.selection import records
from mvstream.imsc.numbering import overlaps
from mvstream.numerics.blocks import Mask
from mvstream.report import charts
from mvstream.report.flows import Flow, flows_chart
from mvstream.report.page import Html, element, plain_time, section, table
from mvstream.store.records import Absorbed, Labelled

LISTED_CHANGES = 200


@dataclass
class Digest:
    """What the page needs of a log that may be too long to hold."""

    flows: Counter[Flow] = field(default_factory=Counter)
    """How many instances each flow carried."""
    totals: Counter[int] = field(default_factory=Counter)
    """By kind of event."""
    newest: Changes = field(default_factory=Changes)
    """The last moves, and the last events of clusters."""
    gaps: list[str] = field(default_factory=list)


def digest(parts: Iterable[Changes | str]) -> Digest:
    """Sum up all that `read_changes` yields."""
    result = Digest()
    for part in parts:
        if isinstance(part, str):
            result.gaps.append(part)
            continue
        events = part.events
        kinds, own = events["kind"], events["of_instance"]
        result.totals.update(dict(enumerate(np.bincount(kinds[own]).tolist())))
        flowed = own & (kinds != JOINED) & (kinds != RETIRED)
        views, ends = part.steps["view"].tolist(), np.cumsum(part.steps["count"])[:-1]
        for view, some, moved in zip(
            views, np.split(events, ends), np.split(flowed, ends), strict=False
        ):
            pairs = overlaps(some["from"][moved], some["to"][moved])
            for source, target, count in sorted(
                zip(*(each.tolist() for each in pairs), strict=True)
            ):
                result.flows[Flow(view, source, target)] += count
        listed = Changes.joined([result.newest, part.where((kinds == MOVED) | ~own)])
        of_instance = listed.events["of_instance"]
        result.newest = listed.where(_last(of_instance) | _last(~of_instance))
    return result


def _last(wanted: Mask) -> Mask:
    return wanted & (np.cumsum(wanted[::-1])[::-1] <= LISTED_CHANGES)


def changes_sections(found: Digest, steps: Sequence[Labelled]) -> Iterator[Html]:
    """The flows and the moves over these steps."""
    clustered = {step.view: step for step in steps}
    dates = {s.view: s.measured for s in steps if isinstance(s, Absorbed) and s.measured}
    sizes = {view: step.living_sizes or step.sizes for view, step in clustered.items()}
    alerted = sorted({step.view for step in steps if step.alerts})
    rows = records(found.newest)[::-1]
    own = [
        (row["view"], plain_time(row["time"]), row["event"], *_chips(row))
        for row in rows
        if row["id"] is None
    ]
    yield section(
        "Flows between clusters",
        "Each band is a cluster, as thick as its living members are many. Arrows show the "
        "largest flows of instances, and triangles the views with alerts.",
        flows_chart(sizes, found.flows, alerted, dates),
        *([table(("view", "time", "event of a cluster", "from", "to"), own)] if own else []),
        *(element("p", gap[0].upper() + gap[1:] + ".") for gap in found.gaps),
        kind="wide",
    )
    moves = [
        (str(row["id"]), row["view"], plain_time(row["time"]), *_chips(row))
        for row in rows
        if row["id"] is not None
    ]
    moved, joined, retired = (found.totals[kind] for kind in (MOVED, JOINED, RETIRED))
    text = f"Since view {steps[0].view}: {moved:,} moved, {joined:,} joined, {retired:,} retired."
    if moved > len(moves):
        text += f" These are the last {len(moves)} moves; mvstream changes lists all."
    listing = [table(("id", "view", "time", "from", "to"), moves)] if moves else []
    yield section("Who moved", text, *listing)


def _chips(row: dict[str, Any]) -> list[Html | None]:
    return [None if row[key] is None else charts.chip(row[key]) for key in ("from", "to")]
