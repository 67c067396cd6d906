"""The coordinates in which a feed's rows are compared: those of the engine's own map."""

from collections.abc import Callable

import numpy as np

from mvstream.explain.memory import Sample
from mvstream.explain.rows import Rows
from mvstream.factor.fit import fit_map
from mvstream.factor.sparse import is_mostly_zero
from mvstream.imsc.state import State
from mvstream.numerics.blocks import Floats, unit_rows

SPARSE_DIRECTIONS, SPARSE_DIRECTIONS_A_CLUSTER = 32, 2
"""Later directions of a sparse view fit the sample's own rare terms, which new rows lack."""


def fitted_map(sample: Sample, state: State) -> Callable[[Rows], Floats] | None:
    """The map for rows like these, or None if they are all the same."""
    assert state.clustering is not None
    settings, categories, count = (
        state.settings,
        sample.columns.categories,
        state.clustering.clusters,
    )
    found = fit_map(
        sample.rows,
        settings.kept_rank(count),
        np.random.default_rng(settings.seed),
        None if categories is None else categories.tolist(),
        settings.values,
    )
    if found is None:
        return None
    if not is_mostly_zero(sample.rows):
        return found.transform
    kept = max(SPARSE_DIRECTIONS, SPARSE_DIRECTIONS_A_CLUSTER * count)
    # A new row is shorter in the map than the rows that it was fitted on, so only angles count.
    return lambda rows: unit_rows(found.transform(rows)[:, :kept])
