"""Streams whose instances, groupings and clusters change, under the default settings."""

from dataclasses import replace

import numpy as np
import pytest

from mvstream import IMSC
from mvstream.errors import AlertWarning, BadInputError
from mvstream.imsc.change import summed_odds
from mvstream.imsc.engine import absorb, cluster
from mvstream.imsc.settings import Settings
from mvstream.imsc.state import ClusterEvent, State, Suspects
from mvstream.numerics.scores import scores
from mvstream.view import View

SEEDS = pytest.mark.parametrize("seed", range(2))


class Fleet:
    """400 instances of four kinds, out of six that the same eight sensors tell apart."""

    def __init__(self, seed, views=10, **settings):
        self.rng = np.random.default_rng(seed)
        self.means, self.kinds = 5 * np.eye(6, 8), np.arange(400) % 4
        self.state = State(Settings(**{"clusters": 4} | settings))
        self.events, self.counts = [], []
        self.run(views)

    def rows(self, ids):
        return self.means[self.kinds[ids]] + self.rng.normal(size=(len(ids), 8))

    def take(self, rows, ids):
        self.state, self.intake = absorb(self.state, View("view", rows, ids))
        self.state, self.outcome = cluster(self.state)
        self.events += self.outcome.events
        self.counts.append(self.outcome.clusters)

    def run(self, views, ids=None):
        ids = np.arange(len(self.kinds)) if ids is None else ids
        for _ in range(views):
            self.take(self.rows(ids), ids)

    def set(self, **settings):
        self.state = replace(self.state, settings=replace(self.state.settings, **settings))

    @property
    def labels(self):
        return self.state.clustering.labels

    @property
    def ari(self):
        living = self.state.living
        return scores(self.labels[living], self.kinds[self.state.ids[living]]).ari


@SEEDS
@pytest.mark.parametrize("movers", [1, 80])
def test_instances_that_change_are_relabelled_within_three_views(seed, movers):
    fleet = Fleet(seed, views=20)
    before = fleet.labels
    fleet.kinds[:movers] = (fleet.kinds[:movers] + 1) % 4
    fleet.run(3)
    clustering, moved = fleet.state.clustering, fleet.labels != before
    assert moved[:movers].mean() >= 0.95
    assert not moved[movers:].any()
    assert np.array_equal(clustering.previous[moved], before[moved])
    assert (clustering.since[moved] > 20).all()
    assert np.median(fleet.state.kernels[0].evidence[movers:]) == 23


@SEEDS
def test_one_odd_reading_is_flagged_and_moves_nobody(seed):
    fleet = Fleet(seed, views=4)
    before, ids = fleet.labels, np.arange(400)
    rows = fleet.rows(ids)
    rows[:10], rows[10:20, 7] = rows[101:111], 30
    fleet.take(rows, ids)
    assert (fleet.state.outlier_score[10:20] > 1).all()
    assert (fleet.state.outlier_score[20:] > 1).sum() <= 1
    for _ in range(3):
        assert np.array_equal(fleet.labels, before)
        fleet.run(1)


@SEEDS
@pytest.mark.parametrize("clusters", [4, None])
@pytest.mark.parametrize("gap", [1, 0.6])
def test_a_regrouping_is_followed_and_the_old_grouping_gets_its_numbers_back(seed, clusters, gap):
    fleet = Fleet(seed, views=0, clusters=clusters)
    fleet.means *= gap
    fleet.run(15)
    kinds, labels = fleet.kinds, fleet.labels
    fleet.kinds = fleet.rng.permutation(kinds)
    fleet.run(2)
    assert np.array_equal(fleet.labels, labels)
    fleet.run(1)
    assert fleet.ari > 0.98
    assert fleet.outcome.events == (ClusterEvent("regrouped"),)
    assert clusters or not set(fleet.labels) & set(labels)
    fleet.run(3)
    fleet.kinds = kinds
    fleet.run(3)
    assert np.array_equal(fleet.labels, labels)


@SEEDS
def test_absent_instances_keep_their_labels_and_confidence(seed):
    fleet = Fleet(seed, views=3)
    before, present = fleet.state.clustering, np.flatnonzero(fleet.kinds < 2)
    fleet.run(15, present)
    absent = fleet.kinds >= 2
    assert np.array_equal(fleet.labels, before.labels)
    assert np.array_equal(fleet.state.clustering.confidence[absent], before.confidence[absent])
    assert sorted(fleet.outcome.living_sizes) == [0, 0, 100, 100]
    assert np.array_equal(fleet.state.last_seen, np.where(absent, 3, 18))
    fleet.run(2)
    assert np.array_equal(fleet.labels, before.labels)


@pytest.mark.parametrize("retire_after", [None, 3])
def test_churn_leaves_the_living_their_clusters(retire_after):
    fleet = Fleet(0, views=3, retire_after=retire_after)
    ids, sizes = np.arange(400), []
    for _ in range(25):
        known = len(fleet.kinds)
        fleet.kinds = np.append(fleet.kinds, fleet.rng.integers(4, size=80))
        ids = np.append(fleet.rng.choice(ids, 320, replace=False), known + np.arange(80))
        fleet.run(1, ids)
        sizes.append(len(fleet.state.ids))
        assert fleet.ari > 0.97
    assert sizes[-1] == (560 if retire_after else 2400)
    assert sum(fleet.outcome.living_sizes) == 560
    confidence = fleet.state.clustering.confidence
    assert confidence[-80:].max() < 0.6 < np.median(confidence[:-80])


@SEEDS
def test_a_steady_stream_keeps_its_count_and_has_no_events(seed):
    fleet = Fleet(seed, views=20, clusters=None)
    assert set(fleet.counts) == {4}
    assert not fleet.events


@SEEDS
@pytest.mark.parametrize("size", [20, 100])
def test_a_birth_after_a_death_gets_a_new_number(seed, size):
    fleet = Fleet(seed, clusters=None)
    before = fleet.labels
    fleet.run(4, np.flatnonzero(fleet.kinds))
    assert fleet.events == [ClusterEvent("ended", before[0], None)]
    fleet.kinds = np.append(fleet.kinds, [4] * size)
    fleet.run(3, np.flatnonzero(fleet.kinds))
    assert fleet.events[1:] == [ClusterEvent("born", None, 4)]
    assert (fleet.ari, fleet.outcome.clusters) == (1, 4)
    assert np.array_equal(fleet.labels[:400], before)


@SEEDS
def test_a_split_is_followed(seed):
    fleet = Fleet(seed)
    fleet.set(clusters=None)
    fleet.kinds[::8] = 4
    fleet.run(6)
    assert fleet.ari == 1
    assert [event.kind for event in fleet.events] in (["split"], ["born"])


@SEEDS
def test_a_merge_is_followed(seed):
    fleet = Fleet(seed)
    pair = set(fleet.labels[:2])
    fleet.set(clusters=None)
    fleet.kinds[fleet.kinds == 1] = 0
    fleet.run(8)
    assert fleet.counts[10:] == [4, 4, 3, 3, 3, 3, 3, 3]
    assert fleet.ari == 1
    [event] = fleet.events
    assert (event.kind, {event.source, event.target}) == ("merged", pair)


@SEEDS
def test_a_fixed_count_points_out_a_group_that_fits_no_cluster(seed):
    fleet = Fleet(seed)
    before = fleet.labels
    fleet.kinds = np.append(fleet.kinds, [4] * 25)
    fleet.run(6)
    assert [misfit.size for misfit in fleet.outcome.misfits] == [25]
    assert "-k 5" in fleet.outcome.warnings[0]
    assert np.array_equal(fleet.labels[:400], before)
    assert fleet.state.clustering.confidence[400:].max() <= 0.25


def test_a_view_of_two_rows_lets_no_junk_in():
    fleet = Fleet(0, views=3)
    ids = np.arange(400)
    for _ in range(2):
        fleet.take(fleet.rng.permutation(3 * fleet.rows(ids)), ids)
    fleet.run(1, ids[:2])
    assert [kernel.active for kernel in fleet.state.kernels] == [True, False, False]
    assert scores(fleet.labels, fleet.kinds).ari == 1


def test_a_view_with_hardly_a_known_id_is_refused_unless_it_has_guides():
    fleet = Fleet(0, views=3)
    fleet.kinds = np.tile(fleet.kinds, 2)
    old, new = np.arange(400), np.arange(397, 800)
    view = View("site", fleet.rows(new), new)
    with pytest.raises(BadInputError, match="site: only 3 of its 403 ids"):
        absorb(fleet.state, view)
    fleet.state, _ = cluster(absorb(fleet.state, view, guides=View("", fleet.rows(old), old))[0])
    assert fleet.ari > 0.97


def test_noise_with_the_gaps_of_the_real_views_is_set_aside():
    fleet, ids = Fleet(0, views=0), np.arange(400)
    gaps = (fleet.rng.random((400, 8)) < 0.5) & (fleet.rng.random((400, 1)) < 0.5)
    for real in [True] * 3 + [False] * 8:
        rows = fleet.rows(ids) if real else fleet.rng.normal(size=gaps.shape)
        fleet.take(np.where(gaps, np.nan, rows), ids)
        assert fleet.intake.weight == real


def test_noise_is_one_cluster_until_structure_comes():
    fleet = Fleet(0, views=0, clusters=None)
    fleet.take(fleet.rng.normal(size=(400, 8)), np.arange(400))
    assert fleet.outcome.clusters == 1
    assert "no structure" in fleet.outcome.warnings[0]
    fleet.run(3)
    assert (fleet.ari, sorted(set(fleet.labels))) == (1, [0, 1, 2, 3])


@pytest.mark.parametrize(
    "make", [lambda rng: rng.normal(size=(600, 64)), lambda rng: rng.lognormal(size=(600, 12))]
)
def test_a_wild_cell_is_flagged_in_the_first_view(make):
    view = make(np.random.default_rng(0))
    view[:3, 5] = -40, -45, -50
    state, _ = absorb(State(Settings(clusters=2)), View("view", view))
    assert np.flatnonzero(state.outlier_score > 1).tolist() == [0, 1, 2]


def test_a_faint_suspicion_starts_anew_at_a_row_that_is_unlike_its_second_row():
    ones = np.ones(3, np.float32)
    suspects = Suspects(np.arange(3), np.eye(3, dtype=np.float32), 4 * ones, ones)
    unlike = np.float32([8, -2])
    sums, going_on = summed_odds(suspects, np.arange(2), 9 * ones[:2], lambda at, _: unlike[at])
    assert (sums.tolist(), going_on.rows.tolist()) == ([3, 4], [1, 2])


@pytest.mark.parametrize("seed", range(4))
def test_instances_of_every_kind_that_go_to_one_far_state_become_a_cluster(seed):
    rng, kinds = np.random.default_rng(seed), np.arange(1000) % 5
    centres = 14 * np.eye(6, 12)
    offsets = rng.normal(size=(1000, 12))

    def view():
        return centres[kinds] + offsets + rng.normal(size=offsets.shape)

    model = IMSC("auto").fit([view() for _ in range(8)])
    kinds[:80] = 5
    with pytest.warns(AlertWarning, match="is new"):
        for _ in range(3):
            model.partial_fit(view())
    assert scores(model.labels_, kinds).acc == 1


@SEEDS
def test_a_regrouping_is_followed_although_each_instance_keeps_its_own_offsets(seed):
    rng, first = np.random.default_rng(seed), np.arange(400) % 4
    offsets, model = rng.normal(size=(400, 20)), IMSC(4)

    def run(kinds, views):
        for _ in range(views):
            model.partial_fit(8 * np.eye(4, 20)[kinds] + offsets + rng.normal(size=offsets.shape))
        return model.labels_

    before, second = run(first, 10), rng.permutation(first)
    with pytest.warns(UserWarning):
        assert scores(run(second, 3), second).acc == 1
        assert scores(run(second, 3), second).acc == 1
        assert np.array_equal(run(first, 3), before)


def aspects(rng, truth, own, views):
    """Each view shows two of eight traits. An instance's own departure from its kind lasts."""
    traits = (2 * rng.normal(size=(truth.max() + 1, 8)))[truth] + own
    for view in range(views):
        seen = traits[:, [view % 8, (view + 1) % 8]]
        yield View("aspect", seen + 0.3 * rng.normal(size=seen.shape))


@SEEDS
def test_views_of_different_aspects_cost_hardly_an_instance_its_past(seed):
    rng, truth = np.random.default_rng(seed), np.arange(600) % 6
    state = State(Settings(clusters=6))
    for view in aspects(rng, truth, 0.7 * rng.standard_t(3, (600, 8)), views=8):
        state, _ = absorb(state, view)
    [kernel] = state.kernels
    assert np.mean(kernel.evidence < 8) < 0.005


@SEEDS
def test_a_plain_change_is_followed_in_views_of_different_aspects(seed):
    rng = np.random.default_rng(seed)
    kinds, means = np.arange(600) % 6, 3 * rng.normal(size=(6, 40))
    state = State(Settings(clusters=6))
    for view in range(22):
        kinds[:30] = (kinds[:30] + (view == 16)) % 6
        seen = means[kinds][:, rng.choice(40, 2, replace=False)]
        state, _ = absorb(state, View("aspect", seen + 0.3 * rng.normal(size=seen.shape)))
    assert scores(cluster(state)[0].clustering.labels, kinds).acc > 0.99


def faint_kinds(seed):
    """Nine kinds, of which ten views tell only four or five apart."""
    rng, kinds = np.random.default_rng(seed), np.arange(400) % 9
    means = 0.65 * rng.normal(size=(9, 8))[kinds]
    return kinds, [means + rng.normal(size=means.shape) for _ in range(45)]


@pytest.mark.filterwarnings("ignore::mvstream.errors.AlertWarning")
@pytest.mark.parametrize("freed", [False, True])
def test_a_count_that_was_found_rises_with_the_evidence_and_one_that_was_given_does_not(freed):
    kinds, views = faint_kinds(1)
    model = IMSC("auto").fit(views[:12])
    early = len(set(model.labels_))
    if freed:
        model.set_params(n_clusters=early).partial_fit(views[12]).set_params(n_clusters="auto")
    for view in views[13:]:
        model.partial_fit(view)
    assert early < 6
    assert len(set(model.labels_)) == (early if freed else 9)
    assert freed or scores(model.labels_, kinds).ari > 0.9


def test_clear_clusters_are_kept_without_a_search_and_with_their_own_embedding(monkeypatch):
    fleet = Fleet(0, views=6)
    before = fleet.state.clustering
    monkeypatch.setattr("mvstream.imsc.labelling.cut_into_pieces", None)
    fleet.run(1)
    assert np.array_equal(fleet.labels, before.labels)
    overlap = np.linalg.svd(before.embedding.T @ fleet.state.clustering.embedding, compute_uv=False)
    assert overlap.min() > 0.98


@SEEDS
def test_a_small_steady_fleet_with_many_columns_keeps_its_past(seed):
    rng, means = np.random.default_rng(seed), 6 * np.eye(3, 40)[np.arange(30) % 3]
    state, flagged = State(Settings(clusters=3)), 0
    for _ in range(12):
        state, intake = absorb(state, View("day", means + rng.normal(size=means.shape)))
        flagged += intake.outliers
    assert state.kernels[0].evidence.min() >= 10
    assert flagged <= 10


@SEEDS
def test_movers_who_are_many_beside_their_new_cluster_join_it_and_make_no_other(seed):
    fleet = Fleet(seed, views=0, clusters=None)
    fleet.means *= 3
    fleet.kinds = np.repeat(np.arange(4), [200, 200, 200, 50])
    fleet.run(10)
    fleet.kinds[:20] = 3
    fleet.run(4)
    assert fleet.counts[-5:] == [4] * 5
    assert fleet.ari == 1


@SEEDS
def test_a_new_group_from_two_clusters_is_counted_once(seed):
    fleet = Fleet(seed, views=0, clusters=None)
    fleet.means *= 3
    fleet.run(10)
    fleet.kinds[:120][fleet.kinds[:120] < 2] = 4
    fleet.run(5)
    assert max(fleet.counts[-6:]) == 5
    assert fleet.ari == 1
