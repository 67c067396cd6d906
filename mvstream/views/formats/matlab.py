"""MATLAB files. A cell array is a group whose members are numbered from 1, as in MATLAB."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import h5py
import numpy as np

from mvstream.views.catalog import Catalog, Entry, keyed, loaded, refused
from mvstream.views.formats import hdf5
from mvstream.views.matrices import check_declared_size, is_sparse
from mvstream.views.source import Source

_OBJECT = "is a MATLAB object, such as a table or a string; save it as a matrix or a cellstr"


def catalog_v5(source: Source) -> Catalog:
    from scipy.io import loadmat, whosmat

    source.file.seek(0)
    for key, shape, kind in whosmat(source.file):
        if kind != "sparse":
            check_declared_size(f"{source.name}:{key}", shape, 8)
    source.file.seek(0)
    variables = loadmat(source.file, spmatrix=False)
    entries = [
        entry
        for key, value in variables.items()
        if not key.startswith("__")
        for entry in _unpack(key, value)
    ]
    return Catalog(source.name, "MATLAB v5", source, keyed(entries))


def catalog_v73(source: Source, file: h5py.File) -> Catalog:
    entries = [
        entry for key in file if not key.startswith("#") for entry in _walk(source, key, file[key])
    ]
    return Catalog(source.name, "MATLAB v7.3", source, keyed(entries))


def _unpack(key: str, value: Any) -> Iterator[Entry]:
    if is_sparse(value):
        yield loaded(key, value, sparse=True)
    elif value.dtype.names:
        for number, record in enumerate(value.ravel("F"), 1):
            for field in value.dtype.names:
                group = key if value.size == 1 else f"{key}/{number}"
                yield from _unpack(f"{group}/{field}", record[field])
    elif value.dtype.kind == "U":
        yield loaded(key, np.strings.rstrip(value))
    elif value.dtype.kind != "O":
        yield loaded(key, value)
    elif value.size and all(cell.dtype.kind == "U" for cell in value.flat):
        yield loaded(key, np.array(["".join(cell) for cell in value.ravel("F")]))
    else:
        for number, cell in enumerate(value.ravel("F"), 1):
            yield from _unpack(f"{key}/{number}", cell)


def _walk(source: Source, key: str, node: Any) -> Iterator[Entry]:
    """HDF5 holds each array with its axes reversed, and a cell array as references."""
    kind = hdf5.text(node, "MATLAB_class")
    if "MATLAB_object_decode" in node.attrs:
        yield replace(refused(source, key, _OBJECT), by_name_only=kind != "table")
    elif "MATLAB_sparse" in node.attrs:
        shape = int(node.attrs["MATLAB_sparse"]), len(node["jc"]) - 1
        if "data" in node:
            parts = [node[part] for part in ("data", "ir", "jc")]
            yield hdf5.sparse_entry(source, key, "csc", shape, parts)
    elif isinstance(node, h5py.Group):
        for field in node:
            yield from _walk(source, f"{key}/{field}", node[field])
    elif node.attrs.get("MATLAB_empty"):
        yield loaded(key, np.empty((0, 0)))
    elif kind == "char":
        yield loaded(key, np.array(_strings(node)))
    elif h5py.check_ref_dtype(node.dtype):
        cells = [node.file[reference] for reference in node[...].flat]
        if all(hdf5.text(cell, "MATLAB_class") == "char" for cell in cells):
            yield loaded(key, np.array(["".join(_strings(cell)) for cell in cells]))
        else:
            for number, cell in enumerate(cells, 1):
                yield from _walk(source, f"{key}/{number}", cell)
    else:

        def load() -> Any:
            stored = hdf5.load_dataset(source, key, node)
            return (stored if node.ndim == 2 else node[...]).transpose()

        yield Entry(key, node.shape[::-1], node.dtype, load)


def _strings(characters: h5py.Dataset) -> list[str]:
    if characters.attrs.get("MATLAB_empty"):
        return [""]
    return [row.astype("<u2").tobytes().decode("utf-16-le").rstrip() for row in characters[...].T]
