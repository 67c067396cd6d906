"""Arrays that lie in files give what arrays in memory give, and leave nothing behind."""

import errno
import os
import pickle
import signal
import subprocess
import sys
import tracemalloc
from pathlib import Path

import h5py
import numpy as np
import pytest

from mvstream import IMSC
from mvstream.errors import BusyError
from mvstream.imsc import step
from mvstream.numerics import tall
from mvstream.numerics.disk import DiskArray
from mvstream.store import segments
from mvstream.store.checkpoint import load
from mvstream.views import lazy
from tests.cli.support import ROOT, error_line, lines, matrix
from tests.stream import eventful
from tests.stream.eventful import arrays, keep_all_on_disk, leftovers, readings


@pytest.fixture
def large(stream, run, monkeypatch):
    """The small stream, treated as a large one from now on."""
    keep_all_on_disk(monkeypatch)
    return stream


def test_an_eventful_stream_is_the_same_on_disk(run, monkeypatch):
    eventful.use_small_blocks(monkeypatch)
    views, seen = eventful.write_views(), []
    for name in ("memory.h5", "disk.h5"):
        run("init", name, *views[:2], "-k", 4, "--retire-after", 3)
        run("update", name, *views[2:6])
        suspects = load(Path(name)).state.kernels[0].suspects
        seen.append([arrays(name), type(suspects.factor)])
        run("update", name, *views[6:])
        history = lines(Path(name).with_suffix(".results").joinpath("history.jsonl").read_text())
        seen[-1] += [arrays(name), run("labels", name, "--details").stdout]
        seen[-1].append(eventful.listed_changes(run, name))
        assert sum(line["retired"] for line in history[1:]) == 300 + 100
        assert sum(line["moved"] for line in history[-3:]) > 300
        assert not leftovers(name)
        keep_all_on_disk(monkeypatch)
        monkeypatch.setattr(segments, "SEGMENT_BYTES", 3000)
    assert len(list(Path("disk.results/changes").iterdir())) > 5
    assert [each.pop(1) for each in seen] == [np.ndarray, DiskArray]
    np.testing.assert_equal(*seen)


def test_the_published_stages_are_the_same_on_disk(run, monkeypatch):
    for number in range(4):
        ids = np.arange(40 * number, 500 + 40 * number)
        np.savez(f"v{number}.npz", X=readings(number)[ids], ids=ids)
    Path("c.toml").write_text('fusion = "alternating"\nbase_kernels = 2\ngamma = 0.1\n')
    for name in ("memory.h5", "disk.h5"):
        run("init", name, "v0.npz", "v1.npz", "-k", 4, "--config", "c.toml")
        run("update", name, "v2.npz", "v3.npz")
        keep_all_on_disk(monkeypatch)
    np.testing.assert_equal(arrays("memory.h5"), arrays("disk.h5"))


def test_every_reader_gives_the_same_from_disk(run, stream, monkeypatch):
    def outputs():
        for suffix in ("npz", "h5", "parquet"):
            run("labels", "m.h5", "--details", "-o", f"out.{suffix}")
        run("report", "m.h5", "-o", "out.html")
        commands = [["status", "--json"], ["explain", "--json"], ["predict", stream[3]]]
        with np.load("out.npz") as file:
            return (
                [run(name, "m.h5", *others).stdout for name, *others in commands],
                [dict(file), arrays("out.h5"), Path("out.parquet").read_bytes()],
                Path("out.html").read_bytes(),
            )

    before = outputs()
    keep_all_on_disk(monkeypatch)
    np.testing.assert_equal(outputs(), before)


@pytest.mark.parametrize("name", ["v.npz", "v.h5"])
@pytest.mark.parametrize("last", ["Öl-59", "x" * 256, "x" * 300])
def test_many_text_ids_are_narrowed_as_they_are_read(run, monkeypatch, name, last):
    monkeypatch.setattr(lazy, "PLAIN_LOAD_BYTES", 100)
    ids = [f"pump {number}" for number in range(59)] + [last]
    np.savez("v.npz", X=matrix(1), ids=ids)
    with h5py.File("v.h5", "w") as file:
        file.update(X=matrix(1), ids=ids)
    result = run("init", "m.h5", name, "-k", 3, code=65 * (len(last) > 256))
    if len(last) > 256:
        assert "limit of 256 bytes" in error_line(result)
    else:
        assert IMSC.load("m.h5").ids_.tolist() == ids


def test_version_1_opens_in_place(run, monkeypatch):
    path = ROOT / "tests/store/version1/m.h5"
    whole = load(path).state
    keep_all_on_disk(monkeypatch)
    state = load(path).state
    assert isinstance(state.kernels[0].u, DiskArray)
    np.testing.assert_array_equal(state.kernels[0].u, whole.kernels[0].u)
    np.testing.assert_array_equal(state.last_seen, whole.last_seen)


def test_a_loaded_state_outlasts_commits_but_not_a_write_into_its_file(run, large):
    u, expected = load(Path("m.h5")).state.kernels[0].u, arrays("m.h5")["kernels/0/u"]
    run("update", "m.h5", *large[2:])
    np.testing.assert_array_equal(u[:], expected)
    u = load(Path("m.h5")).state.kernels[0].u
    Path("m.h5").write_bytes(b"a backup")
    with pytest.raises(BusyError, match="changed while it was read"):
        u[:]


def test_a_model_in_python_needs_nothing_of_its_file(large):
    model = IMSC.load("m.h5")
    embedding = model.embedding_
    Path("m.h5").write_bytes(b"")
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(model)).embedding_, embedding)


def test_rollback_and_dry_run(run, large):
    before, files = arrays("m.h5"), sorted(Path().rglob("*"))
    run("update", "m.h5", *large[2:4], "--dry-run")
    assert sorted(Path().rglob("*")) == files
    run("update", "m.h5", large[2])
    run("rollback", "m.h5")
    np.testing.assert_equal(arrays("m.h5")["kernels/0/u"], before["kernels/0/u"])


def test_scratch_is_private_does_not_pile_up_and_becomes_the_checkpoint(run, large, monkeypatch):
    Path("m.h5").chmod(0o600)
    seen, collected = [], step.collected

    def look(*arguments):
        seen.append([file.stat() for file in leftovers("m.h5")])
        return collected(*arguments)

    monkeypatch.setattr(step, "collected", look)
    run("update", "m.h5", *large[2:])
    assert {status.st_mode & 0o777 for files in seen for status in files} == {0o600}
    assert len(seen[-1]) == len(seen[2])
    assert Path("m.h5").stat().st_ino in [status.st_ino for status in seen[-1]]


def test_a_full_disk_in_the_pass_leaves_the_old_state(run, large, monkeypatch):
    def full(*_):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    before = Path("m.h5").read_bytes()
    monkeypatch.setattr(os, "pwrite", full)
    assert "free some space" in error_line(run("update", "m.h5", large[2], code=74))
    assert Path("m.h5").read_bytes() == before
    assert not leftovers("m.h5")


def test_the_next_run_deletes_the_scratch_of_one_that_was_killed(run, large):
    script = """
import os, signal
from mvstream.cli.main import main
from mvstream.numerics import tall
tall.MEMORY_BYTES = 64
os.pwrite = lambda *_: signal.raise_signal(signal.SIGKILL)
main()
"""
    before = Path("m.h5").read_bytes()
    killed = subprocess.run([sys.executable, "-c", script, "update", "m.h5", large[2]], check=False)
    assert killed.returncode == -signal.SIGKILL
    assert leftovers("m.h5")
    run("update", "m.h5", large[0])
    assert not leftovers("m.h5")
    assert Path("m.h5").read_bytes() == before


def test_memory_grows_by_little_more_than_the_vectors(run, monkeypatch):
    keep_all_on_disk(monkeypatch)
    monkeypatch.setattr(tall, "MEMORY_BYTES", 100_000)
    peaks = {}
    for n in (70_000, 270_000):
        for seed in range(2):
            np.save(f"{seed}.npy", readings(seed, np.arange(n) % 4))
        run("init", "m.h5", "0.npy", "-k", 4, "--force")
        tracemalloc.start()
        run("update", "m.h5", "1.npy", "--threads", 1)
        peaks[n] = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
    assert peaks[270_000] - peaks[70_000] < 64 * 200_000  # a row of U alone has up to 256 bytes
