"""Instances outside the sample that Eq. 7 is solved on."""

from types import SimpleNamespace

import numpy as np
import pytest
from scipy.optimize import minimize
from sklearn.metrics import adjusted_rand_score as ari
from sklearn.metrics import roc_auc_score

from mvstream.rmvc import placing
from tests.rmvc.shapes import blobs, circles, cluster

N, SAMPLE = 3000, 600


def test_the_rounds_reach_the_minimum_of_a_rows_own_terms(monkeypatch):
    rng = np.random.default_rng(0)
    y, mean = rng.normal(size=(3, 1, 4)), rng.normal(size=(1, 4))
    present, charge = np.array([[True, True, False]]), np.array([[0, 2.0, 0]])
    solution = SimpleNamespace(gamma1=np.array([0.1, 0.2, 0.3]), gamma2=0.01)

    def terms(u):
        squares = solution.gamma1 * (1 + charge[0]) + ((y[:, 0] - u) ** 2).sum(axis=1)
        return np.sqrt(squares)[:2].sum() + 1.5 * np.sqrt(0.01 + 0.4 + ((u - mean) ** 2).sum())

    monkeypatch.setattr(placing, "ROUNDS", 200)
    z, alpha = placing.settle_rows(y, present, charge, mean, np.array([0.4]), solution, 0.5)
    np.testing.assert_allclose(z[0], minimize(terms, mean[0]).x, atol=1e-3)
    assert alpha[0, 2] == 0


@pytest.mark.parametrize("fusion", [0.1, 2.0])
@pytest.mark.parametrize("make", [blobs, circles])
def test_weights_are_near_those_of_solving_on_every_instance(make, fusion):
    views, truth = make(N)
    views[0][::7] = np.nan
    whole, sampled = (cluster(views, sample=size, fusion=fusion) for size in (N, SAMPLE))
    assert ari(sampled.labels, truth) > 0.99
    assert np.array_equal(whole.alpha == 0, sampled.alpha == 0)
    ratios = sampled.alpha[whole.alpha > 0] / whole.alpha[whole.alpha > 0]
    assert 0 < np.median(np.abs(np.log(ratios))) < 0.1
    assert sampled.outlier.mean() < 0.01


def test_outliers_are_found_outside_the_sample():
    views, truth = blobs(N, 8, (30, 20, 20), 0.8)
    gross, swapped = np.arange(N) < 150, np.arange(N) >= N - 30
    views[0][gross] = np.random.default_rng(1).normal(0, 6, (150, 30))
    views[1][swapped] = [views[1][truth != label][at] for at, label in enumerate(truth[swapped])]
    result = cluster(views, sample=SAMPLE)
    assert ari(result.labels, truth) > 0.98
    assert result.flags[gross, 0].mean() > 0.95
    assert result.outlier[~gross & ~swapped].mean() < 0.01
    assert roc_auc_score(swapped[~gross], result.outlier_score[~gross]) > 0.95


def test_the_published_choices_label_instances_outside_the_sample():
    views, truth = blobs(N)
    published = {"kernel": "linear", "graph": "mutual", "labelling": "tree"}
    result = cluster(views, clusters=5, sample=SAMPLE, **published)
    assert ari(result.labels, truth) > 0.98


def test_noise_outside_the_sample_is_one_cluster_with_weights():
    result = cluster([np.random.default_rng(0).normal(size=(N, 5))], sample=SAMPLE)
    assert (result.structured, result.clusters) == (False, 1)
    assert (result.alpha > 0).all()


def test_distinct_rows_that_the_sample_misses_are_not_too_few():
    x = np.zeros((N, 3)) + 5
    x[:3] += np.eye(3)
    assert cluster([x], sample=100, clusters=4, values="plain").clusters == 4
