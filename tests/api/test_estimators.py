import json
import pickle
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.base import clone

from mvstream import IMSC, RMVC
from mvstream.errors import BadInputError, BusyError, NotFittedError, SettingsError
from mvstream.numerics.scores import scores
from mvstream.store.lock import locked
from tests.planted import PAPER, blobs, groups

TRUTH = groups(4, 50)
VIEWS = [blobs(TRUTH, seed, gap=1.2) for seed in range(5)]
CLEAR = [blobs(TRUTH, seed) for seed in range(3)]


@pytest.fixture
def files(run):
    for number, view in enumerate(VIEWS):
        np.save(f"{number}.npy", view)
    return [f"{number}.npy" for number in range(5)]


def printed_labels(run, *args):
    return [int(line.split(",")[1]) for line in run(*args).stdout.splitlines()[1:]]


def test_python_and_the_command_line_take_turns(run, files):
    run("init", "whole.h5", *files, "-k", 4, "--half-life", 9)
    IMSC(n_clusters=4, half_life=9).fit(VIEWS[:2]).save("turns.h5")
    run("update", "turns.h5", files[0], files[2])
    model = IMSC.load("turns.h5").partial_fit(VIEWS[3])
    model.save("turns.h5")
    assert Path("turns.results/labels-000004.csv").exists()
    model.partial_fit(VIEWS[4]).save("turns.h5")
    assert model.labels_.tolist() == printed_labels(run, "labels", "whole.h5")
    assert np.array_equal(model.embedding_, IMSC.load("whole.h5").embedding_)
    assert [line["view"] for line in model.history_] == [1, 2, 3, 4, 5]
    run("rollback", "turns.h5")
    assert json.loads(run("status", "turns.h5", "--json").stdout)["views"] == 4


def test_save_honours_the_lock(tmp_path):
    with locked(tmp_path / "model.h5"), pytest.raises(BusyError, match="another run"):
        IMSC(4).fit(VIEWS[:2]).save(tmp_path / "model.h5")


@pytest.mark.parametrize("meanwhile", [("update", "model.h5", "3.npy"), ("rollback", "model.h5")])
def test_save_does_not_undo_what_happened_meanwhile(run, files, meanwhile):
    run("init", "model.h5", *files[:2], "-k", 4)
    run("update", "model.h5", files[2])
    model = IMSC.load("model.h5").partial_fit(VIEWS[4])
    run(*meanwhile)
    before = Path("model.h5").read_bytes()
    with pytest.raises(BusyError, match="load it again"):
        model.save("model.h5")
    assert Path("model.h5").read_bytes() == before


def test_save_overwrites_another_file_only_with_force(run, files):
    run("init", "model.h5", *files, "-k", 4)
    model = IMSC(3).fit(VIEWS[:2])
    for path in ("model.h5", files[0]):
        with pytest.raises(SettingsError, match="force=True"):
            model.save(path)
    model.save("model.h5", force=True)
    model.save("model.h5")
    assert IMSC.load("model.h5").n_clusters == 3
    assert {path.name for path in Path("model.results").glob("*.csv")} == {"labels-000002.csv"}


@pytest.mark.parametrize("kind", [IMSC, RMVC])
def test_frames_are_matched_by_their_index(kind):
    names = np.array([f"pump é{number}" for number in range(200)])
    frames = [pd.DataFrame(view, names) for view in CLEAR]
    model = kind(4).fit([frames[0][:180], frames[1][::-1], frames[2][30:]])
    assert sorted(model.ids_) == sorted(names)
    assert scores(model.labels_, pd.Series(TRUTH, names)[model.ids_].to_numpy()).ari == 1


@pytest.mark.parametrize("kind", [IMSC, RMVC])
@pytest.mark.parametrize(
    "pack",
    [
        np.stack,
        iter,
        lambda v: v[0],
        lambda v: dict(enumerate(v)),
        lambda v: map(sparse.coo_matrix, v),
    ],
)
def test_ways_to_give_views(kind, pack):
    assert scores(kind(n_clusters=np.int64(4)).fit_predict(pack(CLEAR)), TRUTH).ari == 1


@pytest.mark.parametrize("model", [IMSC(4, random_state=3, settings=PAPER), RMVC(random_state=3)])
def test_clone_and_pickle(model):
    twin = clone(model.fit(VIEWS[:3]))
    assert twin.get_params() == model.get_params()
    assert not hasattr(twin, "labels_")
    assert np.array_equal(twin.fit(VIEWS[:3]).labels_, pickle.loads(pickle.dumps(model)).labels_)


def test_settings_survive_the_checkpoint(tmp_path):
    model = IMSC(4, random_state=3, settings=PAPER).fit(VIEWS[:2])
    model.save(tmp_path / "model.h5")
    loaded = IMSC.load(tmp_path / "model.h5").partial_fit(VIEWS[2])
    assert np.array_equal(loaded.embedding_, model.partial_fit(VIEWS[2]).embedding_)


def test_a_repeat_is_passed_over_unless_asked_for():
    model = IMSC(4).partial_fit(VIEWS[0])
    with pytest.warns(UserWarning, match="seen before"):
        assert model.partial_fit(VIEWS[0].copy()).n_views_ == 1
    assert model.partial_fit(VIEWS[0], again=True).n_views_ == 2


def test_python_has_the_duplicate_policy_of_the_command_line():
    frame = pd.DataFrame(VIEWS[0], list(range(200)))
    with pytest.warns(UserWarning, match="seen before") as caught:
        model = IMSC(4).fit([VIEWS[1], sparse.csr_array(VIEWS[1]), frame, frame[::-1]])
    assert model.n_views_ == 2
    assert {warning.filename for warning in caught} == {__file__}


@pytest.mark.parametrize(
    ("model", "clusters"),
    [(IMSC(settings={"clusters": 3}), 3), (IMSC(5, settings={"clusters": 3}), 5), (IMSC(), 8)],
)
def test_the_number_of_clusters_may_come_from_the_settings(model, clusters):
    assert model.fit(VIEWS[0]).partial_fit(VIEWS[1]).embedding_.shape == (200, clusters)


def test_overlapping_calls_lose_no_view():
    model = IMSC(4, n_threads=1)
    with ThreadPoolExecutor(len(VIEWS)) as pool:
        list(pool.map(model.partial_fit, VIEWS))
    assert [line["view"] for line in model.history_] == [1, 2, 3, 4, 5]


def test_only_some_settings_can_change():
    model = IMSC(4).fit(VIEWS[:2])
    assert model.recluster(6).embedding_.shape == (200, 6)
    assert model.set_params(n_clusters=3).partial_fit(VIEWS[2]).labels_.max() == 2
    with pytest.raises(SettingsError, match="only n_clusters"):
        model.set_params(random_state=2).partial_fit(VIEWS[3])


def test_failures_are_clear_and_change_nothing():
    with pytest.raises(NotFittedError):
        IMSC().labels_.sum()
    with pytest.raises(SettingsError, match="'lamda1' is not a setting"):
        IMSC(settings={"lamda1": 1}).fit(VIEWS)
    model = IMSC(4).fit(VIEWS[:2])
    with pytest.raises(BadInputError, match="view 3: 10 rows"):
        model.partial_fit(VIEWS[2][:10])
    with pytest.raises(BadInputError, match="no views"):
        model.fit([])
    assert model.n_views_ == 2


def test_rmvc_equals_the_command(run, files):
    model = RMVC().fit(VIEWS)
    assert model.labels_.tolist() == printed_labels(run, "rmvc", *files)
    assert model.alpha_.shape == (200, 5)


def test_importing_the_package_loads_neither_numpy_nor_click():
    code = (
        "import mvstream, sys; assert 'numpy' not in sys.modules; "
        "mvstream.IMSC, mvstream.RMVC; assert 'click' not in sys.modules"
    )
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0


@pytest.mark.parametrize("ids", [np.arange(200)[::-1], [f"P{number}" for number in range(200)]])
def test_ids_in_the_place_of_y_are_refused_and_classes_are_ignored(ids):
    with pytest.raises(SettingsError, match="ids="):
        IMSC(4).partial_fit(CLEAR[0], ids)
    assert scores(IMSC(4).partial_fit(CLEAR[0], TRUTH).labels_, TRUTH).acc == 1
