"""Inputs that break tools of this kind."""

import json

import numpy as np
import pytest
from sklearn.metrics import adjusted_rand_score as ari

from mvstream.errors import BadInputError, TooFewInstancesError
from mvstream.numerics.blocks import threads
from mvstream.rmvc.engine import cluster_views
from mvstream.rmvc.settings import Settings
from mvstream.view import View
from tests.rmvc.shapes import blobs, cluster

VIEWS, TRUTH = blobs()


def test_ten_far_groups():
    views, truth = blobs(300, 10, spread=0.01)
    assert ari(cluster(views).labels, truth) == 1
    assert ari(cluster(views, clusters=10).labels, truth) == 1


def test_fewer_clusters_than_far_groups_splits_none_and_gives_both_counts():
    views, truth = blobs(300, 10, spread=0.01)
    result = cluster(views, clusters=3)
    assert result.clusters == 3
    assert len(set(zip(truth, result.labels, strict=True))) == 10
    assert "10 separate groups, more than the 3" in result.warnings[0]
    assert np.array_equal(result.labels, cluster(views, clusters=3).labels)


def test_a_line_and_far_clumps():
    rng = np.random.default_rng(0)
    line = np.outer(np.linspace(0, 1, 5000), np.ones(3))
    clumps = np.repeat(rng.normal(0, 30, (20, 3)), 8, axis=0) + rng.normal(0, 0.01, (160, 3))
    result = cluster([np.vstack([line, clumps])])
    assert result.converged
    assert (np.ptp(result.labels[5000:].reshape(20, 8), axis=1) == 0).all()


@pytest.mark.parametrize("count", [None, 3])
def test_three_quarters_of_the_rows_identical(count):
    views, truth = blobs(100, 2)
    views = [np.vstack([x, np.full((300, x.shape[1]), 2.0)]) for x in views]
    result = cluster(views, clusters=count)
    assert ari(result.labels, np.append(truth, [2] * 300)) == 1
    assert np.isfinite(result.outlier_score).all()


def test_every_row_repeated():
    assert ari(cluster([np.tile(x, (4, 1)) for x in VIEWS]).labels, np.tile(TRUTH, 4)) == 1


def test_a_few_distinct_rows_are_a_cluster_each():
    truth = np.arange(300) % 3
    assert ari(cluster([np.eye(3)[truth]]).labels, truth) == 1


def test_a_constant_column_and_a_constant_view_change_nothing():
    before = cluster(VIEWS)
    widened = np.column_stack([VIEWS[0], np.full(300, 14.62)])
    after = cluster([widened, np.full((300, 4), 7.0), *VIEWS[1:]])
    assert np.array_equal(after.labels, before.labels)
    np.testing.assert_allclose(after.alpha, np.insert(before.alpha, 1, 0, axis=1), atol=1e-3)
    assert after.warnings[0].startswith("view1: every column is constant")


@pytest.mark.parametrize(
    "change",
    [
        lambda x: x * 1e-12,
        lambda x: x * 1e60,
        lambda x: x + 1.7e12,
        lambda x: x.astype(">f8"),
        lambda x: (x * 20 + 128).astype(np.uint8),
        lambda x: x > 0,
    ],
)
def test_scale_and_type_do_not_matter(change):
    views, truth = blobs(widths=(30, 30, 30))
    assert ari(cluster([change(x) for x in views]).labels, truth) == 1


@pytest.mark.parametrize("views", [1, 3])
def test_one_row_at_a_million(views):
    spoiled = [x.copy() for x in VIEWS[:views]]
    spoiled[0][0] = 1e6
    result = cluster(spoiled)
    assert ari(result.labels[1:], TRUTH[1:]) > 0.99
    assert result.outlier_score.argmax() == 0
    assert result.outlier[0]


def test_nan_rows_are_absent_and_nan_cells_are_counted():
    x = VIEWS[0].copy()
    x[:20], x[30, 1], x[40, 2] = np.nan, np.nan, np.nan
    result = cluster([x, *VIEWS[1:]])
    assert ari(result.labels, TRUTH) == 1
    assert np.flatnonzero(result.alpha[:, 0] == 0).tolist() == list(range(20))
    assert result.filled_cells == 2


def test_an_instance_absent_from_every_view_is_reported():
    result = cluster([np.vstack([x, x[:1] * np.nan]) for x in VIEWS])
    assert ari(result.labels[:-1], TRUTH) == 1
    assert result.warnings[0].endswith("guesses: 1")


def test_one_column():
    truth = np.arange(300) % 3
    x = 10 * truth + np.random.default_rng(0).normal(size=300)
    assert ari(cluster([x[:, None]]).labels, truth) == 1


@pytest.mark.parametrize("count", [None, 2])
def test_eight_rows(count):
    views, truth = blobs(8, 2, spread=0.1)
    assert ari(cluster(views, clusters=count).labels, truth) == 1


def test_too_few_distinct_rows_are_refused_with_the_count():
    with pytest.raises(TooFewInstancesError, match="only 2 distinct instances, too few for 3"):
        cluster([np.eye(2)[np.arange(40) % 2]], clusters=3)
    with pytest.raises(TooFewInstancesError, match="only 8 distinct"):
        cluster(blobs(8)[0], clusters=9)
    with pytest.raises(TooFewInstancesError, match="view0: every column is constant"):
        cluster([np.ones((40, 3))])
    with pytest.raises(BadInputError, match="no view"):
        cluster([])


def awkward_view(rng, n):
    x = rng.normal(size=(n, rng.choice([1, 2, 5, 70])))
    x = [x, x.round(), x > 1.5, np.exp(8 * x), x[rng.integers(2, size=n)]][rng.integers(5)] * 1.0
    x[2:][rng.random(n - 2) < rng.choice([0, 0.3, 0.9])] = np.nan
    return x


@pytest.mark.parametrize("seed", range(60))
def test_awkward_input_gives_a_finite_result_or_is_refused(seed):
    rng = np.random.default_rng(seed)
    n = int(rng.choice([2, 3, 5, 12, 31, 90]))
    settings = {
        "kernel": str(rng.choice(["prepared", "linear"])),
        "graph": str(rng.choice(["joint", "mutual"])),
        "clusters": [None, 2, 4][rng.integers(3)],
        "neighbours": [None, 1][rng.integers(2)],
        "fusion": float(rng.choice([0, 1, 1000])),
    }
    try:
        result = cluster([awkward_view(rng, n) for _ in range(rng.integers(1, 4))], **settings)
    except TooFewInstancesError:
        return
    json.dumps(result.summary(), allow_nan=False)
    assert len(np.unique(result.labels)) == result.clusters
    assert settings["clusters"] in (None, result.clusters)
    for values in (result.alpha, result.outlier_score, result.representation):
        assert len(values) == n
        assert np.isfinite(values).all()


def test_small_views_give_the_same_in_groups_as_alone_although_their_buffer_is_reused(monkeypatch):
    views, buffer = blobs(widths=[6] * 11)[0], np.empty((300, 6))

    def refilled():
        for number, view in enumerate(views):
            buffer[:] = view
            yield View(f"view{number}", buffer)

    with threads(2):
        grouped = cluster_views(refilled(), Settings())
    monkeypatch.setattr("mvstream.rmvc.batch.SMALL_CELLS", 0)
    np.testing.assert_array_equal(grouped.alpha, cluster(views).alpha)
