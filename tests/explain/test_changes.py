import shutil
from datetime import date
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from mvstream import IMSC
from mvstream.explain.changes import changes_between
from mvstream.explain.members import Members
from mvstream.explain.selection import Selection, records
from mvstream.imsc.state import ClusterEvent
from mvstream.store import segments
from tests.cli.support import error_line, listing
from tests.explain.fleet import Fleet, labels, rows

pytestmark = pytest.mark.filterwarnings("error")


def grow(fleet, *names):
    fleet.ids, fleet.kinds = np.r_[fleet.ids, names], np.r_[fleet.kinds, [0] * len(names)]
    return fleet.file()


def joined(run, *options):
    return [(row["id"], row["view"]) for row in rows(run("changes", "m.h5", *options))]


def members(ids, labels):
    return Members(np.array(ids), np.array(labels), np.ones(len(ids), bool))


def test_a_move_is_told_from_a_renumbering():
    before = members([10, 11, 12, 13, 14, 15], [0, 1, 1, 2, 2, -1])
    after = members([10, 11, 12, 14, 15], [2, 0, 2, 2, 0])
    changes = changes_between(before, after, [ClusterEvent("merged", 1, 0)], 7, "2026-03-01")

    def listed(**options):
        picked = records(Selection.of(**options).pick(changes))
        return [(row["id"], row["event"], row["from"], row["to"]) for row in picked]

    assert listed() == [
        (None, "merged", 1, 0),
        (10, "moved", 0, 2),
        (12, "moved", 1, 2),
        (15, "joined", None, 0),
        (13, "retired", 2, None),
    ]
    assert listed(id=11) == [(11, "merged", 1, 0)]
    assert listed(id=0) == listed(since=8) == listed(since=date(2026, 3, 2)) == []


def test_dates_are_the_datas_own(run):
    fleet, days = Fleet(), []
    for day in range(1, 6):
        grow(fleet, f"=N{day}")
        days.append(fleet.day().assign(date=f"2026-03-0{day}"))
    pd.concat(days).to_csv("log.csv")
    run("init", "m.h5", "log.csv", "-k", 3, "--time-column", "date")
    found = rows(run("changes", "m.h5", "--since", "2026-03-04"))
    assert [list(row.values()) for row in found] == [
        [f"'=N{day}", str(day), f"2026-03-0{day}T00:00:00", "joined", "", labels(run)["P000"]]
        for day in (4, 5)
    ]
    assert list(found[0]) == ["id", "view", "time", "event", "from", "to"]
    assert joined(run, "--since", 4) == joined(run, "--since", "2026-03-03T12:00+01:00")
    assert joined(run, "--id", "=N3") == [("'=N3", "3")]
    assert "no instance 'N3'" in run("changes", "m.h5", "--id", "N3").stderr
    assert "'March'" in error_line(run("changes", "m.h5", "--since", "March", code=2))


@pytest.fixture(params=[1, segments.SEGMENT_BYTES], ids=["in files", "in the checkpoint"])
def any_storage(request, monkeypatch):
    monkeypatch.setattr(segments, "SEGMENT_BYTES", request.param)


@pytest.fixture
def in_files(monkeypatch):
    monkeypatch.setattr(segments, "SEGMENT_BYTES", 1)


def test_the_list_follows_a_rollback_and_a_restored_backup(run, fleet, any_storage):
    run("update", "m.h5", *(grow(fleet, name) for name in "ABCD"))
    shutil.copy("m.h5", "backup")
    for _ in range(2):
        run("rollback", "m.h5")
    assert joined(run) == [("A", "6"), ("B", "7")]
    run("update", "m.h5", fleet.file(), grow(fleet, "E"))
    assert joined(run) == [("A", "6"), ("B", "7"), ("C", "8"), ("D", "8"), ("E", "9")]
    shutil.copy("backup", "m.h5")
    assert joined(run, "--since", 9) == [("D", "9")]


def test_a_replaced_view_leaves_only_its_last_reading(run, fleet, any_storage):
    run("update", "m.h5", grow(fleet, "A"))
    day = pd.read_csv(grow(fleet, "B", "C"), index_col=0)
    for part in (day[:-1], day):
        part.to_csv("today.csv")
        run("update", "m.h5", "today.csv")
    assert joined(run) == [("A", "6"), ("B", "7"), ("C", "7")]


def test_a_commit_that_fails_leaves_the_list_as_it_was(run, fleet, in_files, monkeypatch):
    run("update", "m.h5", grow(fleet, "A"))
    with monkeypatch.context() as patch:
        patch.setattr("mvstream.store.writer.write", lambda *_: open("/no/such/file"))  # noqa: SIM115, PTH123
        run("update", "m.h5", name := grow(fleet, "B"), code=74)
    assert joined(run) == [("A", "6")]
    run("update", "m.h5", name)
    assert joined(run) == [("A", "6"), ("B", "7")]
    assert len(listing("m.results/changes")) == 1


def test_a_lost_file_is_owned_up_to(run, fleet, in_files):
    run("update", "m.h5", *(grow(fleet, name) for name in "ABC"), "--out", "elsewhere")
    assert len(joined(run)) == 3
    min(Path("elsewhere/changes").iterdir()).write_bytes(b"spoilt")
    assert "between views 6 and 6 are left out" in run("changes", "m.h5").stderr
    assert joined(run) == [("B", "7"), ("C", "8")]
    assert run("changes", "m.h5", "--since", 7).stderr == ""


def test_starting_over_clears_the_old_streams_files(run, fleet, in_files):
    run("update", "m.h5", *(grow(fleet, name) for name in "ABC"))
    run("init", "m.h5", *(grow(fleet, name) for name in "DEF"), "-k", 3, "--force")
    assert joined(run) == [("E", "2"), ("F", "3")]
    assert len(listing("m.results/changes")) == 1


def test_python_has_the_same_list(run, fleet, any_storage):
    run("update", "m.h5", *(grow(fleet, name) for name in "AB"))
    model = IMSC.load("m.h5")
    for name in "CD":
        grow(fleet, name)
        model.partial_fit(fleet.day()).save("m.h5")
    assert [(row["id"], str(row["view"])) for row in model.changes()] == joined(run)
    assert [row["id"] for row in model.changes(since=7)] == ["B", "C", "D"]


def test_the_checkpoint_stays_level_under_churn_and_the_list_whole(run, monkeypatch):
    monkeypatch.setattr(segments, "SEGMENT_BYTES", 2000)
    fleet, sizes = Fleet(), []
    run("init", "m.h5", fleet.file(), "-k", 3, "--retire-after", 2)
    for week in range(24):
        fleet.ids = np.r_[fleet.ids[30:], [f"W{week:02}-{number:02}" for number in range(30)]]
        run("update", "m.h5", fleet.file())
        sizes.append(Path("m.h5").stat().st_size)
    assert max(sizes[16:]) < 1.1 * max(sizes[6:12])
    found = rows(run("changes", "m.h5"))
    stayed = {row["id"] for row in found if row["event"] == "joined"}
    stayed -= {row["id"] for row in found if row["event"] == "retired"}
    assert stayed == labels(run).keys()
