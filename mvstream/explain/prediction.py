"""Label new rows by a vote of their nearest remembered rows. The stream is not changed."""

import numpy as np
from numpy.typing import NDArray

from mvstream.errors import BadInputError
from mvstream.explain import recognition
from mvstream.explain.alerts import listed
from mvstream.explain.coordinates import fitted_map
from mvstream.explain.likeness import likest
from mvstream.explain.members import Members
from mvstream.explain.memory import Columns, Feed, Memory, Sample
from mvstream.explain.rows import Rows, computable, gather, measured, stored_as, with_columns
from mvstream.explain.sampling import thinned
from mvstream.explain.voting import delegated, fit_vote
from mvstream.frozen import frozen
from mvstream.imsc.state import State
from mvstream.numerics.blocks import Ints, map_blocks, spaced
from mvstream.view import Ids, View, is_sparse

MOST_VOTED_ROWS = 20_000
"""For more rows than this, a vote on each would take longer than an update."""
PROBED_ROWS = 256


@frozen()
class Prediction:
    """A label for each row of a view."""

    ids: Ids
    labels: NDArray[np.int32]
    confidence: NDArray[np.float32]
    notes: tuple[str, ...]


def predict(state: State, memory: Memory, view: View, like: int | None = None) -> Prediction:
    """A row without values is put in the largest cluster with confidence 0, as in an update.

    `like` is the number of the view whose remembered rows vote, where several could.
    """
    view, members = thinned(view), Members.of(state)
    columns, height = Columns.of(view), view.matrix.shape[0]
    feed, notes = _feed(memory, view, columns, like)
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
        rows = stored_as(sample.rows, with_columns(_finite(view, block), sources))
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


def _feed(memory: Memory, view: View, columns: Columns, like: int | None) -> tuple[Feed, list[str]]:
    """The feed whose columns these are, and what the user should know of that choice."""
    named = recognition.namesake(memory, columns)
    feeds = recognition.relatives(memory, columns) or recognition.of_width(memory, columns)
    if not feeds:
        raise BadInputError(f"{view.name}: {_unknown(memory, columns)}")
    numbers = ", ".join(str(feed.view) for feed in feeds)
    if like is not None:
        if chosen := [feed for feed in feeds if feed.view == like]:
            return chosen[0], []
        raise BadInputError(
            f"{view.name}: view {like} is not remembered with such columns; give one of {numbers}"
        )
    if len(feeds) == 1 or (columns.names and feeds[0].sample.columns.names):
        return named or feeds[0], []
    feed = likest(feeds, gather(view.matrix, spaced(view.matrix.shape[0], PROBED_ROWS)))
    note = (
        f"views {numbers} have as many columns, and no names tell them apart; it is labelled by "
        f"view {feed.view}, {feed.name}, which it is most like; --like chooses another"
    )
    return feed, [note]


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
