"""Values as they are measured. Where a setting turns the care off, the result must be worse."""

import pickle

import numpy as np
import pytest
from scipy import sparse

from mvstream import IMSC
from mvstream.factor.fit import fit_map
from mvstream.factor.intake import treatment
from mvstream.numerics.scores import scores
from mvstream.view import View
from tests.planted import blobs, groups, score, stream

TRUTH = groups(5, 100)
SEEDS = pytest.mark.parametrize("seed", range(2))


def counts_of_unequal_depth(rng):
    rates = rng.lognormal(0, 1, 300) * np.exp(
        (rng.random((5, 300)) < 0.1) * rng.normal(size=(5, 300))
    )
    return rng.poisson(rates[TRUTH] * rng.lognormal(1, 1, (500, 1)))


def skewed(rng):
    return np.exp(2 * blobs(TRUTH, rng, columns=14, gap=1.5))


def coded(rng):
    return np.where(rng.random((500, 20)) < 0.05, -9999, blobs(TRUTH, rng, columns=20, gap=1.5))


def mostly_noise(rng):
    return np.column_stack([blobs(TRUTH, rng, columns=25, gap=2), rng.normal(size=(500, 2000))])


def small_counts(rng):
    return rng.poisson((0.1 + 6 * np.eye(5, 9))[TRUTH])


def links(rng, within=0.06):
    chances = np.where(TRUTH[:, None] == TRUTH, within, 0.003)
    upper = np.triu(rng.random((500, 500)) < chances, 1)
    return sparse.csr_array((upper | upper.T).astype(float))


def ari(views, truth=TRUTH, **settings):
    return score(stream(views, int(truth.max()) + 1, **settings)[0], truth).ari


@SEEDS
@pytest.mark.parametrize(
    ("make", "words"),
    [
        (counts_of_unequal_depth, "counts: rows divided by their totals"),
        (skewed, "skewed columns logged"),
        (coded, "cells of -9999"),
        (mostly_noise, "columns turned down"),
        (links, "links:"),
    ],
)
def test_each_kind_of_value_is_recognised_and_clustered(make, words, seed):
    view = make(np.random.default_rng(seed))
    assert words in "; ".join(treatment(View("view", view)))
    found = ari([view])
    assert found > 0.85
    assert found > ari([view], values="plain") + 0.02


@SEEDS
def test_ties_in_small_counts_do_not_decide(seed):
    view = small_counts(np.random.default_rng(seed))
    assert "ties broken" in "; ".join(treatment(View("view", view)))
    assert ari([view]) > 0.9


def test_pixels_are_not_counts():
    rng = np.random.default_rng(0)
    ink = rng.random((5, 40))[TRUTH] ** 4 > rng.random((500, 40)) * 0.8
    pixels = ink * rng.integers(60, 256, ink.shape)
    assert treatment(View("pixels", pixels))[0].startswith("numbers")


def test_a_square_view_of_words_is_no_graph():
    shuffled = links(rng := np.random.default_rng(0))[:, rng.permutation(500)]
    assert treatment(View("view", shuffled))[0].startswith("sparse")


def test_common_words_and_long_documents_do_not_decide():
    rng = np.random.default_rng(0)
    style = rng.integers(5, size=500)
    topics = rng.poisson((rng.random((5, 1000)) < 0.04)[TRUTH] * 0.5)
    fillers = rng.poisson(40 * np.repeat(np.eye(5), 4, axis=1)[style] + 10)
    assert ari([np.hstack([topics, fillers])]) > 0.95


def test_a_view_of_thin_rows_does_not_drown_one_that_tells():
    rng = np.random.default_rng(0)
    words = rng.poisson((rng.random((5, 1000)) < 0.1)[TRUTH] * 0.15 + 0.02)
    thin = [np.eye(60)[np.where(rng.random(500) < 0.1, TRUTH, np.arange(500) % 60)]] * 3
    assert ari([words, *thin]) > 0.9


def test_rows_of_zeros_are_missing_if_far_and_measured_elsewhere():
    gone = np.arange(500)[:, None] % 5
    views = [(blobs(TRUTH, v, columns=20, gap=1.5) + 10) * (gone != v) for v in range(3)]
    state, intakes = stream(views, 5)
    assert [intake.missing_instances for intake in intakes] == [100] * 3
    assert "rows of zeros" in intakes[0].warnings[0]
    assert score(state, TRUTH).ari > 0.95


@pytest.mark.parametrize("make", [lambda v: blobs(TRUTH, v) + 100, lambda v: np.eye(5, 200)[TRUTH]])
def test_a_group_that_is_always_zero_is_a_cluster(make):
    assert ari([make(v) * (TRUTH[:, None] > 0) for v in range(2)]) == 1


def test_an_unrelated_category_does_not_take_over():
    site = np.eye(3)[np.arange(500) % 3]
    view = View("view", np.hstack([blobs(TRUTH, 0, gap=2), site]), categories=(-1,) * 6 + (0,) * 3)
    assert ari([view]) > ari([view.matrix[:, :6]]) - 0.03 > ari([view.matrix])


def test_a_hundred_weak_views_do_as_well_as_one_table():
    views = [blobs(TRUTH, seed, columns=1, gap=0.5) for seed in range(100)]
    assert ari(views) > ari([np.hstack(views)]) - 0.04


def test_a_distinct_group_of_one_in_five_hundred_gets_its_cluster():
    truth = groups(5, 4000)
    truth[:40] = 5
    assert ari([blobs(truth, seed, columns=10, gap=1.5) for seed in range(3)], truth) > 0.99


@SEEDS
@pytest.mark.parametrize("copies", [10, 45, 100])
def test_a_clique_of_near_copies_takes_no_cluster_from_a_real_split(seed, copies):
    rng, truth = np.random.default_rng(seed), groups(2, 500)
    view = rng.normal(size=(1000, 30)) + 1.4 * (np.arange(30) < 8) * truth[:, None]
    view[:copies] = 2 * view[0] + 0.01 * rng.normal(size=(copies, 30))
    labels = IMSC(2).fit([view]).labels_
    assert scores(labels[copies:], truth[copies:]).ari > 0.8


@pytest.mark.parametrize("seed", range(3))
def test_a_small_distinct_group_keeps_its_cluster_beside_one_that_could_be_split(seed):
    rng, kinds = np.random.default_rng(seed), np.repeat([0, 1, 2], [460, 460, 80])
    view = rng.normal(size=(1000, 8)) + np.array([[2, 0], [-2, 0], [0, 12]]).repeat(4, 1)[kinds] / 2
    assert ari([view], (kinds == 2).astype(int)) > 0.95


@pytest.mark.parametrize("make", [counts_of_unequal_depth, coded, small_counts, links])
def test_a_map_is_plain_data_that_places_each_row_on_its_own(make):
    view = make(rng := np.random.default_rng(0))
    fitted = fit_map(view[:300], 16, rng)
    sent = pickle.loads(pickle.dumps(fitted))
    np.testing.assert_allclose(
        sent.transform(view[400:410]), fitted.transform(view)[400:410], atol=1e-3
    )
