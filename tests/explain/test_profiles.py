import json

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.metrics import roc_auc_score

from mvstream import IMSC
from mvstream.explain import memory, sampling
from mvstream.explain.members import Index, Members
from mvstream.explain.rows import narrowest, quantiles
from mvstream.store.checkpoint import load
from mvstream.view import View
from tests.explain.fleet import Fleet, labels
from tests.planted import blobs, groups


def profile_of(model, row):
    [profile] = (c for c in model.explain()["clusters"] if c["label"] == model.labels_[row])
    return profile


def test_a_cluster_is_told_in_its_own_units(run, fleet):
    run("update", "m.h5", fleet.file(day := fleet.day()))
    printed = json.loads(run("explain", "m.h5", "--json").stdout)
    assert printed == IMSC.load("m.h5").explain()
    [cluster] = (c for c in printed["clusters"] if str(c["label"]) == labels(run)["P002"])
    own = day[fleet.kinds == 2]
    assert cluster["size"] == 50
    assert {column["name"] for column in cluster["columns"][:2]} == {"vibration", "noise_db"}
    for column in cluster["columns"]:
        values = day[column["name"]]
        assert column["median"] == pytest.approx(own[column["name"]].median())
        assert column["overall_median"] == pytest.approx(values.quantile(0.5, "lower"))
        area = roc_auc_score(fleet.kinds == 2, values)
        assert column["separation"] == pytest.approx(2 * area - 1, abs=1e-4)
    distances = ((own - own.mean()) ** 2).sum(axis=1)
    assert distances[cluster["typical"]].max() < distances.median()
    text = run("explain", "m.h5", "--columns", 1).stdout.splitlines()
    assert len(text) == 6
    assert all(" high " in line for line in text[1::2])


def test_views_of_different_columns_and_categories_compete():
    fleet = Fleet()
    sites = np.array(["north", "south", "south"])[fleet.kinds]
    other = pd.DataFrame({"site": sites, "junk": fleet.rng.random(150)}, fleet.ids)
    model = IMSC(3).fit([fleet.day(), fleet.day(), other])
    columns = {column["name"]: column for column in profile_of(model, 0)["columns"]}
    assert {"temp_c", "flow", "site=north"} <= columns.keys()
    assert "junk" not in columns
    north = columns["site=north"]
    assert (north["kind"], north["share"], north["overall_share"]) == ("category", 1, 0.3333)


@pytest.mark.parametrize("store", [sparse.csr_array, np.asarray])
def test_a_sparse_view_gives_its_top_terms(store):
    truth, rng = groups(3, 60), np.random.default_rng(0)
    rates = np.full((3, 3000), 0.01)
    for kind in range(3):
        rates[kind, 100 * kind : 100 * kind + 20] = 1
    model = IMSC(3).fit([store(rng.poisson(rates[truth]))])
    columns = profile_of(model, np.flatnonzero(truth == 2)[0])["columns"]
    assert len(columns) == 8
    assert all(200 < int(column["name"].split()[1]) <= 220 for column in columns)


def test_the_memory_is_bounded(tmp_path, monkeypatch):
    monkeypatch.setattr(sampling, "FEED_BYTES", 4000)
    truth = groups(3, 100)
    views = [blobs(truth, seed, columns=5 + seed) for seed in range(memory.MOST_FEEDS + 2)]
    IMSC(3).fit(views, final_only=True).save(tmp_path / "m.h5")
    feeds = load(tmp_path / "m.h5").memory.feeds
    assert [feed.view for feed in feeds] == list(range(len(views), 2, -1))
    assert all(3900 < feed.sample.row_bytes <= 4000 for feed in feeds)


def test_a_small_cluster_gets_its_share_of_the_sample(monkeypatch):
    monkeypatch.setattr(sampling, "MOST_ROWS", 400)
    ids = np.arange(20_000)
    members = Members(ids, np.where(ids < 20, 3, ids % 3), np.ones(len(ids), bool))
    sample, count = sampling.draw(View("v", ids[:, None] + 0.5), members)
    assert (len(sample.ids), count) == (400, 20_000)
    assert np.count_nonzero(sample.ids < 20) >= 15
    np.testing.assert_array_equal(sample.rows[:, 0], sample.ids + 0.5)


def test_a_very_wide_view_keeps_its_columns_numbers(monkeypatch):
    monkeypatch.setattr(sampling, "MOST_DENSE_COLUMNS", 4)
    truth = groups(2, 40)
    view = np.random.default_rng(0).normal(size=(80, 12))
    view[:, 6:9] += 20 * truth[:, None]
    model = IMSC(2).fit([view])
    assert profile_of(model, 0)["columns"][0]["name"] == "column 7"
    assert np.mean(model.predict(view) == model.labels_) > 0.95


@pytest.mark.parametrize("text", [False, True])
def test_a_few_ids_are_found_among_many(text):
    ids = np.random.default_rng(0).permutation(100_000)
    wanted = np.array([ids[7], 1_000_000_000_000, ids[99_999], -1])
    found = Index(ids.astype("S5") if text else ids).find(wanted.astype("S") if text else wanted)
    assert found.tolist() == [7, -1, 99_999, -1]


@pytest.mark.parametrize(
    ("values", "kind"),
    [
        ([0, 255], "uint8"),
        ([-1, 300], "int16"),
        ([0.1, np.nan, 7], "float32"),
        ([1.7e12, 1.7e12 + 1], "float64"),
        ([1e60, 2e60], "float64"),
    ],
)
def test_remembered_values_keep_their_detail(values, kind):
    assert narrowest(np.array(values, float)[:, None]).dtype == kind


def test_quantiles_are_numpys():
    rng = np.random.default_rng(0)
    values = np.where(rng.random((30, 5)) < 0.3, np.nan, rng.normal(size=(30, 5)))
    shares = (0, 0.1, 0.5, 1)
    np.testing.assert_allclose(quantiles(values, *shares), np.nanquantile(values, shares, axis=0))


def test_a_cluster_between_two_others_is_described():
    truth = groups(3, 40)
    model = IMSC(3).fit([20.0 * truth[:, None] + np.random.default_rng(0).normal(size=(120, 2))])
    sides = [profile_of(model, np.argmax(truth == kind))["columns"][0]["side"] for kind in range(3)]
    assert sides == ["low", "middle", "high"]
