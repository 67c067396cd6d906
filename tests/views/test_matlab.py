"""The layouts in which multi-view data is published, in both MATLAB formats."""

import struct
from pathlib import Path

import h5py
import numpy as np
import pytest
from scipy import sparse
from scipy.io import savemat

from tests.views.support import CLASSES, NAMES, A, B, check, refused

Y = CLASSES[:, None] + 1.0


def as_cell(value):
    if not isinstance(value, list):
        return value
    cell = np.empty((1, len(value)), object)
    for at, item in enumerate(value):
        cell[0, at] = item
    return cell


def save_v5(**variables):
    savemat("f.mat", {key: as_cell(value) for key, value in variables.items()})


def store(group, key, value):
    if isinstance(value, list):
        held = group.file.require_group("#refs#")
        references = [[store(held, str(len(held)), item).ref] for item in value]
        node, kind = group.create_dataset(key, data=references, dtype=h5py.ref_dtype), "cell"
    elif isinstance(value, dict):
        node, kind = group.create_group(key), "struct"
        for field, item in value.items():
            store(node, field, item)
    elif isinstance(value, str):
        codes = np.frombuffer(value.encode("utf-16-le"), "<u2")[:, None]
        node, kind = group.create_dataset(key, data=codes), "char"
    elif sparse.issparse(value):
        node, kind = group.create_group(key), "double"
        node.update(data=value.data, ir=value.indices.astype("u8"), jc=value.indptr.astype("u8"))
        node.attrs["MATLAB_sparse"] = np.uint64(value.shape[0])
    else:
        node, kind = group.create_dataset(key, data=value.T), "double"
    node.attrs["MATLAB_class"] = np.bytes_(kind)
    return node


def save_v73(**variables):
    with h5py.File("f.mat", "w", userblock_size=512) as file:
        for key, value in variables.items():
            store(file, key, value)
    with Path("f.mat").open("r+b") as file:
        file.write(b"MATLAB 7.3 MAT-file".ljust(124) + b"\0\2IM")


@pytest.fixture(params=[save_v5, save_v73])
def save(request):
    return request.param


@pytest.mark.parametrize(
    "variables",
    [
        {"X": [A, B], "Y": Y},
        {"data": [A.T, B.T], "truelabel": [Y.T, Y.T]},
        {"X": [sparse.csc_array(A.T), sparse.csc_array(B.T)], "Y": Y},
        {"fea": [sparse.csc_array(A), B], "gt": Y},
        {"X1": A.T, "X2": B.T, "gt": Y},
        {"X": [A.T, B.T]},
        {"X": [A, B], "bbc": A, "guardian": B, "Y": Y},
        {"s": {"a": A, "b": B}},
    ],
)
def test_published_layouts(save, variables):
    save(**variables)
    check("f.mat", A, B)


def test_keys_and_ids(save):
    save(X=[A, B], ids=NAMES)
    check("f.mat:X/2", B, ids=NAMES)


def test_a_square_matrix_is_as_in_matlab(save):
    save(X=A[:4])
    check("f.mat", A[:4])


def test_truth_is_found_for_scoring(save, run):
    save(data=[A.T, B.T], truelabel=[Y.T, Y.T])
    np.save("labels.npy", CLASSES)
    assert "ARI 1.0000" in run("score", "labels.npy", "f.mat").stdout


def test_a_cut_file_is_refused(save):
    save(X=[A, B])
    Path("f.mat").write_bytes(Path("f.mat").read_bytes()[:-300])
    refused("f.mat", "cut short")


def test_version_4():
    savemat("f.mat", {"X1": A, "X2": sparse.csc_array(B), "title": "pumps", "gt": Y}, format="4")
    check("f.mat", A, B)


def element(kind, content):
    return struct.pack("<II", kind, len(content)) + content + bytes(-len(content) % 8)


def matrix_element(matlab_class, *parts):
    return element(14, element(6, struct.pack("<II", matlab_class, 0)) + b"".join(parts))


def append_object(name, kind):
    """Add a variable as MATLAB writes a string, a date or a table, which scipy cannot write."""
    shape = element(5, struct.pack("<ii", 6, 1))
    handle = matrix_element(13, shape, element(1, b""), element(6, bytes(24)))
    texts = (element(1, text) for text in (name, b"MCOS", kind))
    with Path("f.mat").open("ab") as file:
        file.write(matrix_element(17, *texts, handle))


def test_objects_and_empty_values_beside_the_matrix_are_passed_over():
    savemat(
        "f.mat", {"X": A, "opts": {}, "nested": {"inner": {}}, "none": np.empty((0, 0), object)}
    )
    for name, kind in ((b"title", b"string"), (b"when", b"datetime"), (b"T", b"table")):
        append_object(name, kind)
    shape = element(5, struct.pack("<ii", 1, 1))
    inner = matrix_element(6, shape, element(1, b""), element(9, bytes(8)))
    with Path("f.mat").open("ab") as file:
        file.write(matrix_element(16, shape, element(1, b"handle"), inner))
    check("f.mat", A)
    refused("f.mat:T", "is a MATLAB object")


def test_a_table_alone_is_refused_by_name():
    savemat("f.mat", {})
    append_object(b"T", b"table")
    refused("f.mat", "f.mat:T: is a MATLAB object")
