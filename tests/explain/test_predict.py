from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from mvstream import IMSC
from mvstream.errors import BadInputError
from mvstream.explain import prediction
from tests.cli.support import error_line, snapshot
from tests.explain.fleet import SENSORS, Fleet, labels, rows
from tests.planted import blobs, groups


def predicted(run, name):
    return [row["label"] for row in rows(run("predict", "m.h5", name))]


def test_newcomers_are_labelled_and_nothing_is_written(run, fleet):
    name = fleet.file(fleet.day().rename(lambda id: f"={id}")[SENSORS[::-1]])
    before = snapshot()
    found = rows(run("predict", "m.h5", name))
    assert snapshot() == before
    assert list(found[0]) == ["id", "label", "confidence"]
    assert {row["id"].removeprefix("'="): row["label"] for row in found} == labels(run)
    assert IMSC.load("m.h5").predict(fleet.day()).tolist() == [int(row["label"]) for row in found]


def test_fewer_columns_will_do_with_a_warning(run, fleet):
    name = fleet.file(fleet.day().drop(columns="flow").assign(extra=fleet.rng.random(150)))
    assert "lacks: flow" in run("predict", "m.h5", name).stderr
    assert predicted(run, name) == list(labels(run).values())


def test_what_cannot_be_labelled_is_refused(run, fleet):
    np.save("narrow.npy", np.ones((4, 2)))
    np.save("stack.npy", np.ones((2, 4, 6)))
    np.save("infinite.npy", np.where(np.arange(24).reshape(4, 6) == 14, np.inf, 1))
    refusals = {
        fleet.file(fleet.day().add_prefix("x_")): "such as view 5 (temp_c, pressure",
        "narrow.npy": "2 without names",
        "stack.npy": "several views",
        "infinite.npy": "row 2, column 2",
        "m.h5": "is a checkpoint",
    }
    for name, words in refusals.items():
        assert words in error_line(run("predict", "m.h5", name, code=65))
    assert not Path("no.h5").exists()
    run("predict", "no.h5", "narrow.npy", code=66)


def test_a_row_that_is_far_or_empty_has_little_confidence():
    fleet = Fleet()
    model, day = IMSC(3).fit([fleet.day(), fleet.day()]), fleet.day()
    day.iloc[0], day.iloc[1] = np.nan, [90, 10, 90, 10, 90, 10]
    _, confidence = model.predict_with_confidence(day)
    assert confidence[0] == 0
    assert confidence[1] < 0.5 < np.median(confidence)


def test_a_view_of_some_clusters_does_not_displace_the_others():
    fleet = Fleet()
    model = IMSC(3).fit([fleet.day(), fleet.day(), fleet.day()[fleet.kinds < 2]])
    np.testing.assert_array_equal(model.predict(fleet.day()), model.labels_)


def test_views_of_one_width_without_names_are_told_apart():
    truth = groups(4, 60)
    views = [blobs(truth, seed) for seed in range(3)]
    model = IMSC(4).fit([view[:200] for view in views])
    expected = pd.Series(model.labels_).groupby(truth[:200]).first()[truth[200:]]
    for number, view in enumerate(views, 1):
        with pytest.warns(UserWarning, match=f"labelled by view {number}"):
            np.testing.assert_array_equal(model.predict(view[200:]), expected)
        np.testing.assert_array_equal(model.predict(view[200:], like=number), expected)
    with pytest.raises(BadInputError, match="give one of 3, 2, 1"):
        model.predict(views[0], like=4)


def test_sparse_views_of_one_width_are_told_apart_by_their_terms():
    truth, rng = groups(3, 60), np.random.default_rng(0)
    views = [sparse.csr_array(rng.poisson((rng.random((3, 900)) < 0.04)[truth])) for _ in range(3)]
    model = IMSC(3).fit(views)
    with pytest.warns(UserWarning, match="labelled by view 2"):
        np.testing.assert_array_equal(model.predict(views[1][:20]), model.labels_[:20])


def test_many_rows_get_the_same_labels_by_the_quicker_vote(monkeypatch):
    fleet = Fleet(1500)
    model = IMSC(3).fit([fleet.day(), fleet.day()])
    monkeypatch.setattr(prediction, "MOST_VOTED_ROWS", 10)
    found, confidence = model.predict_with_confidence(fleet.day())
    np.testing.assert_array_equal(found, model.labels_)
    assert np.median(confidence) == 1


def test_sparse_rows_and_categories_that_a_view_lacks():
    fleet = Fleet()
    counts = fleet.rng.poisson(np.kron(np.eye(3), np.ones(30))[fleet.kinds] + 0.01)
    model = IMSC(3).fit([sparse.csr_array(counts)])
    for store in (sparse.csr_array, np.asarray):
        np.testing.assert_array_equal(model.predict(store(counts[:7])), model.labels_[:7])
    day = fleet.day().assign(site=np.array(["east", "north", "south"])[fleet.kinds])
    model = IMSC(3).fit([day])
    np.testing.assert_array_equal(
        model.predict(day[fleet.kinds > 0]), model.labels_[fleet.kinds > 0]
    )


def test_new_ids_in_unnamed_columns_are_taken_only_if_the_feed_is_sure():
    fleet = Fleet()
    others = [f"B{id}" for id in fleet.ids]
    model = IMSC(3).partial_fit(fleet.day().to_numpy(), ids=fleet.ids)
    with pytest.raises(BadInputError, match="none of its ids"):
        model.partial_fit(fleet.day().to_numpy(), ids=others)
    model.partial_fit(fleet.day().to_numpy(), ids=fleet.ids)
    with pytest.raises(BadInputError, match="none of its ids"):
        model.partial_fit(fleet.day().to_numpy() - 30, ids=others)
    model.partial_fit(fleet.day().to_numpy(), ids=others)
    np.testing.assert_array_equal(model.labels_[150:], model.labels_[:150])
