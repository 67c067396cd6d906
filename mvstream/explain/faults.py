"""Compare a view with its feed's past, to find what a broken feed does to it."""

from collections.abc import Iterator

import numpy as np

from mvstream.explain.alerts import figure
from mvstream.explain.members import Index
from mvstream.explain.memory import Feed, Sample
from mvstream.explain.recognition import sources, variables
from mvstream.explain.rows import centre_and_spread, quantiles, with_columns
from mvstream.frozen import frozen
from mvstream.numerics.blocks import Floats, Ints, Mask

RECENT_VIEWS = 14
"""A feed's habits are those of so many views. Two weeks of daily views hold two weekends."""
COMPARED_CELLS, LEAST_ROWS = 1 << 16, 12
"""Columns are compared on about this many cells, and not at all on fewer rows than this."""
LEAST_SHIFT = 2.0
"""In spreads. Past this, a column's new values hardly overlap its old ones."""
SHIFT_MARGIN = 4.0
"""A shift must also be this many times what the column usually does from one view to the next."""
SURE_VIEWS = 3
"""Until a feed has had so many views to compare, a column is taken to move by one spread."""
STUCK_SHARE, VARIED_SHARE = 0.99, 0.5
"""A column is stuck if this share of the rows has one value, where under that share had."""


@frozen()
class Fault:
    """One thing that is wrong with a view. `subject` tells it from others of its kind."""

    kind: str
    subject: str
    text: str


def column_faults(feed: Feed, sample: Sample) -> tuple[list[Fault], Floats | None]:
    """The columns that shifted, stuck or went empty, and how far each column moved, in spreads.

    Sparse views are not compared: most of their columns say too little.
    """
    columns, past = sample.columns, feed.sample
    if sample.sparse or past.sparse or min(len(sample.ids), len(past.ids)) < LEAST_ROWS:
        return [], None
    most = max(COMPARED_CELLS // columns.width, 4 * LEAST_ROWS)
    places = sources(columns, past.columns)
    partners = Index(past.ids).find(sample.ids)
    paired = np.flatnonzero(partners >= 0)[:most]
    is_paired = len(paired) >= LEAST_ROWS
    new_rows, old_rows = (paired, partners[paired]) if is_paired else (slice(most), slice(most))
    new = sample.rows[new_rows].astype(np.float64)
    old = with_columns(past.rows[old_rows], places).astype(np.float64)

    was, spread = centre_and_spread(old)
    [now] = quantiles(new, 0.5)
    if is_paired:
        [moved] = quantiles(new - old, 0.5)
    else:  # other instances may be of other clusters, so only leaving the old range counts
        moved = now - np.clip(now, *quantiles(old, 0, 1))
    shifts = np.nan_to_num(np.abs(moved) / np.where(spread > 0, spread, np.inf))
    numeric = (
        places >= 0 if columns.categories is None else (places >= 0) & (columns.categories < 0)
    )
    empty = np.isnan(now) & (np.isnan(old).mean(axis=0) < VARIED_SHARE) & (places >= 0)
    stuck = numeric & (_share_of(new, now) >= STUCK_SHARE) & (_share_of(old, was) < VARIED_SHARE)
    stuck &= _share_of(old, now) < VARIED_SHARE
    stuck &= np.count_nonzero(~np.isnan(old) & (old != was), axis=0) >= LEAST_ROWS / 2
    stuck &= np.count_nonzero(~np.isnan(new), axis=0) >= LEAST_ROWS
    shifted = numeric & ~stuck & (shifts > _shift_limits(with_columns(feed.shifts, places)))
    name = columns.name
    faults = [Fault("columns_gone", name(at), f"{name(at)} (empty)") for at in _at(empty)]
    faults += [Fault("stuck", name(at), f"{name(at)} at {figure(now[at])}") for at in _at(stuck)]
    faults += [
        Fault("shifted", name(at), f"{name(at)} from {figure(was[at])} to {figure(now[at])}")
        for at in _at(shifted)
    ]
    return faults, np.minimum(shifts, np.finfo(np.float32).max / SHIFT_MARGIN / 2)


def lost_columns(feed: Feed, sample: Sample) -> Iterator[Fault]:
    """The feed's variables that a view lacks. One that was mostly empty or zero may come and go."""
    past = feed.sample
    if past.sparse or sample.sparse:
        return
    filled = (np.nan_to_num(past.rows) != 0).mean(axis=0) >= VARIED_SHARE
    if past.columns.categories is not None:
        filled |= past.columns.categories >= 0
    names, present = variables(past.columns), set(variables(sample.columns))
    for name in dict.fromkeys(names[at] for at in _at(filled)):
        if name not in present:
            yield Fault("columns_gone", name, name)


def lost_rows(earlier_counts: Ints, count: int, subject: str) -> Iterator[Fault]:
    """Under half of the feed's rows came. A count that it has had twice of late is usual."""
    ranked = np.sort(earlier_counts)
    if 2 * count < ranked[min(1, len(ranked) - 1)]:
        yield Fault(
            "rows_gone", "", f"{subject} has {count:,} of the usual {int(np.median(ranked)):,}"
        )


def _shift_limits(shifts: Floats) -> Floats:
    """A column's usual move is its second largest of late, so that one fault is not a habit."""
    usual = np.sort(shifts, axis=0)[-2] if len(shifts) > 1 else np.zeros(shifts.shape[1])
    if len(shifts) < SURE_VIEWS:
        usual = np.maximum(usual, 1)
    return np.maximum(SHIFT_MARGIN * usual, LEAST_SHIFT)


def _share_of(values: Floats, common: Floats) -> Floats:
    """For each column, the share of its values that equal its entry in `common`."""
    counts = np.count_nonzero(~np.isnan(values), axis=0)
    return np.count_nonzero(values == common, axis=0) / np.maximum(counts, 1)


def _at(mask: Mask) -> list[int]:
    return np.flatnonzero(mask).tolist()
