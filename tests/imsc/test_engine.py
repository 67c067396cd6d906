"""Whole streams: accuracy, stability, size, and numbers that break tools of this kind."""

import tracemalloc

import numpy as np
import pytest
from scipy import sparse

from mvstream.errors import BadInputError, SettingsError, TooFewInstancesError
from mvstream.imsc.engine import absorb, cluster
from mvstream.imsc.settings import Settings
from mvstream.imsc.state import State
from mvstream.numerics.blocks import threads
from mvstream.numerics.scores import scores
from mvstream.view import View
from tests.planted import PAPER, blobs, digits, groups, recluster, score, steps, stream

BOTH = pytest.mark.parametrize("settings", [{}, PAPER], ids=["default", "paper"])
TRUTH = groups(4, 50)
VIEWS = [blobs(TRUTH, seed) for seed in range(3)]


def labels_of(views, clusters, **settings):
    return stream(views, clusters, **settings)[0].clustering.labels


def counts(truth, seed):
    rng = np.random.default_rng(seed)
    topics = rng.dirichlet(np.full(500, 0.05), truth.max() + 1)
    return rng.poisson(30 * topics[truth])


def test_digits_in_any_order():
    views, truth = digits()
    orders = [range(6), range(5, -1, -1), [3, 0, 5, 2, 4, 1]]
    accuracies = [score(stream([views[at] for at in order], 10)[0], truth).acc for order in orders]
    assert min(accuracies) >= 0.975
    assert np.ptp(accuracies) < 0.02


def test_digits_as_published():
    views, truth = digits()
    *_, (state, _) = steps(views, 10, **PAPER)
    assert score(state, truth).acc >= 0.95


def test_noise_scores_badly():
    noise = [np.random.default_rng(seed).standard_normal((200, 6)) for seed in range(3)]
    assert score(stream(noise, 4)[0], TRUTH).ari < 0.05


@BOTH
def test_ten_far_groups(settings):
    truth = groups(10, 30)
    views = [blobs(truth, seed, gap=50) for seed in range(3)]
    assert score(stream(views, 10, **settings)[0], truth).ari == 1


def test_ten_far_groups_in_three_clusters():
    truth = groups(10, 30)
    views = [blobs(truth, seed, gap=50) for seed in range(2)]
    *_, (state, outcome) = steps(views, 3)
    *_, (again, _) = steps(views, 3)
    assert np.array_equal(state.clustering.labels, again.clustering.labels)
    assert scores(truth, state.clustering.labels).purity == 1
    assert all(outcome.sizes)
    assert any("10 separate groups" in w and "3 clusters" in w for w in outcome.warnings)


@pytest.mark.parametrize(
    "sizes", [(900, 50, 50), (500, 300, 12), (5, 5, 5, 5), (30_000, 400, 400), (30_000, 9000, 200)]
)
def test_groups_of_unequal_or_tiny_size(sizes):
    truth = np.repeat(np.arange(len(sizes)), sizes)
    assert score(stream([blobs(truth, seed) for seed in range(2)], len(sizes))[0], truth).ari == 1


@BOTH
def test_a_line_with_far_clumps_reports_convergence(settings):
    rng = np.random.default_rng(0)
    line = np.column_stack([np.linspace(0, 1, 5000), np.zeros(5000)])
    clumps = np.repeat(100 * rng.standard_normal((20, 2)), 8, 0) + rng.normal(0, 0.01, (160, 2))
    [(state, outcome)] = steps([np.vstack([line, clumps])], 5, **settings)
    assert np.isfinite(state.clustering.embedding).all()
    assert (np.ptp(state.clustering.labels[5000:].reshape(20, 8), axis=1) == 0).all()
    assert outcome.solvers["eigenvectors"]["converged"]


@BOTH
@pytest.mark.parametrize("value", [0.0, 3.5])
def test_three_quarters_of_the_rows_identical(settings, value):
    truth = np.repeat([0, 1, 2], [300, 50, 50])
    views = [np.where(truth[:, None] == 0, value, blobs(truth, seed)) for seed in range(3)]
    state, _ = stream(views, 3, **settings)
    assert all(np.isfinite(kernel.u).all() for kernel in state.kernels)
    assert score(state, truth).ari == 1


@pytest.mark.parametrize(
    "make", [lambda seed: blobs(TRUTH, seed, gap=1), lambda s: counts(TRUTH, s)]
)
def test_a_constant_column_changes_nothing(make):
    views = [make(seed) for seed in range(2)]
    padded = [np.column_stack([view, np.full(200, 14.62)]) for view in views]
    plain, other = stream(views, 4)[0].clustering, stream(padded, 4)[0].clustering
    assert np.array_equal(plain.labels, other.labels)
    np.testing.assert_allclose(plain.confidence, other.confidence, atol=1e-3)


@BOTH
@pytest.mark.parametrize("dead", [np.full((200, 3), 14.62), np.zeros((200, 80))])
def test_a_dead_sensor_is_noted_and_leaves_the_labels(settings, dead):
    *_, (before, _) = steps([blobs(TRUTH, seed, gap=0.5) for seed in range(3)], 6, **settings)
    after, intake = absorb(before, View("dead", dead))
    after, outcome = cluster(after)
    assert "constant" in intake.warnings[0]
    assert (intake.weight, outcome.moved) == (0, 0)
    assert np.array_equal(after.clustering.labels, before.clustering.labels)


@BOTH
@pytest.mark.parametrize(
    "change",
    [
        lambda x: x * 1e-12,
        lambda x: x * 1e60,
        lambda x: x * 1e-250,
        lambda x: x * 1e300,
        lambda x: (x * 1e35).astype(np.float32),
        lambda x: x + 1.7e12,
        lambda x: (x + 100).astype(np.uint8),
        lambda x: x.astype(np.int64) + 1_700_000_000_000,
        lambda x: x.astype(">f8"),
        lambda x: x.astype(np.float16),
        np.asfortranarray,
        sparse.csr_array,
    ],
)
def test_units_and_dtypes_do_not_matter(change, settings):
    assert score(stream([change(view) for view in VIEWS], 4, **settings)[0], TRUTH).ari == 1


def test_boolean_views():
    views = [blobs(TRUTH, seed, columns=20) > 0 for seed in range(2)]
    assert np.array_equal(labels_of(views, 4), labels_of([1.0 * view for view in views], 4))
    assert score(stream(views, 4)[0], TRUTH).ari == 1


@pytest.mark.parametrize("change", [sparse.csr_array, lambda x: x * 1e-12, lambda x: x * 1e60])
def test_sparse_counts_however_stored(change):
    views = [counts(TRUTH, seed) for seed in range(2)]
    assert np.array_equal(labels_of(views, 4), labels_of([change(view) for view in views], 4))
    assert score(stream(views, 4)[0], TRUTH).ari == 1


@pytest.mark.parametrize("columns", [slice(None), 0])
@pytest.mark.parametrize("size", [10, 50])
def test_one_wild_row_leaves_the_others_their_groups(columns, size):
    truth = groups(4, size)
    views = [blobs(truth, seed) for seed in range(2)]
    for view in views:
        view[0, columns] = 1e6
    assert scores(labels_of(views, 4)[1:], truth[1:]).ari == 1


@pytest.mark.parametrize("store", [np.asarray, sparse.csr_array])
def test_infinity_is_refused_with_its_place(store):
    view = VIEWS[0].copy()
    view[17, 4] = -np.inf
    with pytest.raises(BadInputError, match=r"a\.npy: infinity at row 17, column 4"):
        absorb(State(Settings()), View("a.npy", store(view)))


@BOTH
@pytest.mark.parametrize(
    ("view", "clusters", "message"),
    [
        (np.tile([[0.1, 1], [5, 2.3]], (35, 1)), 3, "2 distinct rows for 3"),
        (VIEWS[0][:5], 6, "5 distinct rows for 6"),
        (VIEWS[0][:1], 2, "1 distinct row for 2"),
    ],
)
def test_too_few_distinct_rows(view, clusters, message, settings):
    with pytest.raises(TooFewInstancesError, match=message):
        stream([view], clusters, **settings)


@BOTH
def test_one_column_and_eight_rows(settings):
    truth = np.repeat([0, 1], 4)
    view = np.array([0, 0.1, 0.2, 0.3, 9, 9.1, 9.2, 9.3])[:, None]
    assert score(stream([view, view[::-1], view**2], 2, **settings)[0], truth).ari == 1


@pytest.mark.parametrize("seed", range(40))
def test_any_small_stream_gives_k_clusters_and_a_finite_state(seed):
    rng = np.random.default_rng(seed)
    n = int(rng.choice([2, 3, 5, 12, 45, 130]))
    clusters = int(rng.integers(2, min(n, 12) + 1))
    views = [rng.standard_normal((n, 3))]
    for columns in rng.choice([1, 2, 70], 7):
        views.append(rng.poisson(rng.choice([0.02, 0.2, 5]), (n, columns)))
    *_, (state, outcome) = steps(views, clusters, **(PAPER if seed % 4 == 0 else {}))
    assert all(np.isfinite(kernel.u).all() for kernel in state.kernels)
    assert np.isfinite(state.clustering.embedding).all()
    assert np.all((state.clustering.confidence >= 0) & (state.clustering.confidence <= 1))
    assert sum(outcome.sizes) == n
    assert len(outcome.sizes) == clusters
    assert all(outcome.sizes)


def test_negative_fourier_weights_give_no_nan():
    noise = [np.random.default_rng(seed).standard_cauchy((30, 20)) for seed in range(3)]
    state, _ = stream(noise, 3, **PAPER | {"rank": 2, "neighbours": 29})
    assert np.isfinite(state.clustering.embedding).all()


@BOTH
def test_cluster_numbers_stay(settings):
    first, *rest = steps([blobs(TRUTH, seed) for seed in range(10)], 4, **settings)
    for state, outcome in rest:
        assert np.array_equal(state.clustering.labels, first[0].clustering.labels)
        assert outcome.moved == 0


@BOTH
def test_the_state_does_not_grow_with_the_views(settings):
    truth = groups(3, 50)
    state, sizes = State(Settings(clusters=3, **settings | {"rank": 12, "lambda2": 0.0})), {}
    for seed in range(200):
        state, _ = absorb(state, View("view", blobs(truth, seed, gap=2)))
        sizes[state.views] = sum(kernel.u.size for kernel in state.kernels)
    assert sizes[200] == sizes[20] == 150 * 12 * (3 if settings else 1)


def test_memory_is_linear_in_the_rows():
    truth = groups(5, 8000)
    views = [blobs(truth, seed) for seed in range(2)]
    tracemalloc.start()
    state, _ = stream(views, 5)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 2500 * len(truth)
    assert score(state, truth).ari == 1


def test_the_thread_count_changes_nothing():
    views = [blobs(groups(5, 2500), seed, gap=0.7) for seed in range(2)]
    embeddings = []
    for count in (1, 3):
        with threads(count):
            embeddings.append(stream(views, 5)[0].clustering.embedding)
    assert np.array_equal(*embeddings)


@BOTH
def test_the_number_of_clusters_can_change(settings):
    state, _ = stream(VIEWS, 2, **settings)
    state, _ = recluster(state, 4)
    assert (state.settings.clusters, state.views) == (4, 3)
    assert score(state, TRUTH).ari == 1


def test_a_first_guess_far_too_low_is_not_final():
    truth = groups(120, 8)
    state, _ = stream([blobs(truth, seed, columns=40, gap=3) for seed in range(3)], 2)
    assert score(recluster(state, 120)[0], truth).acc > 0.98


def test_the_least_confident_tenth_is_wrong_more_often():
    truth = groups(4, 250)
    state, _ = stream([blobs(truth, seed, gap=0.7) for seed in range(2)], 4)
    labels = state.clustering.labels
    majority = np.array([np.bincount(truth[labels == label]).argmax() for label in range(4)])
    wrong = (majority[labels] != truth)[np.argsort(state.clustering.confidence)]
    assert wrong[:100].mean() > 2 * wrong[100:].mean() > 0


@pytest.mark.parametrize(
    "settings",
    [
        {"clusters": 1},
        {"clusters": 10**6},
        {"clusters": 2.5},
        {"seed": True},
        {"gamma": float("nan")},
        {"half_life": float("inf")},
        {"kernel": "linear"},
        PAPER | {"half_life": 3},
    ],
)
def test_bad_settings_are_named(settings):
    with pytest.raises(SettingsError, match=list(settings)[-1]):
        Settings(**settings)


def test_labels_do_not_flit_between_equally_good_partitions():
    truth = groups(3, 300)
    moved = [o.moved for _, o in steps([blobs(truth, seed) for seed in range(16)], 5)]
    assert np.median(moved[8:]) < 0.08 * len(truth)


def test_a_large_group_is_not_split_at_the_cost_of_small_ones_that_touch_it():
    truth = np.random.default_rng(0).choice(3, 3000, p=[0.9, 0.05, 0.05])
    views = [blobs(truth, seed, columns=20, gap=0.55) for seed in range(3)]
    assert score(stream(views, 3)[0], truth).acc > 0.95
