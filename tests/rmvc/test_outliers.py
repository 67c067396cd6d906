"""Gross rows and absent rows."""

import numpy as np
import pytest
from scipy.sparse import csr_array
from sklearn.metrics import adjusted_rand_score as ari
from sklearn.metrics import roc_auc_score

from mvstream.numerics.stopwatch import Stopwatch
from mvstream.rmvc.batch import gather
from mvstream.rmvc.settings import Settings
from mvstream.view import View
from tests.rmvc.shapes import blobs, circles, cluster, letters

CORRUPTIONS = {
    "5 sigma": lambda x, rng: x.mean(axis=0) + 5 * x.std(axis=0) * rng.normal(size=x.shape),
    "uniform": lambda x, rng: rng.uniform(x.min(axis=0), x.max(axis=0), x.shape),
    "shifted": lambda x, rng: x + 20 * x.std(axis=0),
}


def corrupt(views, kind):
    rng = np.random.default_rng(1)
    bad = rng.permutation(len(views[0])) < len(views[0]) // 10
    return [np.where(bad[:, None], CORRUPTIONS[kind](views[0], rng), views[0]), *views[1:]], bad


def documents(n=400):
    rng = np.random.default_rng(0)
    truth = np.arange(n) % 4
    rates = [rng.gamma(0.1, 0.6, (4, 600))[truth] + 0.02 for _ in range(3)]
    return [rng.poisson(rate).astype(float) for rate in rates], truth


@pytest.mark.parametrize("kind", CORRUPTIONS)
@pytest.mark.parametrize("data", [blobs(1000, 8, (30, 20, 20), 0.8), documents()])
def test_gross_rows_are_found_and_do_no_harm(data, kind):
    views, truth = data
    corrupted, bad = corrupt(views, kind)
    result = cluster(corrupted)
    assert ari(result.labels, truth) > max(ari(cluster(views).labels, truth), 0.95) - 0.03
    assert roc_auc_score(bad, result.outlier_score) > 0.98
    assert roc_auc_score(bad, -result.alpha[:, 0]) > 0.98
    assert result.outlier[~bad].mean() < 0.01
    assert np.array_equal(result.outlier, result.outlier_score > 1)
    if kind != "uniform":
        assert result.flags[bad, 0].mean() > 0.95


def test_letters_survive_gross_rows():
    views, truth = letters()
    corrupted, bad = corrupt(views, "5 sigma")
    result = cluster(corrupted, clusters=5)
    assert ari(result.labels, truth) > 0.97
    assert roc_auc_score(bad, result.outlier_score) > 0.98


def test_a_row_whose_views_disagree_scores_high():
    views, truth = blobs(600)
    views[0][:12] = [views[0][12:][truth[12:] != label][0] for label in truth[:12]]
    assert roc_auc_score(np.arange(600) < 12, cluster(views).outlier_score) > 0.9


@pytest.mark.parametrize(("make", "replaced"), [(blobs, True), (documents, False)])
def test_a_surprising_row_is_replaced_only_in_a_dense_view(make, replaced):
    views, truth = make(600)
    other = np.flatnonzero(truth != truth[0])[0]
    views[0][0] = views[0][other]
    named = [View("v", x) for x in views]
    joint = gather(named, Settings(), np.random.default_rng(0), Stopwatch()).joint
    assert joint.grossness[0, 0] > 1
    assert np.allclose(*joint.factors[0][[0, other]], atol=1e-4) != replaced


def test_a_small_cluster_that_one_view_puts_far_away_is_no_outlier():
    views, truth = blobs(1000, 10, (10, 10))
    views[0][truth == 0] += 40
    result = cluster(views)
    assert ari(result.labels, truth) > 0.99
    assert result.outlier[truth == 0].mean() <= 0.1


def test_ids_match_shuffled_and_missing_rows():
    views, truth = blobs(600)
    rng = np.random.default_rng(0)
    names = np.array([f"cell{i}" for i in range(600)], "S")
    kept = [rng.permutation(600)[:420] for _ in views]
    result = cluster([View("v", x[rows], names[rows]) for x, rows in zip(views, kept, strict=True)])
    order = np.array([int(name[4:]) for name in result.ids])
    assert order[:420].tolist() == kept[0].tolist()
    assert sorted(order) == sorted(set(np.concatenate(kept)))
    assert np.array_equal(result.alpha.T > 0, [np.isin(order, rows) for rows in kept])
    assert not result.flags[result.alpha == 0].any()
    assert ari(result.labels, truth[order]) > 0.97


def test_absent_rows_are_predicted_along_curved_clusters():
    views, truth = circles()
    views[0][:200] = views[1][200:400] = np.nan
    assert ari(cluster(views).labels, truth) > 0.98


def test_sparse_storage_changes_nothing():
    views, truth = documents()
    labels = cluster([csr_array(x) for x in views]).labels
    assert np.array_equal(labels, cluster(views).labels)
    assert ari(labels, truth) > 0.98
