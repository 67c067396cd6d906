"""Inputs as an unattended run meets them: patterns, known files and unfinished ones."""

import os
import shutil
import sys
import time
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

from mvstream.imsc import engine
from mvstream.store import known
from mvstream.stream import arrivals
from tests.cli.support import error_line, history, matrix, npy, taken


@pytest.fixture
def reads(monkeypatch):
    """The arguments that were opened and read."""
    texts, read = [], arrivals.read_views
    monkeypatch.setattr(arrivals, "read_views", lambda *args: texts.append(args[0]) or read(*args))
    return texts


def settle(name):
    while known.fingerprint(Path(name).stat(), "") is None:
        time.sleep(0.01)


def test_patterns(run, stream):
    Path("in [1]").mkdir()
    assert run("update", "m.h5", "in [1]/*.npz").output == ""
    assert "typo" in error_line(run("update", "m.h5", "typo/*.npz", code=66))
    run("update", "m.h5", "gone.h5:view*", code=66)
    shutil.copy(stream[2], "in [1]/10.npz")
    shutil.copy(stream[3], "in [1]/9.npz")
    run("update", "m.h5", "in [1]/*.npz:X")
    assert taken()[2:] == ["in [1]/9.npz", "in [1]/10.npz"]


def test_known_files_are_not_read_again(run, stream, reads):
    settle(stream[-1])
    run("update", "m.h5", *stream[:4])
    reads.clear()
    assert run("update", "m.h5", *stream[:5]).stdout.count("duplicate") == 4
    assert reads == [stream[4]]
    run("update", "m.h5", stream[0], "--ids", "absent", code=65)


@pytest.mark.parametrize("spoil", [lambda _: b"", lambda text: text[:-9], lambda t: t.upper()])
def test_a_spoilt_cache_costs_only_reading(run, stream, spoil):
    settle(stream[-1])
    run("update", "m.h5", *stream[:3])
    cache = Path("m.h5.d/known")
    cache.write_bytes(spoil(cache.read_bytes()))
    run("update", "m.h5", *stream[:4])
    assert taken() == stream[:4]


def test_the_cache_is_bounded_by_the_files_in_use(run, stream, reads, monkeypatch):
    monkeypatch.setattr(known, "SPARE_LINES", 2)
    settle(stream[-1])
    run("update", "m.h5", *stream)
    reads.clear()
    for _ in range(2):
        run("update", "m.h5", *stream[:3])
    assert (len(Path("m.h5.d/known").read_text().splitlines()), reads) == (4, [])


def test_a_rewrite_that_hides_its_time_is_seen(run, stream):
    for seed in (20, 21):
        Path("latest.npy").write_bytes(npy(matrix(seed)))
        os.utime("latest.npy", (0, 0))
        settle("latest.npy")
        run("update", "m.h5", "latest.npy")
    assert taken()[2:] == ["latest.npy"] * 2


@pytest.mark.parametrize(("changed", "age"), [(10**9 + 1, 10**6), (10**9, 10**9)])
def test_a_file_within_a_tick_of_its_last_change_is_not_cached(monkeypatch, changed, age):
    status = SimpleNamespace(st_ino=1, st_size=1, st_mtime_ns=changed, st_ctime_ns=changed)
    monkeypatch.setattr(time, "time_ns", lambda: changed + age)
    assert known.fingerprint(status, "") is None
    monkeypatch.setattr(time, "time_ns", lambda: changed + 100 * age)
    assert known.fingerprint(status, "")


@pytest.mark.skipif(sys.platform != "linux", reason="needs file leases")
def test_a_file_that_is_open_for_writing_waits_for_a_later_run(run, stream):
    with Path("open.npy").open("wb") as file:
        file.write(npy(np.zeros((60, 4))))
        file.flush()
        run("update", "m.h5", "open.npy", stream[2], code=75)
        file.seek(0)
        file.write(npy(matrix(30)))
    run("update", "m.h5", "open.npy", stream[2])
    assert taken()[2:] == [stream[2], "open.npy"]


@pytest.mark.parametrize(("change", "code", "views"), [(shutil.copyfile, 75, 3), (os.rename, 0, 4)])
def test_a_file_that_changes_during_its_step(run, stream, monkeypatch, change, code, views):
    """Written over, it cannot be trusted. Renamed over, both the old and the new are whole."""
    cluster = engine.cluster
    settle(stream[2])
    with monkeypatch.context() as patch:
        patch.setattr(engine, "cluster", lambda *a: (change(stream[3], stream[2]), cluster(*a))[1])
        run("update", "m.h5", stream[2], code=code)
    run("update", "m.h5", stream[2])
    assert len(taken()) == views


def write_table(name, rows):
    body = [
        f"{row}," + ",".join(f"{x:.3f}" for x in values) for row, values in enumerate(matrix(40))
    ]
    Path(name).write_text("\n".join(["id,a,b,c,d", *body[:rows]]) + "\n")


def test_a_table_that_grows_replaces_its_first_part(run, stream):
    shutil.copy("m.h5", "whole.h5")
    for rows in (30, 45, 60, 60):
        write_table("t.csv", rows)
        run("update", "m.h5", "t.csv", "--id-column", "id")
    run("update", "whole.h5", "t.csv", "--id-column", "id")
    assert [record["rows"] for record in history()] == [60, 60, 60]
    assert Path("m.results/labels-000003.csv").read_text() == run("labels", "whole.h5").stdout
    run("rollback", "m.h5")
    assert taken() == stream[:2]


def test_a_table_that_grows_after_later_views_does_not_count_twice(run, stream):
    write_table("t.csv", 30)
    run("update", "m.h5", "t.csv", stream[2], "--id-column", "id")
    write_table("t.csv", 60)
    assert "view 3" in error_line(run("update", "m.h5", "t.csv", "--id-column", "id", code=65))
    assert len(taken()) == 4


def test_arrays_appended_to_a_file_are_each_a_view(run, stream):
    for seed in (50, 51):
        with Path("arrays.bin").open("ab") as file:
            file.write(npy(matrix(seed)))
        run("update", "m.h5", "arrays.bin")
    assert taken()[2:] == ["arrays.bin", "arrays.bin#2"]
