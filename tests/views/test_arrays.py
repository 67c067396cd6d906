"""NPY, NPZ and HDF5, from files and pipes."""

import io
import os
import subprocess
import sys
import threading
from pathlib import Path

import h5py
import numpy as np
import pytest
from numpy.lib import format as npy_format
from scipy import sparse

from mvstream import limits
from mvstream.errors import BadInputError, BusyError
from mvstream.view import Refusal
from mvstream.views import lazy
from mvstream.views.formats.hdf5 import dataset_entry
from mvstream.views.ids import canonical_ids
from mvstream.views.options import ReadOptions
from mvstream.views.read import read_all, read_views
from tests.views.support import CLASSES, NAMES, A, B, check, content_hash, read, refused


def hdf5(name="f.h5", **arrays):
    with h5py.File(name, "w") as file:
        file.update({key.replace("__", "/"): value for key, value in arrays.items()})
    return name


def saved(kind, matrix=A):
    buffer = io.BytesIO()
    if kind == "h5":
        with h5py.File(buffer, "w") as file:
            file["X"] = matrix
    else:
        {"npy": np.save, "npz": np.savez}[kind](buffer, matrix)
    return buffer.getvalue()


def fifo(content):
    os.mkfifo("pipe")
    threading.Thread(target=Path("pipe").write_bytes, args=(content,), daemon=True).start()
    return "pipe"


def test_groups_and_globs_are_in_natural_order_and_leave_out_truth():
    hdf5(v__view10=A, v__view2=B, v__view1=-A, v__labels=CLASSES)
    for text in ("f.h5", "f.h5:v", "f.h5:/v/view*", "f.h5:v/*"):
        check(text, -A, B, A)
    refused("f.h5:v/labels", "ground truth")


def test_an_unclear_file_lists_its_keys_and_shapes():
    refused(hdf5(shape=A, colour=B), r"colour \(30 × 3\), shape \(30 × 4\)")
    refused("f.h5:texture", "no view under the key 'texture'")


def test_a_stack_and_a_flat_vector():
    np.save("stack.npy", [A, -A])
    np.save("flat.npy", A[:, 0])
    assert [view.name for view in check("stack.npy", A, -A)] == ["stack.npy[0]", "stack.npy[1]"]
    check("flat.npy", A[:, :1])


def test_ids_beside_the_matrix():
    np.savez("f.npz", X=A, ids=NAMES, serial=np.arange(30.0), y=CLASSES)
    check("f.npz", A, ids=NAMES)
    [(view, _)] = read("f.npz", ids="serial")
    assert view.ids.tolist() == list(range(30))


def test_ids_take_one_form():
    for values in ([7, 8], [7.0, 8.0], ["7", "8"], np.array([b"7", b"8"])):
        assert canonical_ids(values, "f").tolist() == [7, 8]
    assert canonical_ids(["007", "7"], "f").tolist() == [b"007", b"7"]
    with pytest.raises(BadInputError, match="'a' is repeated, in rows 1 and 3"):
        canonical_ids(["a", "b", "a"], "f")


@pytest.mark.parametrize("layout", ["csr", "csc", "coo", "bsr"])
def test_a_sparse_file_stays_sparse(layout):
    sparse.save_npz("f.npz", sparse.coo_array(A * (A > 1)).asformat(layout))
    assert sparse.issparse(check("f.npz", A * (A > 1))[0].matrix)


def test_a_matrix_is_turned_only_if_just_that_fits():
    np.save("a.npy", A)
    np.save("b.npy", B.T)
    check("b.npy", B.T)
    assert "turned" in check("b.npy", B, rows=30)[0].notes[0]
    check("b.npy", B, transpose=True)
    shapes = [view.matrix.shape for view in read_all(["b.npy", "a.npy"], ReadOptions())]
    assert shapes == [(30, 3), (30, 4)]
    np.savez("c.npz", X=A.T, ids=NAMES)
    check("c.npz", A, ids=NAMES)


@pytest.mark.parametrize("large", [False, True])
def test_every_storage_gives_the_same_values_and_hash(monkeypatch, large):
    if large:
        monkeypatch.setattr(lazy, "PLAIN_LOAD_BYTES", 10)
        monkeypatch.setattr(lazy, "PACKED_LOAD_BYTES", 10)
    np.save("c.npy", A)
    np.save("fortran.npy", np.asfortranarray(A.astype(">f8")))
    np.save("stack.npy", A[None])
    np.savez("stored.npz", A)
    np.savez_compressed("packed.npz", A)
    with h5py.File("packed.h5", "w") as file:
        file.create_dataset("X", data=A, compression="gzip", chunks=(7, 2))
    files = [*sorted(map(str, Path().iterdir())), hdf5(X=A), fifo(saved("npy"))]
    hashes = set()
    for view in (view for file in files for view in read_views(file, ReadOptions())):
        assert isinstance(view.matrix, lazy.DiskMatrix) == large
        np.testing.assert_array_equal(view.matrix[5:12], A[5:12])
        hashes.add(content_hash(view))
    np.save("other.npy", A + 1e-12)
    assert len(hashes) == 1
    assert hashes.isdisjoint(map(content_hash, read_views("other.npy", ReadOptions())))


@pytest.mark.parametrize("kind", ["npy", "npz", "h5"])
def test_a_pipe(kind):
    check(fifo(saved(kind)), A)


def test_arrays_joined_on_a_pipe_are_each_a_view():
    check(fifo(saved("npy") + saved("npy", B) + saved("npz", -A)), A, B, -A)


@pytest.mark.parametrize("kind", ["npz", "h5"])
def test_containers_joined_on_a_pipe_are_refused(kind):
    refused(fifo(saved(kind) + saved(kind, B)), "several files joined")


@pytest.mark.parametrize("kind", ["npy", "npz", "h5"])
def test_a_file_cut_anywhere_is_refused(kind):
    content = saved(kind)
    for size in np.linspace(0, len(content) - 1, 25, dtype=int):
        Path(f"f.{kind}").write_bytes(content[:size])
        refused(f"f.{kind}", "cut short|empty")


def test_stdin(run):
    assert "stdin: is empty" in run("inspect", "-", stdin=b"", code=65).stderr
    assert "stdin#2" in run("inspect", "-", stdin=saved("npy") * 2).stdout
    assert "2 × 1" in run("inspect", "-", stdin=b"id,a\r\nx,1.5\r\ny,2\r\n").stdout
    ours, terminal = os.openpty()
    command = [sys.executable, "-m", "mvstream", "inspect", "-"]
    done = subprocess.run(command, stdin=terminal, capture_output=True, timeout=60, check=False)
    os.close(ours)
    os.close(terminal)
    assert (done.returncode, b"terminal" in done.stderr) == (65, True)


@pytest.mark.parametrize(
    ("array", "message"),
    [
        (np.array([{}, {}]), "never unpickled"),
        (A + 1j, "complex"),
        (A.astype(str), "text"),
        (np.empty((0, 3)), "is empty"),
        (np.ones((2, 2, 2, 2)), "not a matrix"),
    ],
)
def test_what_is_no_matrix_of_numbers_is_refused(array, message):
    np.save("f.npy", array)
    refused("f.npy", message)


def test_a_header_that_declares_too_much_is_refused_at_once():
    with Path("f.npy").open("wb") as file:
        header = {"descr": "<f8", "fortran_order": False, "shape": (10**7, 10**5)}
        npy_format.write_array_header_1_0(file, header)
    with h5py.File("f.h5", "w") as file:
        file.create_dataset("X", (10**7, 10**5), "f8", chunks=(10, 10))
    sparse.save_npz("f.npz", sparse.coo_array((10**12, 5)))
    for name in ("f.npy", "f.h5", "f.npz"):
        refused(name, "limit of")


def test_hdf5_that_would_read_wrongly_is_refused():
    with h5py.File("f.h5", "w") as file:
        file.create_dataset("half", (30, 4), "f8", chunks=(10, 4))[:10] = 1
        packed = file.create_dataset(
            "packed", (2, 2), "f8", chunks=(2, 2), compression=32123, allow_unknown_filter=True
        )
        packed.id.write_direct_chunk((0, 0), b"x")
        layout = h5py.VirtualLayout((30, 4), "f8")
        layout[:] = h5py.VirtualSource("gone.h5", "X", (30, 4))
        file.create_virtual_dataset("virtual", layout)
        file["frame/block0_values"] = A
        file["frame"].attrs["pandas_type"] = "frame"
    refused("f.h5:half", "never written")
    refused("f.h5:virtual", "never written")
    refused("f.h5:packed", "hdf5plugin")
    refused("f.h5:frame", "pandas to_hdf")
    refused("f.h5:frame/block0_values", "no view")


@pytest.mark.parametrize("locking", [True, False])
def test_an_hdf5_file_that_its_writer_has_open_is_busy(locking):
    with h5py.File("f.h5", "w", locking=locking) as file:
        file["X"] = A
        file.flush()
        with pytest.raises(BusyError):
            read("f.h5")
    check("f.h5", A)


def outcomes(text, **options):
    """Each view's name, and whether it was read."""
    views = read_views(text, ReadOptions(**options))
    return [(view.name, not isinstance(view, Refusal)) for view in views]


def test_a_bad_view_does_not_block_the_rest_of_its_file():
    with h5py.File("f.h5", "w") as file:
        file.update({"day1": A, "day2": A[:0], "day4/X": A, "day4/ids": [7] * 30, "day7": B})
        file.create_dataset("day3", (30, 4), "f8")
        file.create_group("day5").attrs["encoding-type"] = "csr_matrix"
        file[b"day6\xff"] = A
    keys = ["day1", "day2", "day3", "day4/X", "day5", "day6\\xff", "day7"]
    good = [True, False, False, False, False, True, True]
    assert outcomes("f.h5:day*") == [(f"f.h5:{k}", ok) for k, ok in zip(keys, good, strict=True)]
    with pytest.raises(BadInputError, match="day2: is empty"):
        list(read_all(["f.h5:day*"], ReadOptions()))
    hdf5(a__X=A, b__X=B, b__serial=np.arange(30))
    assert outcomes("f.h5:*/X", ids="serial") == [("f.h5:a/X", False), ("f.h5:b/X", True)]


def test_a_bad_view_does_not_block_the_rest_of_a_pipe():
    bad = [saved("npy", array) for array in (A[:0], A.astype(str), np.array([{}, {}]))]
    found = outcomes(fifo(b"".join(bad) + saved("npy")))
    assert found == [("pipe", False), ("pipe#2", False), ("pipe#3", False), ("pipe#4", True)]


def test_data_outside_the_named_file_is_marked_as_linked():
    hdf5("target.h5", X=A, names=np.arange(30))
    with h5py.File("f.h5", "w") as file:
        file.update({"a": A, "b": h5py.ExternalLink("target.h5", "X"), "e/X": A})
        layout = h5py.VirtualLayout((30, 4), "f8")
        layout[:] = h5py.VirtualSource("target.h5", "X", (30, 4))
        file.create_virtual_dataset("c", layout)
        file.create_dataset("d", data=A, external=[("raw.bin", 0, A.nbytes)])
        file["e/ids"] = h5py.ExternalLink("target.h5", "names")
    assert [view.linked for view, _ in read("f.h5:*")] == [False, True, True, True, True]


def test_column_names_beside_the_matrix(monkeypatch):
    np.savez("f.npz", X=A, feature_names=list("wxyz"))
    assert check("f.npz", A)[0].columns == tuple("wxyz")
    assert check(hdf5(X=A.T, ids=np.arange(30), columns=list("éxyz")), A, ids=list(range(30)))[
        0
    ].columns == tuple("éxyz")
    np.savez("pickled.npz", X=A, columns=np.array(list("wxyz"), object))
    assert check("pickled.npz", A)[0].columns is None
    monkeypatch.setattr(limits, "MAX_NAMED_COLUMNS", 3)
    assert check("f.npz", A)[0].columns is None


@pytest.mark.parametrize(
    ("rows", "source", "whole"),
    [
        ([slice(0, 15), slice(15, 30)], "X", True),
        ([slice(0, 30, 2), slice(1, 30, 2)], "X", True),
        ([slice(0, 15)], "X", False),
        ([slice(0, 15), slice(10, 25)], "X", False),
        ([slice(0, 15), slice(15, 30)], "renamed", False),
    ],
)
def test_a_virtual_dataset_needs_a_source_for_every_row(rows, source, whole):
    layout = h5py.VirtualLayout((30, 4), "f8")
    for number, part in enumerate(rows):
        layout[part] = h5py.VirtualSource(hdf5(f"{number}.h5", X=A[part]), source, (15, 4))
    with h5py.File("f.h5", "w") as file:
        file.create_virtual_dataset("X", layout)
    if whole:
        check("f.h5", A)
    else:
        refused("f.h5", "never written")


@pytest.mark.parametrize("key", ["day{}", "days/{}", "day{}/X"])
def test_one_day_of_a_long_series_is_read_without_opening_the_others(monkeypatch, key):
    with h5py.File("series.h5", "w") as file:
        file["ids"] = np.arange(100, 130)
        for day in range(50):
            file[key.format(day)] = A + day
    opened = []
    monkeypatch.setattr(
        "mvstream.views.formats.hdf5.dataset_entry",
        lambda *of: opened.append(of[1]) or dataset_entry(*of),
    )
    check(f"series.h5:{key.format(7)}", A + 7, ids=list(range(100, 130)))
    assert set(opened) == {"ids", key.format(7)}
    refused(f"series.h5:{key.format(77)}", "has no view under the key.*and 39 more")


def test_ids_may_be_named_within_the_series_of_the_view():
    with h5py.File("series.h5", "w") as file:
        file["arr0"], file["arr1"] = A, np.arange(100, 130)
    [(view, _)] = read("series.h5:arr0", ids="arr1")
    assert view.ids.tolist() == list(range(100, 130))
