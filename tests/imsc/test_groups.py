"""Views that are junk, independent, weighted or fading."""

import numpy as np
import pytest

from mvstream.imsc.agreement import agreement
from mvstream.imsc.engine import absorb, cluster
from mvstream.numerics.scores import scores
from mvstream.view import View
from tests.planted import blobs, digits, groups, recluster, score, steps, stream


@pytest.fixture(scope="module")
def real():
    views, truth = digits()
    return views, truth, score(stream(views, 10)[0], truth).acc


@pytest.mark.parametrize(
    "pattern", ["rrrrrrnsnsnsns", "rsnrsnrsnrsnrsnrsn", "nnrrrrrr", "rsssssssrrrrr"]
)
def test_bad_views_do_no_harm(real, pattern):
    views, truth, clean = real
    rng, queue = np.random.default_rng(0), iter(views)
    make = {
        "r": lambda at: next(queue),
        "n": lambda at: rng.standard_normal((2000, at + 1)),
        "s": lambda at: rng.permutation(views[at % 6]),
    }
    state, intakes = stream([make[kind](at) for at, kind in enumerate(pattern)], 10)
    assert score(state, truth).acc > clean - 0.015
    for kind, intake in list(zip(pattern, intakes, strict=True))[1:]:
        assert kind == "r" or "shuffled" in intake.warnings[0]
    assert [kernel.views for kernel in state.kernels if kernel.active] == [6]


@pytest.mark.parametrize("shuffle", ["anew", "alike"])
def test_shuffled_views_with_clear_groups_are_set_aside(shuffle):
    truth = groups(4, 60)
    views = [blobs(truth, seed) for seed in range(4)]
    views[2:] = [
        np.random.default_rng(at * (shuffle == "anew")).permutation(views[at]) for at in (2, 3)
    ]
    state, intakes = stream(views, 4)
    assert score(state, truth).ari == 1
    assert [intake.weight for intake in intakes] == [1, 1, 0, 0]


def test_a_view_set_aside_moves_no_label_and_is_dropped_in_time():
    truth = groups(4, 60)
    views = [blobs(truth, seed, gap=1) for seed in range(14)]
    views[2] = np.random.default_rng(0).standard_normal((240, 5))
    history = list(steps(views, 6))
    assert history[2][1].moved == 0
    assert [len(state.kernels) for state, _ in history] == [1] * 2 + [2] * 10 + [1] * 2


@pytest.mark.parametrize("pattern", ["012", "0012", "001122", "0120", "00n1n2"])
@pytest.mark.parametrize(("columns", "telling"), [(1, 1), (4, 4), (5, 1)])
def test_independent_views_all_count(pattern, columns, telling):
    truth, rng = groups(8, 100), np.random.default_rng(0)
    views = rng.standard_normal((len(pattern), 800, columns))
    for view, bit in zip(views, pattern, strict=True):
        if bit != "n":
            view[:, :telling] += 8 * (truth[:, None] >> int(bit) & 1)
    assert score(stream(views, 8)[0], truth).acc >= 0.99


def test_more_clusters_bring_back_a_view_set_aside():
    truth = groups(4, 100)
    views = [blobs(truth // 2, 0), blobs(truth // 2, 1), blobs(truth % 2, 2)]
    state, _ = stream(views, 2)
    assert score(state, truth // 2).ari == 1
    assert score(recluster(state, 4)[0], truth).ari == 1


@pytest.mark.parametrize("columns", [1, 3, 40])
def test_chance_is_not_agreement(columns):
    rng = np.random.default_rng(0)
    x = rng.standard_t(2, (150, columns)).astype(np.float32)
    tests = [agreement(x, rng.permutation(x)) for _ in range(300)]
    assert not any(test.related for test in tests)
    assert abs(np.mean([test.alignment for test in tests])) < 0.005
    assert agreement(x, x).alignment == pytest.approx(1)


def drifting():
    before = groups(5, 100)
    after = np.where(np.arange(500) < 50, (before + 1) % 5, before)
    return [blobs(before if at < 12 else after, at, gap=3) for at in range(18)], after


def test_labels_follow_drift_within_two_half_lives():
    views, after = drifting()
    labels = [state.clustering.labels for state, _ in steps(views, 5, half_life=3)]
    assert scores(labels[-1], after).ari == 1
    assert all(np.array_equal(each[50:], labels[11][50:]) for each in labels[11:])


def test_weight_sets_a_views_share():
    views, after = drifting()
    state, _ = stream(views[:12], 5)
    for weight, follows in [(1, False), (100, True)]:
        heavier, intake = absorb(state, View("view", views[12]), weight)
        assert intake.weight == weight
        assert (score(cluster(heavier)[0], after).ari == 1) == follows


def test_a_stream_that_regroups_wholly_is_followed():
    old, new = groups(4, 60), np.repeat(np.arange(4), 60)
    views = [blobs(old if at < 10 else new, at) for at in range(16)]
    assert score(stream(views, 4, half_life=3)[0], new).ari == 1
