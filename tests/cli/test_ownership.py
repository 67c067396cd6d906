"""No command but `init --force` deletes what another stream has left."""

import shutil
from pathlib import Path

import pytest

from mvstream import IMSC
from mvstream.errors import SettingsError
from tests.cli.support import error_line, listing, matrix, snapshot, taken


@pytest.fixture
def old(run, stream):
    """A stream with results and an earlier state."""
    run("update", "m.h5", stream[2])
    return stream


def refused(run, *args):
    """Run a command that must exit 2 and lose no view, state or result."""
    before = {name: data for name, data in snapshot().items() if Path(name).suffix}
    line = error_line(run(*args, code=2))
    assert before.items() <= snapshot().items()
    return line


@pytest.mark.parametrize("moved", [[], ["m.h5.d"], ["m.results"]])
def test_init_where_a_checkpoint_was_moved_away(run, old, moved):
    for name in ["m.h5", *moved]:
        Path(name).rename(name.replace("m", "2026", 1))
    assert "--force" in refused(run, "init", "m.h5", old[3], "-k", 3)
    run("init", "m.h5", old[3], "-k", 3, "--force")
    assert listing("m.results") == ["history.jsonl", "labels-000001.csv"]
    assert not list(Path("m.h5.d").glob("*.h5"))


def test_labels_files_without_a_history_are_spared(run, stream):
    for name in ("m.h5", "m.results/history.jsonl"):
        Path(name).unlink()
    assert "m.results" in refused(run, "init", "m.h5", stream[3], "-k", 3)


def test_a_whole_stream_can_be_put_aside(run, old):
    for name in ("m.h5", "m.h5.d", "m.results"):
        Path(name).rename(name.replace("m", "2026", 1))
    run("init", "m.h5", old[3], "-k", 3)
    run("rollback", "2026.h5")
    assert (taken(), taken("2026.results")) == ([old[3]], old[:2])


@pytest.mark.parametrize("force", [[], ["--force"]])
def test_a_namesake_does_not_take_the_results(run, old, force):
    assert "m.h5" in refused(run, "init", "m", old[3], "-k", 3, *force)
    run("init", "m", old[3], "-k", 3, "--out", "own")
    assert "m.results" in refused(run, "update", "m", old[4])


def test_a_repointed_symlink(run, old):
    link = Path("now.h5")
    link.symlink_to("a.h5")
    run("init", link, *old[:2], "-k", 3)
    for target, command in (("b.h5", "init"), ("m.h5", "update")):
        link.unlink()
        link.symlink_to(target)
        assert "now.results" in refused(run, command, link, old[4], "-k", 3)
    before = snapshot("now.results")
    run("rollback", link)
    assert snapshot("now.results") == before


def test_another_checkpoint_moved_into_place(run, old):
    run("init", "other.h5", old[5], "-k", 3)
    Path("other.h5").replace("m.h5")
    assert "m.results" in refused(run, "update", "m.h5", old[6])
    assert "m.h5.d" in refused(run, "update", "m.h5", old[6], "--out", "other.results")
    shutil.rmtree("m.h5.d")
    run("update", "m.h5", old[6], "--out", "other.results")
    assert taken("other.results") == old[5:7]


def test_a_forced_init_that_failed_gives_no_right_to_delete(run, old):
    run("init", "m.h5", "absent.npz", "-k", 3, "--force", code=66)
    run("update", "m.h5", old[3])
    assert listing("m.results")[1:] == [f"labels-00000{view}.csv" for view in (2, 3, 4)]


def test_save_spares_them_too(old):
    Path("m.h5").unlink()
    before = snapshot()
    with pytest.raises(SettingsError, match="force=True"):
        IMSC(3).fit(matrix(1)).save("m.h5")
    assert snapshot() == before
