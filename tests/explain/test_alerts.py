from pathlib import Path

import numpy as np
import pytest

from mvstream import IMSC
from mvstream.errors import AlertWarning
from mvstream.explain.alerts import KINDS
from mvstream.explain.members import Index
from mvstream.explain.spelling import newcomers
from mvstream.view import View
from mvstream.views.ids import canonical_ids
from tests.cli.support import ROOT, error_line, history
from tests.explain.fleet import SENSORS, Fleet, labels, rows

FAULTS = {
    "shifted": (lambda day: day.assign(temp_c=day.temp_c + 40), "temp_c from 5"),
    "stuck": (lambda day: day.assign(vibration=0), "vibration at 0"),
    "columns_gone": (lambda day: day.drop(columns=SENSORS[:2]), "temp_c, pressure"),
    "rows_gone": (lambda day: day.head(45), "45 of the usual 150"),
}


def kinds():
    return [[alert["kind"] for alert in line["alerts"]] for line in history()]


@pytest.mark.parametrize("kind", FAULTS)
def test_a_fault_is_told_once_and_its_end_is_no_fault(run, fleet, kind):
    spoil, words = FAULTS[kind]
    first = fleet.file(spoil(fleet.day()))
    [line] = run("update", "m.h5", first, "-q", "--fail-on", kind, code=10).stderr.splitlines()
    assert line.startswith(f"mvstream: alert: {first}: ")
    assert words in line
    later = [fleet.file(spoil(fleet.day())) for _ in range(4)] + fleet.files(4)
    assert run("update", "m.h5", first, *later, "-q", "--fail-on", "any").output == ""
    assert kinds() == [[]] * 5 + [[kind]] + [[]] * 8


@pytest.mark.parametrize("kind", ["shifted", "stuck", "rows_gone"])
def test_a_fault_that_comes_back_is_told_again(run, fleet, kind):
    for _ in range(2):
        run("update", "m.h5", fleet.file(FAULTS[kind][0](fleet.day())), fleet.file())
    assert kinds()[5:] == [[kind], [], [kind], []]


def test_shuffled_ids_and_an_empty_column(run, fleet):
    shuffled = fleet.day().set_axis(fleet.day().index[fleet.rng.permutation(150)])
    days = [shuffled, fleet.day(), fleet.day().assign(flow=np.nan)]
    run("update", "m.h5", *map(fleet.file, days), "--fail-on", "stuck,rows-gone")
    assert kinds()[5:] == [["shuffled", "set_aside"], [], ["columns_gone"]]


def test_what_a_healthy_fleet_does_is_no_fault(run, fleet):
    days = [fleet.day() + 0.5 * day for day in range(12)]  # a warming season
    days[3] = days[3][SENSORS[::-1]][::-1]
    days[5] = days[5].assign(humidity=fleet.rng.random(150))
    days[7] = days[7][fleet.kinds < 2]
    days[9].iloc[:3, 0] = 1e6
    assert run("update", "m.h5", *map(fleet.file, days), "-q").output == ""


def test_a_running_period_is_told_of_once_and_its_rows_are_counted_when_it_ends(run):
    fleet = Fleet()

    def offer(command, day, frame):
        frame.assign(time=day).to_csv("log.csv", mode="a", header=command == "init")
        options = ("--time-column", "time", "--every", "1d", "-k", 3, "-q")
        return run(command, "m.h5", "log.csv", *options).stderr

    for day in range(1, 5):
        offer("update" if day > 1 else "init", f"2020-01-0{day}", fleet.day())
    today = fleet.day().assign(flow=0)  # its dates lie ahead, so its period has not ended
    assert offer("update", "2200-01-01", today[:30]).endswith("[stuck]\n")
    assert offer("update", "2200-01-01", today[30:45]) == ""
    assert "view 5 has 45 of the usual 150" in offer("update", "2200-01-02", fleet.day())
    assert kinds()[4:] == [["stuck"], ["rows_gone"]]


def test_columns_without_names_are_known_by_their_values():
    fleet = Fleet()
    model = IMSC(3).fit([fleet.day().to_numpy() for _ in range(5)])
    with pytest.warns(AlertWarning, match="column 1 from"):
        model.partial_fit(fleet.day().to_numpy() + 40 * np.eye(6)[0])
    assert [alert["kind"] for alert in model.alerts_] == ["shifted"]
    assert model.partial_fit(1000 - 7 * fleet.day().to_numpy()).alerts_ == []


def test_an_unknown_kind_is_a_usage_error(run, fleet):
    assert "'stuk'" in error_line(run("update", "m.h5", fleet.file(), "--fail-on", "stuk", code=2))


def test_every_kind_is_documented():
    page = (ROOT / "docs/operating.md").read_text("utf-8")
    assert [kind for kind in KINDS if f"\n| `{kind}` |" not in page] == []


@pytest.mark.parametrize("kept", [0, 20])
def test_respelt_ids_are_refused(run, fleet, kept):
    before = Path("m.h5").read_bytes()
    name = fleet.file(fleet.day().rename(lambda id: id if int(id[1:]) < kept else id.lower()))
    line = error_line(run("update", "m.h5", name, "-q", code=65))
    assert f"'p{kept:03}' was 'P{kept:03}'" in line
    assert Path("m.h5").read_bytes() == before


def test_respelt_ids_can_be_insisted_on_and_one_is_only_pointed_out(run, fleet):
    run("update", "m.h5", fleet.file(fleet.day().rename({"P007": "P7"})))
    assert kinds()[-1] == ["respelt"]
    other = fleet.day().rename(lambda id: id if id < "P100" else id.lower())
    run("update", "m.h5", fleet.file(other), "--new-ids")
    assert len(labels(run)) == 201


@pytest.mark.parametrize(
    ("old", "new", "respelt"),
    [
        (["001", "010"], [1, 10], 2),
        ([1, 10], ["001", "010"], 2),
        (["pump-01", "É 1", "7", "x"], ["PUMP_1", "é1", "7.0", " x "], 4),
        (["a1", "b1"], ["a1", "A1"], 0),
        (["a10", "1-23", "1.05,2", "3,-4"], ["a1", "12-3", "1.5,2", "3,4"], 0),
    ],
)
def test_what_counts_as_another_spelling(old, new, respelt):
    view = View("v", np.zeros((len(new), 1)), canonical_ids(new, "v"))
    assert len(newcomers(Index(canonical_ids(old, "v")), view).pairs) == respelt


def test_one_bad_day_does_not_reach_predict(run, fleet):
    run("update", "m.h5", fleet.file(fleet.day() + np.array([40, -40, 0, 0, 0, 0])))
    found = {row["id"]: row["label"] for row in rows(run("predict", "m.h5", fleet.file()))}
    assert found == labels(run)
