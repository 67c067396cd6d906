"""Label new rows by a vote of their nearest remembered rows. The stream is not changed."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from mvstream.errors import BadInputError
from mvstream.explain import recognition
from mvstream.explain.alerts import listed
from mvstream.explain.coordinates import fitted_map
from mvstream.explain.members import Members
from mvstream.explain.memory import Columns, Feed, Memory, Sample
from mvstream.explain.rows import Rows, computable, gather, is_sparse, like, measured, with_columns
from mvstream.explain.sampling import spaced, thinned
from mvstream.explain.voting import delegated, fit_vote
from mvstream.imsc.state import State
from mvstream.numerics.blocks import Ints, map_blocks
from mvstream.numerics.neighbours import nearest, nearest_others
from mvstream.view import Ids, View

MOST_VOTED_ROWS = 20_000
"""For more rows than this, a vote on each would take longer than an update."""
PROBED_ROWS = 256
MOSTLY_ZERO = 0.2
"""Rows with under this share filled are known better by which columns they fill than by values."""
CLEARLY_NEARER = 0.9
"""Of feeds without names, an older one is used only if its rows are this much nearer."""


@dataclass(frozen=True)
class Prediction:
    """A label for each row of a view."""

    ids: Ids
    labels: NDArray[np.int32]
    confidence: NDArray[np.float32]
    notes: tuple[str, ...]


def predict(state: State, memory: Memory, view: View) -> Prediction:
    """A row without values is put in the largest cluster with confidence 0, as in an update."""
    view, members = thinned(view), Members.of(state)
    columns, height = Columns.of(view), view.matrix.shape[0]
    feed, notes = _feed(memory, view, columns)
    sample, labels = feed.sample.labelled(members)
    sample, lacking = _shared(sample, columns)
    if lacking:
        notes.append(f"it is labelled without the columns that it lacks: {listed(lacking)}")
    mapping = fitted_map(sample, state) if len(labels) > 1 else None
    if mapping is None:
        raise BadInputError(
            f"{view.name}: its columns told no instances apart in view {feed.view}; "
            "give the columns of another view"
        )
    vote = fit_vote(mapping(sample.rows), labels)
    vote = delegated(vote) if height > MOST_VOTED_ROWS else vote
    sources = recognition.sources(sample.columns, columns)
    found = np.full(height, members.living_sizes[:-1].argmax(), np.int32)
    confidence = np.zeros(height, np.float32)

    def label(block: slice) -> None:
        rows = like(sample.rows, with_columns(_finite(view, block), sources))
        if len(present := np.flatnonzero(measured(rows))):
            x = mapping(rows if len(present) == rows.shape[0] else rows[present])
            found[block][present], confidence[block][present] = vote.cast(x)

    map_blocks(
        label,
        height,
        state.settings.kept_rank() if sample.sparse and is_sparse(view.matrix) else columns.width,
    )
    ids = np.arange(height) if view.ids is None else view.ids
    return Prediction(ids, found, confidence, (*view.notes, *notes))


def _finite(view: View, block: slice) -> Rows:
    """A block of rows. Infinity is refused, as it is in an update."""
    rows = computable(view.matrix[block])
    if np.isinf(rows.data if is_sparse(rows) else rows).any():
        row, column = (int(places[0]) for places in (abs(rows) == np.inf).nonzero())
        raise BadInputError(
            f"{view.name}: infinity at row {block.start + row}, column {column} (counting from 0); "
            "write a finite value there, or NaN if it is unknown"
        )
    return rows


def _feed(memory: Memory, view: View, columns: Columns) -> tuple[Feed, list[str]]:
    """The feed whose columns these are, and what the user should know of that choice."""
    named = recognition.namesake(memory, columns)
    feeds = [named] if named else recognition.relatives(memory, columns)[:1]
    feeds = feeds or recognition.of_width(memory, columns)
    if not feeds:
        raise BadInputError(f"{view.name}: {_unknown(memory, columns)}")
    if len(feeds) == 1:
        return feeds[0], []
    rows = gather(view.matrix, spaced(view.matrix.shape[0], PROBED_ROWS))
    filled = _filled(rows)
    is_empty = len(filled) < MOSTLY_ZERO * rows.shape[0] * columns.width
    gaps = [_surprise(feed, filled) if is_empty else _gap(feed, rows) for feed in feeds]
    feed = next(f for f, gap in zip(feeds, gaps, strict=True) if CLEARLY_NEARER * gap <= min(gaps))
    note = (
        f"{len(feeds)} earlier views have as many columns, and names do not tell them apart; "
        f"it is labelled by view {feed.view}, {feed.name}, which it is most like"
    )
    return feed, [note]


def _filled(rows: Rows) -> Ints:
    """The column of each value that is neither zero nor missing."""
    if is_sparse(rows):
        return rows.indices[~np.isnan(rows.data)]
    return np.nonzero(np.nan_to_num(rows))[1]


def _surprise(feed: Feed, filled: Ints) -> float:
    """The perplexity of the filled columns, given how often the feed fills each."""
    known = np.sort(_filled(feed.sample.rows))
    counts = known.searchsorted(filled, "right") - known.searchsorted(filled)
    shares = (counts + 1) / (len(known) + feed.sample.columns.width)
    return float(np.exp(-np.log(shares).sum() / max(len(filled), 1)))


def _gap(feed: Feed, rows: Rows) -> float:
    """How far rows lie from a feed's, where the feed's own lie 1 from each other."""
    old, new = (x.astype(np.float32) for x in recognition.standardised(feed.sample.rows, rows))
    if len(old) < 2:
        return np.inf
    rng = np.random.default_rng(0)
    own, theirs = nearest_others(old, 1, rng)[1], nearest(new, old, 1, rng)[1]
    return float(np.sqrt((theirs.mean() + 1e-6) / (own.mean() + 1e-6)))


def _shared(sample: Sample, columns: Columns) -> tuple[Sample, list[str]]:
    """The sample without the variables that a view lacks, and their names.

    A term or a category that a view does not name is zero there, and is kept.
    """
    names, given = recognition.variables(sample.columns), set(recognition.variables(columns))
    lacking = [name for name in dict.fromkeys(names) if name not in given]
    if sample.sparse or not given or not lacking:
        return sample, []
    kept: Ints = np.flatnonzero([name in given for name in names])
    return Sample.of(sample.columns.part(kept), sample.ids, sample.rows[:, kept]), lacking


def _unknown(memory: Memory, columns: Columns) -> str:
    if not memory.feeds:
        return "the checkpoint remembers no columns yet; first `update` it with a view of these"
    own, known = (_described(each) for each in (columns, memory.feeds[0].sample.columns))
    return (
        f"the stream remembers no view with its columns ({own}); give the columns of a recent "
        f"view, such as view {memory.feeds[0].view} ({known})"
    )


def _described(columns: Columns) -> str:
    return listed(columns.names) if columns.names else f"{columns.width} without names"
