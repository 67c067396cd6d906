"""Inputs as an unattended run meets them: patterns, known files and unfinished ones."""

import os
import shutil
import sys
import tempfile
import time
from pathlib import Path

import h5py
import numpy as np
import pytest
from scipy import sparse

from mvstream.imsc import engine
from mvstream.store import known
from mvstream.stream import arrivals
from mvstream.views import lazy
from mvstream.views.watch import Watch
from tests.cli.support import (
    error_line,
    history,
    lines,
    matrix,
    npy,
    process,
    settle,
    taken,
    write_table,
)


@pytest.fixture
def reads(monkeypatch):
    """The arguments that were opened and read."""
    texts, read = [], arrivals.read_views
    monkeypatch.setattr(arrivals, "read_views", lambda *args: texts.append(args[0]) or read(*args))
    return texts


def test_patterns(run, stream):
    Path("in [1]").mkdir()
    assert run("update", "m.h5", "in [1]/*.npz").output == ""
    assert "typo" in error_line(run("update", "m.h5", "typo/*.npz", code=66))
    run("update", "m.h5", "gone.h5:view*", code=66)
    shutil.copy(stream[2], "in [1]/10.npz")
    shutil.copy(stream[3], "in [1]/9.npz")
    run("update", "m.h5", "in [1]/*.npz:X")
    assert taken()[2:] == ["in [1]/9.npz", "in [1]/10.npz"]


def test_sets_in_patterns(run, stream):
    for name, view in zip(("a/b", "a/7", "b/c", "b/.d"), stream[2:], strict=False):
        Path("in", name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(view, f"in/{name}.npz")
    run("update", "m.h5", "in/*/[a-z].npz")
    run("update", "m.h5", f"{Path.cwd()}/in/a/[!a-z].npz", "in/*/*.npz")
    assert taken()[2:] == ["in/a/b.npz", "in/b/c.npz", f"{Path.cwd()}/in/a/7.npz"]
    run("update", "m.h5", "in/[old].npz", code=66)


def test_a_pipe_that_a_pattern_matches_is_named_and_not_opened(run, stream):
    os.mkfifo("v2b.npz")
    result = process("update", "m.h5", "v*.npz")
    assert (result.returncode, taken()) == (65, stream)
    assert "v2b.npz: is a pipe" in error_line(result)


def test_a_bad_view_does_not_block_its_file_and_is_named_on_every_run(run, stream, monkeypatch):
    monkeypatch.setattr(lazy, "PACKED_LOAD_BYTES", 0)  # the damage shows only as it is hashed
    with h5py.File("days.h5", "w") as file:
        file.update({"day1": matrix(11)[:0], "day2": matrix(12), "day4": matrix(14)})
        day = file.create_dataset("day3", data=matrix(13), chunks=(30, 4), compression="gzip")
        day.id.write_direct_chunk((30, 0), b"spoilt")
    settle("days.h5")
    for _ in range(2):
        errors = run("update", "m.h5", "days.h5:day*", "--json", code=65).stdout
        failed = [line["name"] for line in lines(errors) if "error" in line]
        assert failed == ["days.h5:day1", "days.h5:day3"]
    assert [line["name"] for line in history()[2:]] == ["days.h5:day2", "days.h5:day4"]


def test_a_view_in_another_order_or_storage_is_a_duplicate(run, stream):
    np.savez("a.npz", X=matrix(9), ids=np.arange(60))
    np.savez("b.npz", X=matrix(9)[::-1], ids=np.arange(60)[::-1])
    sparse.save_npz("c.npz", sparse.csr_array(matrix(1)))
    run("update", "m.h5", "a.npz", "b.npz", "c.npz")
    assert taken()[2:] == ["a.npz"]


@pytest.mark.parametrize("place", [".", "/dev/shm"])
def test_a_rewrite_through_a_memory_map_is_seen(run, stream, place):
    if not os.access(place, os.W_OK):
        pytest.skip(f"needs {place}")
    with tempfile.TemporaryDirectory(dir=place) as folder:
        name = f"{folder}/latest.npy"
        np.save(name, np.tile(matrix(20), 1000))
        for _ in range(2):
            mapped = np.load(name, mmap_mode="r+")
            mapped[31, 2000] += 1  # a read comes first, and then no write is stamped in memory
            del mapped
            settle(name)
            run("update", "m.h5", name)
    assert len(taken()) == 4


def test_a_new_target_of_a_link_is_seen(run, stream):
    with h5py.File("latest.h5", "w") as file:
        file["X"] = h5py.ExternalLink("data.h5", "X")
    settle("latest.h5")
    for seed in (20, 21, 21):
        with h5py.File("data.h5", "w") as file:
            file["X"] = matrix(seed)
        run("update", "m.h5", "latest.h5")
    assert taken()[2:] == ["latest.h5"] * 2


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


@pytest.mark.parametrize(("user", "young", "old"), [(None, 0.001, 3), (54321, 30, 90)])
def test_a_file_is_cached_only_once_its_timestamps_can_be_trusted(
    stream, monkeypatch, user, young, old
):
    """Only of one's own file does the system say whether it is mapped for writing."""
    if user:
        monkeypatch.setattr(os, "geteuid", lambda: user)
    with Path(stream[0]).open("rb") as file:
        watch = Watch.of(file.fileno())
        monkeypatch.setattr(time, "time_ns", lambda: watch.before.st_ctime_ns + young * 1e9)
        assert watch.fingerprint("") is None
        monkeypatch.setattr(time, "time_ns", lambda: watch.before.st_ctime_ns + old * 1e9)
        assert watch.fingerprint("")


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


@pytest.mark.parametrize("name", ["./t.csv", "done/other.tsv"])
def test_a_finished_table_replaces_its_part_under_any_name(run, stream, name):
    Path("done").mkdir()
    write_table("t.csv", 30)
    os.truncate("t.csv", Path("t.csv").stat().st_size - 3)  # in the middle of a number
    shutil.copy("t.csv", "left-over.csv")
    run("update", "m.h5", "t.csv", "--name", "noon")
    write_table(name, 60)
    run("update", "m.h5", name, "left-over.csv")
    assert [record["rows"] for record in history()] == [60, 60, 60]


def test_a_part_that_comes_after_its_whole_is_a_duplicate(run, stream):
    write_table("t.csv", 60)
    write_table("t.csv.part", 30)
    settle("t.csv.part")
    for _ in range(2):
        assert "t.csv.part: duplicate of view 3" in run("update", "m.h5", "t.csv*").stdout
        Path("t.csv").unlink(missing_ok=True)


@pytest.mark.parametrize("together", [False, True])
def test_a_part_that_init_took_is_replaced(run, together):
    write_table("part.csv", 30)
    write_table("whole.csv", 60)
    run("init", "m.h5", "part.csv", *["whole.csv"] * together, "-k", 3)
    run("update", "m.h5", "part.csv", "whole.csv")
    assert taken() == ["whole.csv"]


def test_arrays_appended_to_a_file_are_each_a_view(run, stream):
    for seed in (50, 51):
        with Path("arrays.bin").open("ab") as file:
            file.write(npy(matrix(seed)))
        run("update", "m.h5", "arrays.bin")
    assert taken()[2:] == ["arrays.bin", "arrays.bin#2"]
