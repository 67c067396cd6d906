"""Whatever views come, and however the settings change, a step gives a sound state or a refusal."""

from dataclasses import replace

import numpy as np
import pytest

from mvstream.errors import BadInputError
from mvstream.imsc.engine import absorb, cluster
from mvstream.imsc.settings import Settings
from mvstream.imsc.state import State
from mvstream.view import View


def awkward_rows(rng, kinds):
    columns = rng.choice([1, 3, 12, 70])
    x = rng.choice([0, 3, 30]) * rng.normal(size=(6, columns))[kinds]
    x += rng.normal(size=x.shape)
    forms = x, x, x.round(), x > 1, np.exp(x.clip(-9, 9)), np.exp(x.clip(-9, 3)).round(), 0 * x
    x = forms[rng.integers(len(forms))] * 1.0
    x[rng.random(x.shape) < rng.choice([0, 0, 0.3])] = rng.choice([np.nan, -9999])
    x[rng.random(len(x)) < rng.choice([0, 0, 0.5])] = rng.choice([np.nan, 0])
    return x


@pytest.mark.parametrize("seed", range(30))
def test_any_stream_stays_sound(seed):
    rng = np.random.default_rng(seed)
    n = rng.choice([8, 60, 150])
    kinds, state = rng.integers(4, size=2 * n), State(Settings(clusters=[None, 3][seed % 2]))
    for step in range(16):
        if rng.random() < 0.15:
            kinds = np.where(rng.random(2 * n) < rng.random(), rng.integers(6, size=2 * n), kinds)
        ids = np.arange(n) + rng.choice([0, 0, step * n // 16])
        ids = [ids, ids, ids[kinds[ids] < 2], ids[:2]][rng.integers(4)]
        name, values = [
            ("clusters", [None, 2, 5]),
            ("retire_after", [None, 1, 3]),
            ("half_life", [None, 0.5]),
        ][rng.integers(3)]
        changes = {name: values[rng.integers(len(values))]} if rng.random() < 0.25 else {}
        after = replace(state, settings=replace(state.settings, **changes))
        try:
            if len(ids):
                after, _ = absorb(after, View("view", awkward_rows(rng, kinds[ids]), ids))
            state, outcome = cluster(after)
        except BadInputError:
            continue
        result, asked = state.clustering, state.settings.clusters
        assert all(np.isfinite(kernel.u).all() for kernel in state.kernels)
        assert np.isfinite(result.embedding).all()
        assert np.isfinite(state.outlier_score).all()
        assert ((result.confidence >= 0) & (result.confidence <= 1)).all()
        assert sum(outcome.sizes) == len(result.labels) == len(state.ids)
        assert 0 <= result.labels.min() <= result.labels.max() < (asked or np.inf)
    assert state.views > 0
