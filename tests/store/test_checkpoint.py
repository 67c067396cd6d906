import json
import re
import tracemalloc
from dataclasses import asdict, replace
from pathlib import Path

import h5py
import numpy as np
import pytest
import scipy.sparse
from xxhash import xxh3_128_digest, xxh3_128_hexdigest

from mvstream.errors import DamagedCheckpointError
from mvstream.graph.candidate import Candidate
from mvstream.imsc.state import Suspects
from mvstream.store import checkpoint, container
from mvstream.store.tree import write_groups
from tests.cli.support import ROOT, error_line, history, lines, matrix, taken

GROUPS = {f"g{i}": {} for i in range(200)}


def test_a_checkpoint_is_read_back_as_it_was_written(stream):
    saved = checkpoint.load(Path("m.h5"))
    with Path("copy.h5").open("w+b") as file:
        checkpoint.write(file, saved)
    np.testing.assert_equal(asdict(checkpoint.load(Path("copy.h5"))), asdict(saved))


def test_arrays_land_where_hdf5_looks_for_them(tmp_path):
    rng = np.random.default_rng(0)
    arrays = {f"g{i}/a": rng.normal(size=(rng.integers(4) * 99, 3)) for i in range(200)}
    arrays |= {"large": rng.random((2_500_000, 2), np.float32), "turned": matrix(0).T}
    with (tmp_path / "f").open("wb") as file:
        container.write(
            file, b"title", arrays, lambda root: write_groups(root, GROUPS | {"note": "é" * 50_000})
        )
    assert (tmp_path / "f").read_bytes()[:512] == b"title".ljust(512, b"\0")
    with h5py.File(tmp_path / "f") as root:
        assert root.attrs["note"] == "é" * 50_000
        for name, array in arrays.items():
            np.testing.assert_array_equal(root[name], array)


def test_writing_copies_no_array_however_many_there_are(tmp_path):
    arrays = {"large": np.ones(4_000_000)} | {f"g{i}/a": np.ones(3) for i in range(200)}
    tracemalloc.start()
    with (tmp_path / "f").open("wb") as file:
        container.write(file, b"title", arrays, lambda root: write_groups(root, GROUPS))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < arrays["large"].nbytes / 4


def test_the_documented_format_is_the_written_one(run, stream):
    scipy.sparse.save_npz("sparse.npz", scipy.sparse.csr_array(matrix(9) * (matrix(9) > 4)))
    Path("t.csv").write_text(
        "a,kind\n" + "".join(f"{a},{'xy'[int(a > 4)]}\n" for a in matrix(10)[:, 0])
    )
    run("update", "m.h5", "sparse.npz", "t.csv")
    saved, one = checkpoint.load(Path("m.h5")), np.zeros(1, np.float32)
    suspects = Suspects(np.zeros(1, np.int64), one[None], one, one)
    kernel = replace(saved.state.kernels[0], suspects=suspects, labels=saved.clustering.labels)
    clustering = replace(saved.clustering, candidates=(Candidate(3, 1.0),))
    state = replace(saved.state, kernels=(kernel,), clustering=clustering)
    with Path("m.h5").open("w+b") as file:  # with the parts that only some streams have
        checkpoint.write(file, replace(saved, state=state))
    found = {}

    def note(name, item):
        name = re.sub(r"\d+", "N", name)
        if isinstance(item, h5py.Dataset):
            found[name] = {"S": "bytes", "V": "records"}.get(item.dtype.kind, str(item.dtype))
        for key, value in item.attrs.items():
            found[f"{name}@{key}"] = "text" if isinstance(value, str) else str(value.dtype)

    with h5py.File("m.h5") as root:
        note("", root)
        root.visititems(note)
        assert lines(root["history/lines"][()].tobytes()) == history()
        assert json.loads(root.attrs["settings"])["clusters"] == 3
    page = (ROOT / "docs/checkpoint.md").read_text(encoding="utf-8").partition("## The folder")[0]
    assert dict(re.findall(r"^\| `([\w@/]+)` \| (\w+)", page, re.MULTILINE)) == found


def test_the_checksum_is_the_documented_one_and_covers_every_piece(stream):
    saved = checkpoint.load(Path("m.h5"))
    padded = replace(saved.state, outlier_score=np.ones(700_000, np.float32))
    with Path("m.h5").open("w+b") as file:
        checkpoint.write(file, replace(saved, state=padded))
    data = Path("m.h5").read_bytes()
    starts = range(63, len(data), 2**20)
    pieces = b"".join(xxh3_128_digest(data[start : start + 2**20]) for start in starts)
    digits = xxh3_128_hexdigest(data[:31] + pieces).encode()
    assert len(starts) == 3
    assert data[:63] == b"mvstream checkpoint 2\nxxh3-128 " + digits
    for start in starts:
        Path("m.h5").write_bytes(data[: start - 1] + bytes([data[start - 1] ^ 1]) + data[start:])
        with pytest.raises(DamagedCheckpointError):
            checkpoint.load(Path("m.h5"))


def test_every_flip_and_cut_is_caught(stream):
    good, rng = Path("m.h5").read_bytes(), np.random.default_rng(0)
    offsets = [*range(80), 511, 512, len(good) - 1, *rng.integers(len(good), size=400)]
    for offset in offsets:
        flipped = bytearray(good)
        flipped[offset] ^= 1 << rng.integers(8)
        for data in (flipped, good[:offset], good + b"\0"):
            Path("bad.h5").write_bytes(data)
            with pytest.raises(DamagedCheckpointError):
                checkpoint.load(Path("bad.h5"), kernels=False)


def test_damage_exits_3_and_the_way_back_works(run, stream):
    run("update", "m.h5", *stream[2:4])
    labels = run("labels", "m.h5").stdout
    with h5py.File("m.h5", "r+") as root:
        root.attrs["settings"] = root.attrs["settings"].replace('"seed": 0', '"seed": 1')
    damaged = Path("m.h5").read_bytes()
    for command in (["status"], ["labels"], ["update", stream[4]]):
        result = run(command[0], "m.h5", *command[1:], code=3)
        assert "mvstream rollback m.h5" in error_line(result)
    run("rollback", "m.h5")
    assert taken() == stream[:3]
    assert Path("m.h5.d/unreadable.h5").read_bytes() == damaged
    run("update", "m.h5", *stream[:4])
    assert run("labels", "m.h5").stdout == labels


def test_a_newer_format_exits_3(run, stream, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(checkpoint, "VERSION", checkpoint.VERSION + 1)
        run("update", "m.h5", stream[2])
    assert "upgrade mvstream" in error_line(run("update", "m.h5", stream[3], code=3))


def test_a_view_given_as_the_checkpoint_is_left_alone(run, stream):
    before = Path(stream[2]).read_bytes()
    assert "not an mvstream checkpoint" in error_line(run("update", stream[2], "m.h5", code=3))
    assert Path(stream[2]).read_bytes() == before
    assert not Path(f"{stream[2]}.d").exists()
