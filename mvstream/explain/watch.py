"""After a view is taken in: raise its alerts, and remember a sample of it."""

import json
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from mvstream.explain import recognition
from mvstream.explain.alerts import Alert, listed
from mvstream.explain.faults import RECENT_VIEWS, Fault, column_faults, lost_columns, lost_rows
from mvstream.explain.members import Members
from mvstream.explain.memory import Feed, Memory, Sample
from mvstream.explain.rows import with_columns
from mvstream.explain.sampling import draw, merged, thinned
from mvstream.frozen import frozen
from mvstream.numerics.blocks import Floats
from mvstream.view import View

LASTING_VIEWS = 3
"""Once a column has been wrong in so many views in a row, that is how the feed now is."""
_SPOILING = ("shifted", "stuck", "columns_gone")
"""A view with such a fault does not replace the rows that are remembered, until the fault lasts."""
_WORDING = {
    "shifted": "a column shifted: {}; check the sensor and its units",
    "stuck": "a column is stuck: {}; check the sensor",
    "columns_gone": "columns that earlier views had are gone: {}; check the export",
    "rows_gone": "most rows are gone: {}; check the export",
    "shuffled": "its columns are known, but its rows no longer fit their ids; check the export",
}


@frozen()
class Verdict:
    """What is known of a view that was taken in."""

    view: int
    new_instances: int
    doubtful: bool
    set_aside: bool
    running: bool
    """It is a period that has not ended. Its rows are counted when the feed's next view comes."""


def watch(
    memory: Memory, view: View, members: Members, verdict: Verdict
) -> tuple[Memory, list[Alert]]:
    """The memory with this view in it, and the alerts for the faults that begin with it."""
    alerts = []
    if verdict.set_aside and not memory.setting_aside:
        alerts.append(Alert("set_aside", "it is set aside, so the labels do not follow it"))
    memory = replace(memory, setting_aside=verdict.set_aside)
    sample, count = draw(thinned(view), members)
    if not len(sample.ids):
        return memory, alerts

    own = recognition.feed_of(memory, sample, members)
    kin = [feed for feed in recognition.relatives(memory, sample.columns) if feed is not own]
    is_current = own is not None and verdict.view - own.offered <= RECENT_VIEWS
    faults = list(lost_columns(kin[0], sample)) if kin and not is_current else []
    shifts, past = None, own or next(iter(kin), None)
    if past:
        found, shifts = column_faults(past, sample)
        if sample.columns.names or len(past.row_counts) > 1:  # or it may only resemble that feed
            faults += found
        if past.running and len(past.row_counts) > 1:
            faults += lost_rows(past.row_counts[:-1], past.row_counts[-1], f"view {past.offered}")
        elif not verdict.running and 2 * verdict.new_instances < count:  # a new site may be smaller
            faults += lost_rows(past.row_counts, count, "it")
    if own and own.trusted and len(own.row_counts) > 1 and verdict.doubtful and not faults:
        faults.append(Fault("shuffled", "", ""))

    before = json.loads(past.faults_json) if past else {}
    lasted = {key: before.get(key, 0) + 1 for key in map(_key, faults)}
    begun = [fault for fault in faults if lasted[_key(fault)] == 1]
    spoiling = [lasted[_key(fault)] for fault in faults if fault.kind in _SPOILING]
    feed = Feed(
        sample=sample,
        view=verdict.view,
        name_json=json.dumps(view.name),
        offered=verdict.view,
        trusted=not verdict.set_aside,
        running=verdict.running,
        row_counts=np.array([count]),
        shifts=_no_shifts(sample),
        faults_json=json.dumps(lasted),
    )
    if own:
        feed = _continued(own, feed, shifts, max(spoiling, default=0), members)
    return memory.with_feed(feed, instead_of=own), _worded(begun) + alerts


def _continued(old: Feed, new: Feed, shifts: Floats | None, spoilt: int, members: Members) -> Feed:
    """The feed after one more view, whose columns have been wrong for `spoilt` views."""
    counts = np.r_[old.row_counts, new.row_counts][-RECENT_VIEWS:]
    keeps_old = 0 < spoilt < LASTING_VIEWS or (old.trusted and not new.trusted)
    if keeps_old:
        new = replace(new, view=old.view, name_json=old.name_json, trusted=old.trusted)
    sample = old.sample if keeps_old else new.sample
    places = recognition.sources(sample.columns, old.sample.columns)
    if not keeps_old and not spoilt and old.trusted:
        sample = merged(sample, old.sample, places, members)
    recent = _no_shifts(sample)
    if not sample.sparse and not old.sample.sparse:
        recent = with_columns(old.shifts, places)
        if shifts is not None:
            moves = with_columns(
                shifts[None], recognition.sources(sample.columns, new.sample.columns)
            )
            recent = np.vstack([recent, moves])[-RECENT_VIEWS:].astype(np.float32)
    return replace(new, sample=sample, row_counts=counts, shifts=recent)


def _no_shifts(sample: Sample) -> NDArray[np.float32]:
    """The empty record of a feed that has had nothing to compare."""
    return np.empty((0, 0 if sample.sparse else sample.columns.width), np.float32)


def _key(fault: Fault) -> str:
    return f"{fault.kind} {fault.subject}"


def _worded(faults: list[Fault]) -> list[Alert]:
    """One alert for each kind of fault."""
    texts = {kind: [fault.text for fault in faults if fault.kind == kind] for kind in _WORDING}
    return [
        Alert(kind, _WORDING[kind].format(listed(some))) for kind, some in texts.items() if some
    ]
