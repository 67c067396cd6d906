"""A stream that release 0.1.0 wrote, with its earlier states and its results."""

import json
import shutil
from pathlib import Path

import pytest

from mvstream import IMSC
from mvstream.store.checkpoint import load
from mvstream.stream import arrivals
from tests.cli.support import GROUPS, history, lines, settle, snapshot, taken
from tests.store.make_version1 import FOLDER, save_inbox, save_table


@pytest.fixture
def inbox(run):
    shutil.copytree(FOLDER, ".", dirs_exist_ok=True)
    return save_inbox()


def statuses(run, *args):
    return [line["status"] for line in lines(run("update", "m.h5", *args, "--json").stdout)]


def status(run):
    return json.loads(run("status", "m.h5", "--json").stdout)


def test_it_opens_whole(run, inbox):
    assert run("labels", "m.h5").stdout == Path("m.results/labels-000004.csv").read_text()
    keys = ("format", "views", "earlier_states", "rolled_back")
    assert [status(run)[key] for key in keys] == [1, 4, 3, 1]
    for read, written in zip(IMSC.load("m.h5").history_, history(), strict=True):
        assert written.items() <= read.items()
    run("report", "m.h5", "-o", "report.html")


def test_it_knows_its_views_and_continues(run, inbox):
    before = snapshot("m.results")
    known = ["duplicate"] * 4 + ["rolled_back"]
    assert statuses(run, *inbox) == [*known, "taken"]
    assert statuses(run, *inbox) == [*known, "duplicate"]
    assert (status(run)["format"], status(run)["views"]) == (2, 5)
    assert all(Path(name).read_bytes().startswith(data) for name, data in before.items())
    labels = load(Path("m.h5")).clustering.labels
    assert len(set(labels)) == len(set(zip(labels, GROUPS, strict=True))) == 3


def test_its_files_are_read_only_once_more(run, inbox, monkeypatch):
    settle("part.csv")
    statuses(run, *inbox)
    monkeypatch.setattr(arrivals, "read_views", None)
    assert statuses(run, *inbox).count("duplicate") == 5


def test_its_table_is_known_even_if_it_is_now_read_otherwise(run, inbox):
    assert statuses(run, "table.csv", "--drop-columns", "d") == ["duplicate"]


def test_it_rolls_back_into_its_earlier_states(run, inbox):
    statuses(run, "new.npz")
    for view in (4, 3):
        run("rollback", "m.h5")
        assert (
            run("labels", "m.h5").stdout
            == (FOLDER / f"m.results/labels-{view:06d}.csv").read_text()
        )
    assert statuses(run, *inbox) == ["duplicate"] * 3 + ["rolled_back"] * 3
    for _ in range(2):
        run("rollback", "m.h5")
    assert (status(run)["views"], status(run)["clusters"]) == (2, 2)
    assert statuses(run, "table.csv", "--again") == ["taken"]


def test_damage_is_mended_from_its_earlier_states(run, inbox):
    Path("m.h5").write_bytes(b"spoilt")
    run("rollback", "m.h5")
    assert statuses(run, *inbox[:5]) == ["duplicate"] * 3 + ["taken", "rolled_back"]


def test_its_part_written_table_is_replaced_by_the_whole(run, inbox):
    save_table("whole.csv", 3)
    assert statuses(run, "whole.csv", "part.csv") == ["taken", "superseded"]
    assert taken() == [*inbox[:3], "whole.csv"]


def test_it_answers_questions_from_the_upgrade_on(run, inbox):
    assert "remembers no columns" in run("explain", "m.h5").stderr
    assert "first `update` it" in run("predict", "m.h5", "new.npz", code=65).stderr
    assert len(run("labels", "m.h5", "--details").stdout.splitlines()) == 61
    statuses(run, "new.npz")
    assert " high " in run("explain", "m.h5").stdout
    assert len(run("predict", "m.h5", "new.npz").stdout.splitlines()) == 61
    assert "before view 5 are not known" in run("changes", "m.h5").stderr
    assert run("changes", "m.h5", "--since", 5).stderr == ""
