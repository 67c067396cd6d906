"""The coordinates in which a feed's rows are compared: those of the engine's own map."""

import numpy as np

from mvstream.explain.memory import Sample
from mvstream.factor.fit import ViewMap, fit_map
from mvstream.imsc.state import State


def fitted_map(sample: Sample, state: State) -> ViewMap | None:
    """The map for rows like these, or None if they are all the same."""
    assert state.clustering is not None
    settings, categories = state.settings, sample.columns.categories
    return fit_map(
        sample.rows,
        settings.kept_rank(state.clustering.clusters),
        np.random.default_rng(settings.seed),
        None if categories is None else categories.tolist(),
        settings.values,
    )
