"""Clusters, their number and noise, on generated data."""

import numpy as np
import pytest
from sklearn.metrics import adjusted_rand_score as ari

from mvstream.numerics.blocks import threads
from tests.rmvc.shapes import blobs, circles, cluster, letters


@pytest.mark.parametrize("seed", range(3))
def test_five_letters_give_five_clusters(seed):
    views, truth = letters(seed=seed)
    result = cluster(views)
    assert result.clusters == 5
    assert ari(result.labels, truth) > 0.99


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(("n", "views"), [(500, 1), (1500, 1), (1000, 2)])
def test_concentric_circles_give_two(n, views, seed):
    views, truth = circles(n, views=views, seed=seed)
    result = cluster(views)
    assert result.clusters == 2
    assert ari(result.labels, truth) > 0.99


@pytest.mark.parametrize("groups", [2, 7, 40])
def test_the_count_is_found(groups):
    views, truth = blobs(800, groups, spread=0.6)
    result = cluster(views)
    assert result.clusters == result.candidates[0].clusters == groups
    assert ari(result.labels, truth) > 0.98
    assert (np.diff(np.bincount(result.labels)) <= 0).all()
    assert (np.diff([candidate.vote for candidate in result.candidates]) <= 0).all()
    assert not result.warnings


def test_a_grid_of_tight_clusters_is_not_taken_for_uniform_noise():
    truth = np.arange(1200) % 100
    x = np.column_stack(np.divmod(truth, 10)) + np.random.default_rng(0).normal(0, 0.05, (1200, 2))
    assert ari(cluster([x]).labels, truth) > 0.95


@pytest.mark.parametrize("kind", ["normal", "uniform"])
@pytest.mark.parametrize(
    ("n", "widths"),
    [(200, (2,)), (5000, (2,)), (600, (2, 2, 2)), (1000, (20, 10)), (200, (300, 300))],
)
def test_noise_has_no_structure(kind, n, widths):
    draw = getattr(np.random.default_rng(0), kind)
    result = cluster([draw(size=(n, d)) for d in widths])
    assert (result.structured, result.clusters, result.candidates) == (False, 1, ())
    assert "no structure" in result.warnings[0]


@pytest.mark.parametrize("n", [300, 2000])
@pytest.mark.parametrize("centres", [[(0, 0), (3.6, 3.6)], [(0, 0), (6, 0), (3, 5.2)]])
def test_groups_that_touch_in_a_plane_are_not_noise(centres, n):
    x = np.array(centres)[np.arange(n) % len(centres)]
    assert cluster([x + np.random.default_rng(0).normal(size=x.shape)]).clusters == len(centres)


def test_a_count_asked_of_noise_is_given_with_a_warning():
    result = cluster([np.random.default_rng(0).normal(size=(300, 5))], clusters=4)
    assert result.clusters == 4
    assert "arbitrary" in result.warnings[0]


@pytest.mark.parametrize("count", [2, 5, 17, 300])
def test_the_count_asked_for_is_given(count):
    result = cluster(blobs(spread=1)[0], clusters=count)
    assert len(np.unique(result.labels)) == result.clusters == count


def test_the_published_choices_find_plain_clusters():
    views, truth = blobs()
    result = cluster(views, kernel="linear", graph="mutual", neighbours=20)
    assert ari(result.labels, truth) > 0.98


def test_the_result_does_not_depend_on_the_threads():
    views, _ = blobs(7000, 8, spread=1.2)
    views[0][::5] = np.nan
    results = []
    for count in (1, 3):
        with threads(count):
            results.append(cluster(views))
    for name in ("labels", "alpha", "outlier_score", "objective"):
        assert np.array_equal(*(getattr(result, name) for result in results))


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("sizes", [(900, 70, 30), (700, 150, 150), (4000, 60)])
def test_a_cluster_that_holds_most_rows_stays_whole(sizes, seed):
    rng = np.random.default_rng(seed)
    truth = np.repeat(np.arange(len(sizes)), sizes)
    views = [7 * np.eye(4)[truth] + rng.normal(size=(len(truth), 4)) for _ in range(2)]
    assert ari(cluster(views).labels, truth) > 0.99
