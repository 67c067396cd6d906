"""The options by which a stream follows change: the count, fading and retiring."""

import json
from pathlib import Path

import numpy as np
import polars
import pytest

from mvstream import IMSC
from mvstream.explain.memory import Memory
from mvstream.explain.upheavals import LASTING_STEPS, clustering_alerts
from mvstream.imsc.settings import Settings
from mvstream.imsc.state import Misfit, Outcome, State
from mvstream.store.checkpoint import load
from tests.cli.support import error_line, history
from tests.explain.fleet import Fleet, labels, rows


@pytest.fixture
def fleet(run):
    pumps = Fleet()
    run("init", "m.h5", *pumps.files(8), "--fail-on", "any")
    return pumps


def status(run):
    return json.loads(run("status", "m.h5", "--json").stdout)


def events(run, *options):
    return [(row["id"], row["event"]) for row in rows(run("changes", "m.h5", *options))]


def alerts():
    return [alert["kind"] for line in history() for alert in line["alerts"]]


def test_the_count_is_found_and_can_be_fixed_and_freed(run, fleet):
    found = status(run)
    assert (found["clusters"], found["settings"]["clusters"]) == (3, None)
    assert found["candidates"][0]["clusters"] == 3
    assert "3, found from the data" in run("status", "m.h5").stdout
    run("update", "m.h5", "-k", 2)
    assert (status(run)["clusters"], status(run)["settings"]["clusters"]) == (2, 2)
    assert events(run) == [("", "merged")]
    run("update", "m.h5", "-k", "auto")
    assert (history()[-1]["name"], status(run)["settings"]["clusters"]) == ("-k auto", None)
    assert alerts() == []
    assert "'many'" in error_line(run("update", "m.h5", "-k", "many", code=2))


def test_fading_and_retiring_are_changed_by_update(run, fleet):
    def settings():
        return [status(run)["settings"][name] for name in ("half_life", "retire_after")]

    run("update", "m.h5", "--half-life", 5, "--retire-after", 3)
    run("update", "m.h5", fleet.file())
    assert settings() == [5, 3]
    Path("c.toml").write_text('half_life = "none"\nclusters = "auto"')
    run("update", "m.h5", "--config", "c.toml", "--retire-after", "never")
    assert settings() == [None, None]
    assert history()[-1]["name"] == "--half-life none --retire-after never"
    for option, value in (
        ("--half-life", "nan"),
        ("--retire-after", 0),
        ("--retire-after", "none"),
    ):
        run("update", "m.h5", option, value, code=2)


def test_the_departed_are_counted_apart_and_retired_on_request(run, fleet):
    run("update", "m.h5", *(fleet.file(fleet.day()[6:]) for _ in range(4)))
    assert (status(run)["sizes"], status(run)["living_sizes"]) == ([50] * 3, [48] * 3)
    assert "50 instances, 48 living" in run("explain", "m.h5").stdout
    run("update", "m.h5", "--retire-after", 3)
    assert events(run) == [(id, "retired") for id in fleet.ids[:6]]
    assert (history()[-1]["retired"], list(labels(run))) == (6, list(fleet.ids[6:]))
    [feed] = load(Path("m.h5")).memory.feeds
    assert sorted(feed.sample.ids.astype(str)) == list(fleet.ids[6:])


def test_details_tell_who_moved_and_who_is_odd(run, fleet):
    before = labels(run)
    fleet.kinds[0] = 1
    run("update", "m.h5", *fleet.files(3))
    today = fleet.day()[:-1]
    today.iloc[4, 2] += 15
    run("update", "m.h5", fleet.file(today))
    details = rows(run("labels", "m.h5", "--details"))
    assert list(details[0])[3:] == ["last_seen", "since", "previous", "outlier", "outlier_score"]
    [move] = rows(run("changes", "m.h5"))
    assert list(move.values())[3:] == ["moved", before["P000"], before["P001"]]
    assert (details[0]["since"], details[0]["previous"]) == (move["view"], before["P000"])
    assert (details[1]["previous"], details[-1]["last_seen"]) == ("-1", "11")
    assert max(details, key=lambda row: float(row["outlier_score"]))["id"] == "P004"
    assert details[4]["outlier"] == "1"
    assert sum(row["outlier"] == "1" for row in details) == history()[-1]["outliers"] <= 3

    model = IMSC.load("m.h5")
    for name in ("out.npz", "out.parquet", "out.csv"):
        run("labels", "m.h5", "--details", "-o", name)
    assert Path("out.csv").read_text() == run("labels", "m.h5", "--details").stdout
    table = polars.read_parquet("out.parquet")
    with np.load("out.npz") as arrays:
        for key in list(details[0])[3:]:
            printed = [float(row[key]) for row in details]
            for values in (getattr(model, f"{key}_"), arrays[key], table[key]):
                np.testing.assert_allclose(values, printed, atol=1e-4)


@pytest.mark.parametrize("newcomers", [True, False])
@pytest.mark.parametrize("count", ["auto", 3])
def test_a_new_kind_is_told_once(run, fleet, count, newcomers):
    if newcomers:
        fleet.ids = np.r_[fleet.ids, [f"N{number}" for number in range(30)]]
        fleet.kinds = np.r_[fleet.kinds, [0] * 30]
    fleet.kinds[-30:] = 3
    run("update", "m.h5", *fleet.files(6), "-k", count, "--fail-on", "new_group", code=10)
    assert alerts() == ["new_group"]
    assert (("", "born") in events(run)) == (count == "auto")


def test_a_refused_view_decides_the_exit_code_before_an_alert(run, fleet):
    Path("ragged.csv").write_text("a,b\n1\n")
    stuck = fleet.file(fleet.day().assign(flow=0.0))
    run("update", "m.h5", "ragged.csv", stuck, "--fail-on", "any", code=65)
    assert alerts() == ["stuck"]


def test_one_odd_reading_of_many_instances_makes_no_cluster(run, fleet):
    before, kinds = labels(run), fleet.kinds.copy()
    fleet.kinds[-30:] = 3
    glitch, fleet.kinds = fleet.file(), kinds
    for day in glitch, *fleet.files(3):
        run("update", "m.h5", day)
        assert labels(run) == before


def test_a_group_that_was_there_all_along_is_told_only_once_it_lasts():
    outcome = Outcome(2, (50, 50), (50, 50), misfits=(Misfit(0, 20),))
    memory, told = Memory(), []
    for _ in range(2 * LASTING_STEPS):
        memory, raised = clustering_alerts(memory, State(Settings(2)), outcome, arrivals=3)
        told.append(len(raised))
    assert (sum(told), told.index(1)) == (1, LASTING_STEPS - 1)


def test_a_regrouping_is_told_and_moves_nobody(run, fleet):
    fleet.kinds = np.arange(150) // 50
    run("update", "m.h5", *fleet.files(5), "--fail-on", "regrouped", code=10)
    assert alerts().count("regrouped") == 1
    assert ("", "regrouped") in events(run)
    assert "moved" not in dict(events(run)).values()


def test_another_sites_file_is_placed_by_its_columns(run, fleet):
    run("update", "m.h5", fleet.file(fleet.day()[:60].rename(lambda id: f"B-{id}")))
    found = labels(run)
    assert all(found[f"B-{id}"] == found[id] for id in fleet.ids[:60])
    assert alerts() == []
    unknown = fleet.day().rename(lambda id: f"C-{id}").add_prefix("x")
    assert "none of its ids" in error_line(run("update", "m.h5", fleet.file(unknown), code=65))


def test_python_finds_the_count_and_changes_the_settings(tmp_path):
    fleet = Fleet()
    IMSC("auto", retire_after=9).fit([fleet.day(), fleet.day()]).save(tmp_path / "m.h5")
    model = IMSC.load(tmp_path / "m.h5")
    assert (model.n_clusters, model.n_clusters_, model.retire_after) == ("auto", 3, 9)
    model.set_params(half_life=4, retire_after=1).partial_fit(fleet.day()[9:])
    assert model.partial_fit(fleet.day()[9:]).ids_.tolist() == list(fleet.ids[9:])
    assert model.recluster(2).recluster("auto").n_clusters_ == 2
