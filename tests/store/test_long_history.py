"""A long history is all there, and an update neither unpacks it nor lists the results."""

import zlib
from pathlib import Path

import h5py
import numpy as np
import pytest

from mvstream.store import history as history_module
from mvstream.store import lines as lines_module
from mvstream.store import results
from mvstream.store.lines import Lines
from tests.cli.support import history, lines, listing, taken


@pytest.fixture(autouse=True)
def small_chunks(monkeypatch):
    monkeypatch.setattr(lines_module, "CHUNK_BYTES", 128)
    monkeypatch.setattr(results, "COMPARED_BYTES", 64)


@pytest.mark.parametrize("seed", range(5))
def test_lines_behave_as_plain_bytes_do(seed):
    rng, text, packed = np.random.default_rng(seed), b"", Lines()
    for length in rng.choice([1, 2, 63, 64, 127, 128, 256, 300], 30):
        line = bytes(rng.integers(97, 123, length - 1).tolist())
        start, before = len(text), packed
        text, packed = text + line + b"\n", packed.extended(line + b"\n")
        assert (packed.size, packed.last_start(), packed.line_at(start)) == (len(text), start, line)
        assert packed.shared_size(before) == before.shared_size(packed) == start
        cut = int(rng.integers(len(text) + 1))
        assert (packed.cut(cut).text(), packed.text(cut)) == (text[:cut], text[cut:])
        assert packed.cut(cut).extended(b"#" * 200).shared_size(packed) == cut


def test_any_hdf5_reader_sees_every_line(run, stream):
    run("update", "m.h5", *stream)
    run("rollback", "m.h5")
    with h5py.File("m.h5") as root:
        assert lines(root["history/lines"][()].tobytes()) == history()
    assert taken() == stream[:-1]


def test_an_update_leaves_the_past_unread(run, stream, monkeypatch):
    run("update", "m.h5", *stream[:7])
    size = Path("m.results/history.jsonl").stat().st_size
    unpacked, listed, unpack, iterdir = set(), [], zlib.decompress, Path.iterdir
    monkeypatch.setattr(zlib, "decompress", lambda data: unpacked.add(data) or unpack(data))
    monkeypatch.setattr(Path, "iterdir", lambda path: listed.append(path.name) or iterdir(path))
    monkeypatch.setattr(history_module, "decode", None)
    run("update", "m.h5", *stream)
    assert len(unpacked) < size / 128 / 3
    assert set(listed) == {".staged"}
    assert taken() == stream


def test_keep_results(run, stream):
    def kept():
        return [int(name[7:13]) for name in listing("m.results")[1:]]

    run("init", "m.h5", *stream[:5], "-k", 3, "--force", "--keep-results", 3)
    assert kept() == [3, 4, 5]
    run("update", "m.h5", *stream[:5], "--keep-results", 2)
    assert kept() == [4, 5]
    run("update", "m.h5", *stream[5:7], "--keep-results", 1)
    assert kept() == [7]
    run("rollback", "m.h5")
    assert Path("m.results/labels-000006.csv").read_text() == run("labels", "m.h5").stdout
    assert (kept(), taken()) == ([6], stream[:6])
    run("update", "m.h5", stream[7], "--keep-results", 0, code=2)
