"""Rows in a cluster's core get what a search of the anchors would give them."""

import numpy as np
import pytest

from mvstream.graph import nodes
from mvstream.graph.cores import fit_cores
from mvstream.graph.shortlists import Shortlists
from mvstream.numerics.blocks import unit_rows

ROWS = 100_000


def placed_both_ways(x, truth, monkeypatch):
    """By cores and by anchors alone, with the nodes labelled as their rows truly are."""
    count = truth.max() + 1
    fitted = nodes.fit_nodes(x.__getitem__, np.arange(ROWS), count, None, np.random.default_rng(0))
    votes = np.zeros((len(fitted.graph.mass), count))
    np.add.at(votes, (fitted.node, truth[fitted.rows]), 1)
    arguments = (
        fitted,
        x.__getitem__,
        ROWS,
        votes.argmax(1),
        np.eye(count, dtype="f")[votes.argmax(1)],
    )
    searched, search = [], Shortlists.nearest
    monkeypatch.setattr(
        Shortlists, "nearest", lambda self, x, k: searched.append(len(x)) or search(self, x, k)
    )
    quick, rows = nodes.place_rows(*arguments, by_cores=True), sum(searched)
    return quick, nodes.place_rows(*arguments), rows


def test_distinct_clusters_are_mostly_core_and_a_rare_one_is_kept(monkeypatch):
    rng = np.random.default_rng(0)
    truth = np.where(np.arange(ROWS) % 400 == 0, 4, np.arange(ROWS) % 4)
    x = unit_rows((7 * np.eye(5, 8)[truth] + rng.standard_normal((ROWS, 8))).astype("f"))
    quick, slow, searched = placed_both_ways(x, truth, monkeypatch)
    assert 0 < searched < 0.092 * (ROWS - nodes.CORE_ROWS)
    assert np.mean(quick.labels != slow.labels) < 5e-4
    assert np.mean(quick.labels[truth == 4] == 4) > 0.97
    assert np.quantile(abs(quick.confidence - slow.confidence), 0.98) < 0.05
    assert np.quantile(abs(quick.values - slow.values), 0.98) < 0.05


def test_rings_which_no_mean_tells_apart_keep_their_labels(monkeypatch):
    rng, truth = np.random.default_rng(0), np.arange(ROWS) % 2
    z = (1 + truth + 0.05 * rng.standard_normal(ROWS)) * np.exp(2j * np.pi * rng.random(ROWS))
    x = unit_rows(np.column_stack([z.real + 0.3 * truth, z.imag, np.full(ROWS, 3)]).astype("f"))
    quick, slow, _ = placed_both_ways(x, truth, monkeypatch)
    assert np.mean(slow.labels == truth) > 0.999
    assert np.mean(quick.labels == truth) > 0.999


@pytest.mark.parametrize("varying", ["confidence", "values"])
def test_a_cluster_that_varies_within_has_no_core(varying):
    rng, labels = np.random.default_rng(0), np.arange(2000) % 2
    x = unit_rows((7 * np.eye(2, 4)[labels] + rng.standard_normal((2000, 4))).astype("f"))
    given = {"confidence": np.ones(2000, "f"), "values": np.ones((2000, 1), "f")}
    given[varying][labels == 1] *= rng.random(given[varying][labels == 1].shape)
    assert np.isfinite(fit_cores(x, labels, **given).depth).tolist() == [True, False]
