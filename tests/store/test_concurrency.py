import errno
import fcntl
import json
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

from mvstream.imsc import engine
from mvstream.store.checkpoint import load
from tests.cli.support import error_line, lines, matrix, npy, start, taken


def holder():
    """An update that has taken one view from its pipe, and holds the lock while it awaits more."""
    update = start("update", "m.h5", "-", "--json")
    update.stdin.write(npy(matrix(99)))
    update.stdin.flush()
    assert json.loads(update.stdout.readline())["view"] == 3
    return update


def test_eight_updates_race_while_a_reader_looks_on(stream):
    orders = [stream[turn:] + stream[:turn] for turn in range(8)]
    updates = [start("update", "m.h5", *order, "--wait", "100", "--json") for order in orders]
    while any(update.poll() is None for update in updates):
        seen = load(Path("m.h5"))
        assert seen.state.views == len(seen.history.steps())
        time.sleep(0.01)
    records = [record for update in updates for record in lines(update.communicate()[0])]
    assert [update.returncode for update in updates] == [0] * 8
    assert sorted(r["view"] for r in records if r["status"] == "taken") == [3, 4, 5, 6, 7, 8]
    assert sorted(taken()) == stream


def test_writers_are_turned_away_until_the_holder_dies_and_readers_are_not(run, stream):
    Path("link.h5").symlink_to("m.h5")
    with holder() as update:
        assert "--wait" in error_line(run("update", "m.h5", stream[2], code=75))
        run("update", "link.h5", stream[2], "--wait", 0.1, code=75)
        run("rollback", "m.h5", code=75)
        run("init", "m.h5", stream[2], "-k", 3, "--force", code=75)
        run("status", "m.h5")
        run("labels", "m.h5")
        run("update", "m.h5", stream[2], "--dry-run")
        update.kill()
    run("update", "m.h5", stream[2])
    assert taken() == [*stream[:2], "stdin", stream[2]]


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_signals_stop_a_waiting_run(stream, number):
    with holder() as update:
        update.send_signal(number)
        assert update.wait(20) == 128 + number
        assert update.stderr.read() == b""


def test_a_signal_that_a_library_swallows_still_ends_the_run(stream):
    script = """
import signal, time
from mvstream.cli.main import main
from mvstream.imsc import engine

def deaf(*args):
    try:
        signal.raise_signal(signal.SIGTERM)
    except BaseException:
        time.sleep(600)

engine.cluster = deaf
main(["update", "m.h5", "v3.npz"])
"""
    assert subprocess.run([sys.executable, "-c", script], timeout=60).returncode == 143
    assert taken() == stream[:2]


@pytest.mark.parametrize("code", [errno.ENOSYS, errno.ENOLCK, errno.EOPNOTSUPP])
def test_a_file_system_without_locks_is_not_busy(run, stream, monkeypatch, code):
    def flock(*_):
        raise OSError(code, "no locks")

    monkeypatch.setattr(fcntl, "flock", flock)
    run("update", "m.h5", stream[2])
    assert taken() == stream[:3]


def test_a_checkpoint_replaced_behind_the_lock_is_not_overwritten(run, stream, monkeypatch):
    shutil.copy("m.h5", "other.h5")
    run("update", "other.h5", stream[3])
    other, cluster = Path("other.h5").read_bytes(), engine.cluster

    def meanwhile(*args):
        Path("other.h5").replace("m.h5")
        return cluster(*args)

    monkeypatch.setattr(engine, "cluster", meanwhile)
    run("update", "m.h5", stream[2], code=75)
    assert Path("m.h5").read_bytes() == other
