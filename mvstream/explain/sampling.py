"""Choose the rows that are remembered.

An instance's turn comes from a hash of its id, so one view after another is sampled at the same
instances, and their rows can be compared.
"""

from dataclasses import replace
from typing import Any

import numpy as np

from mvstream.explain.members import Members, hashes, places_by_hash
from mvstream.explain.memory import FEED_BYTES, Columns, Sample
from mvstream.explain.rows import gather, measured, with_columns
from mvstream.frozen import frozen
from mvstream.numerics.blocks import Ints, spaced
from mvstream.numerics.rows import stacked
from mvstream.view import Ids, Matrix, View, is_sparse

MOST_ROWS = 8192
MOST_CANDIDATES = 8 * MOST_ROWS
"""Only so many rows of a view have their labels looked up, to find those of small clusters."""
SMALL_CLUSTER_SHARE = 0.25
"""A small cluster gets this part of the rows that an even split would give it."""
MOST_DENSE_COLUMNS = 32_768
"""Of a wider view, evenly spaced columns are kept. Otherwise only a few of its rows would fit."""
PROBED_ROWS = 32
SPARSE_FILL, LEAST_SPARSE_COLUMNS = 0.1, 512
"""A dense view this empty and this wide is remembered as a sparse one, so that more rows fit."""


@frozen()
class _Strided:
    """Every `step`th column of a matrix."""

    matrix: Matrix
    step: int

    @property
    def shape(self) -> tuple[int, ...]:
        return self.matrix.shape[0], -(-self.matrix.shape[1] // self.step)

    def __getitem__(self, rows: slice, /) -> Any:
        return self.matrix[rows][:, :: self.step]


def thinned(view: View) -> View:
    """The view with the columns that are remembered. It is the view itself unless very wide."""
    width = view.matrix.shape[1]
    if width <= MOST_DENSE_COLUMNS or is_sparse(view.matrix):
        return view
    step = -(-width // MOST_DENSE_COLUMNS)
    names = view.columns or tuple(map(Columns(width).name, range(width)))
    categories = view.categories and view.categories[::step]
    matrix = _Strided(view.matrix, step)
    return replace(view, matrix=matrix, columns=names[::step], categories=categories)


def draw(view: View, members: Members) -> tuple[Sample, int]:
    """A sample of a view that was taken in, and about how many of its rows have values."""
    height, columns = view.matrix.shape[0], Columns.of(view)
    ids = members.ids[:height] if view.ids is None else view.ids
    probe = gather(view.matrix, spaced(height, PROBED_ROWS))
    probe = probe[np.flatnonzero(measured(probe) | ~measured(probe).any())]
    sparse = is_sparse(probe) or (
        columns.width >= LEAST_SPARSE_COLUMNS and np.mean(probe != 0) < SPARSE_FILL
    )
    probe = gather(probe, np.arange(probe.shape[0]), sparse)
    room = _room(Sample.of(columns, ids[: probe.shape[0]], probe))
    if height > MOST_CANDIDATES:
        candidates = places_by_hash(ids, lambda mixed: mixed < MOST_CANDIDATES * 2**64 // height)
    else:
        candidates = np.arange(height)
    chosen = candidates[_in_turn(ids[candidates], members)[:room]]
    rows = gather(view.matrix, chosen, sparse)
    present = np.flatnonzero(measured(rows) & (members.find(ids[chosen]) >= 0))
    sample = Sample.of(columns, ids[chosen[present]], rows[present])
    return _bounded(sample), round(height * len(present) / len(chosen))


def merged(new: Sample, old: Sample, sources: Ints, members: Members) -> Sample:
    """The new rows, and the old ones of living instances that those lack.

    `sources` has the place among the old columns of each new one.
    """
    old_places, new_places = members.find(old.ids), members.find(new.ids)
    spare = (old_places >= 0) & members.living[old_places] & ~np.isin(old_places, new_places)
    if not spare.any():
        return new
    ids = members.ids[np.r_[new_places, old_places[spare]]]
    rows = stacked([new.rows, with_columns(old.rows[np.flatnonzero(spare)], sources)])
    order = _in_turn(ids, members)[: _room(new)]
    return _bounded(Sample.of(new.columns, ids[order], rows[order]))


def _in_turn(ids: Ids, members: Members) -> Ints:
    """The order in which instances enter a sample. Those of small clusters come sooner."""
    sizes = members.living_sizes
    even_size = sizes.sum() / max(np.count_nonzero(sizes), 1)
    boosts = np.maximum(SMALL_CLUSTER_SHARE * even_size / np.maximum(sizes, 1), 1)
    return np.argsort(hashes(ids) / boosts[members.labels_of(ids)])


def _room(sample: Sample) -> int:
    """How many rows like these a feed can keep."""
    return int(np.clip(FEED_BYTES * len(sample.ids) // max(sample.row_bytes, 1), 1, MOST_ROWS))


def _bounded(sample: Sample) -> Sample:
    while len(sample.ids) > (room := _room(sample)):
        sample = sample.part(np.arange(room))
    return sample
