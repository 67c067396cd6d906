import errno
import json
import os
from pathlib import Path

import pytest

from mvstream.store.writer import KEPT_STATES
from tests.cli.support import error_line, lines, snapshot, taken


@pytest.mark.parametrize("change", [["v3.npz"], ["-k", 2], ["v3.npz", "v4.npz", "--final-only"]])
def test_it_restores_the_state_and_the_results(run, stream, change):
    before = snapshot("m.results"), run("labels", "m.h5").stdout
    made = lines(run("update", "m.h5", *change, "--json").stdout)
    assert json.loads(run("rollback", "m.h5", "--json").stdout) == {"views": 2, "undone": made}
    assert (snapshot("m.results"), run("labels", "m.h5").stdout) == before


def test_it_finds_the_folder_of_out(run, stream):
    run("update", "m.h5", *stream[2:4], "--out", "elsewhere")
    run("rollback", "m.h5")
    assert taken("elsewhere") == stream[:3]
    assert not Path("elsewhere/labels-000004.csv").exists()


def test_an_undone_view_stays_out_until_asked_for(run, stream):
    run("update", "m.h5", stream[2])
    assert "undid view 3, v3.npz" in run("rollback", "m.h5").stdout
    assert "--again" in run("update", "m.h5", *stream[:4]).stdout
    assert taken() == [*stream[:2], stream[3]]
    run("update", "m.h5", stream[2], "--again")
    assert "duplicate of view 4" in run("update", "m.h5", stream[2]).stdout


def test_earlier_states_are_few_and_are_not_copies(run, stream):
    run("update", "m.h5", *stream[2:7])
    inode = Path("m.h5").stat().st_ino
    run("update", "m.h5", stream[7])
    kept = [path.stat().st_ino for path in Path("m.h5.d").glob("state-*")]
    assert len(kept) == KEPT_STATES
    assert inode in kept
    for _ in range(KEPT_STATES):
        assert run("rollback", "m.h5", "--quiet").output == ""
    assert "no earlier state" in error_line(run("rollback", "m.h5", code=66))
    assert taken() == stream[:-KEPT_STATES]


def test_it_works_without_hard_links(run, stream, monkeypatch):
    def link(*_):
        raise OSError(errno.EPERM, "no links")

    monkeypatch.setattr(os, "link", link)
    run("update", "m.h5", stream[2])
    run("rollback", "m.h5")
    assert taken() == stream[:2]


def test_init_is_not_undone(run, stream):
    assert "init --force" in error_line(run("rollback", "m.h5", code=66))


def test_a_deleted_checkpoint_comes_back_from_the_newest_intact_state(run, stream):
    run("update", "m.h5", *stream[2:6])
    run("rollback", "m.h5")
    max(Path("m.h5.d").glob("state-*")).write_bytes(b"spoilt")
    assert "m.h5 is intact" in error_line(run("rollback", "m.h5", code=3))
    Path("m.h5").unlink()
    assert "rollback" in error_line(run("status", "m.h5", code=66))
    run("rollback", "m.h5")
    assert taken() == stream[:3]
    run("update", "m.h5", *stream[:6])
    assert taken() == stream[:5]
