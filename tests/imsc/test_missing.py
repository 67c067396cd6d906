"""Instances that come and go."""

import numpy as np
import pytest
from scipy.optimize import minimize

from mvstream.errors import BadInputError
from mvstream.imsc.missing import barycentric_weights
from mvstream.view import View
from tests.planted import PAPER, blobs, digits, groups, score, steps, stream

TRUTH = groups(4, 60)


def subset(matrix, rows):
    return View("view", matrix[rows], np.asarray(rows))


def test_weights_solve_equation_25():
    rng = np.random.default_rng(0)
    x, around = rng.standard_normal(5), rng.standard_normal((4, 5))
    alpha = 0.3 * np.mean(np.sum((around - x) ** 2, axis=1))
    best = minimize(
        lambda w: np.sum((x - w @ around) ** 2) + alpha / 2 * w @ w,
        np.full(4, 0.25),
        constraints={"type": "eq", "fun": lambda w: w.sum() - 1},
        tol=1e-12,
    )
    np.testing.assert_allclose(
        barycentric_weights(x[None], around[None], 0.3)[0], best.x, atol=1e-5
    )


def test_row_order_does_not_matter_with_ids():
    rng = np.random.default_rng(0)
    views = [subset(blobs(TRUTH, seed), rng.permutation(240)) for seed in range(3)]
    state, intakes = stream(views, 4)
    assert np.array_equal(state.ids, views[0].ids)
    assert score(state, TRUTH).ari == 1
    assert not any(intake.doubtful for intake in intakes)


@pytest.mark.parametrize("settings", [{}, {"gamma": 0.1}, PAPER])
def test_every_instance_ever_seen_keeps_a_label(settings):
    views = [subset(blobs(TRUTH, at), np.arange(30 * at, 30 * at + 120)) for at in range(5)]
    *_, (state, _) = steps(views, 4, **settings)
    assert np.array_equal(state.ids, np.arange(240))
    assert score(state, TRUTH).ari == 1


def test_digits_with_three_rows_in_ten_missing():
    views, truth = digits()
    rng = np.random.default_rng(0)
    state, _ = stream([subset(view, rng.permutation(2000)[:1400]) for view in views], 10)
    assert score(state, truth).acc >= 0.95


def test_a_late_instance_outgrows_a_misleading_first_view():
    views = [subset(blobs(TRUTH, seed), np.arange(239)) for seed in range(20)]
    views.append(subset(blobs(np.append(TRUTH[:-1], (TRUTH[-1] + 1) % 4), 20), np.arange(240)))
    assert score(stream(views, 4)[0], TRUTH).ari < 1
    views += [subset(blobs(TRUTH, seed), np.arange(240)) for seed in range(21, 24)]
    assert score(stream(views, 4)[0], TRUTH).ari == 1


def test_nan_rows_are_absent_and_nan_cells_are_counted():
    first, second = blobs(TRUTH, 0), blobs(TRUTH, 1)
    first[:10] = second[10:30] = second[[40, 41, 42], [0, 1, 1]] = np.nan
    state, intakes = stream([first, second], 4)
    assert [(i.missing_instances, i.filled_cells) for i in intakes] == [(10, 0), (20, 3)]
    assert score(state, TRUTH).ari == 1


def test_an_instance_never_measured_has_confidence_zero():
    view = blobs(TRUTH, 0)
    view[7] = np.nan
    [(state, outcome)] = steps([view], 4)
    assert np.flatnonzero(state.clustering.confidence == 0).tolist() == [7]
    assert "no measurement" in outcome.warnings[0]


def test_an_instance_known_only_to_a_view_set_aside_is_placed():
    views = [subset(blobs(TRUTH, seed), np.arange(230)) for seed in range(2)]
    views.append(subset(np.random.default_rng(0).standard_normal((240, 5)), np.arange(240)))
    state, intakes = stream(views, 4)
    assert intakes[-1].weight == 0
    assert state.clustering.embedding[230:].any(axis=1).all()


def test_numbers_and_their_text_are_one_id():
    ids = np.arange(5, 245)
    text = np.array([b"pump", *ids[::-1].astype("S")])
    order = np.append(0, np.arange(240)[::-1])
    views = [View("a", blobs(TRUTH, 0), ids), View("b", blobs(TRUTH, 1)[order], text)]
    state, intakes = stream(views, 4)
    assert state.ids.tolist() == [*ids.astype("S").tolist(), b"pump"]
    assert intakes[1].agreement > 0.5
    assert state.clustering.labels[-1] == state.clustering.labels[0]


@pytest.mark.parametrize(
    ("view", "message"),
    [
        (View("b", np.eye(239)), "b: 239 rows.*240 instances.*ids"),
        (View("b", np.eye(240), np.arange(1000, 1240)), "b: none of its ids"),
        (View("b", np.eye(240), np.arange(1, 241)), "b: its ids count from 1"),
        (View("b", np.full((240, 2), np.nan)), "b: every value is NaN"),
    ],
)
def test_rows_that_cannot_be_matched_are_refused(view, message):
    with pytest.raises(BadInputError, match=message):
        stream([blobs(TRUTH, 0), view], 4)
