"""MATLAB files. A cell array is a group whose members are numbered from 1, as in MATLAB."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from typing import Any

import h5py
import numpy as np

from mvstream.view import is_sparse
from mvstream.views.catalog import Catalog, Entry, keyed, loaded, refused
from mvstream.views.formats import hdf5
from mvstream.views.matrices import check_declared_size
from mvstream.views.source import Source

_OBJECT = "is a MATLAB object, such as a table or a string; save it as a matrix or a cellstr"


def catalog(source: Source, format: str) -> Catalog:
    """A file of version 4 or 5."""
    from scipy.io.matlab import loadmat, varmats_from_mat, whosmat

    # Taken one by one, because scipy cannot list an object, and gives them all the same name.
    parts = [("", source.file)] if format == "MATLAB v4" else varmats_from_mat(source.file)
    entries: list[Entry] = []
    while parts:
        _, file = parts.pop(0)
        with suppress(TypeError):  # an object has no shape
            for key, shape, kind in whosmat(file):
                if kind != "sparse":
                    check_declared_size(f"{source.name}:{key}", shape, 8)
        file.seek(0)
        for key, value in loadmat(file, spmatrix=False).items():
            if not key.startswith("__"):
                entries += _unpack(source, key, value)
    return Catalog(source.name, format, source, keyed(entries))


def catalog_v73(source: Source, file: h5py.File) -> Catalog:
    entries = [
        entry for key in file if not key.startswith("#") for entry in _walk(source, key, file[key])
    ]
    return Catalog(source.name, "MATLAB v7.3", source, keyed(entries))


def _object(source: Source, key: str, kind: str) -> Entry:
    """An object is passed over, but a table among the cells of an array may be meant as a view."""
    return replace(refused(source, key, _OBJECT), by_name_only=kind != "table" or "/" not in key)


def _unpack(source: Source, key: str, value: Any) -> Iterator[Entry]:
    if value is None:  # in a struct with no fields
        return
    if type(value).__name__ == "MatlabFunction":
        yield _object(source, key, "function_handle")
    elif type(value).__name__ == "MatlabOpaque":
        texts = [
            field.decode() if isinstance(field, bytes) else field for field in value.item()[:-1]
        ]
        yield _object(source, texts[0] if key == "None" else key, texts[-1])
    elif is_sparse(value):
        yield loaded(key, value, sparse=True)
    elif value.dtype.names:
        for number, record in enumerate(value.ravel("F"), 1):
            for field in value.dtype.names:
                group = key if value.size == 1 else f"{key}/{number}"
                yield from _unpack(source, f"{group}/{field}", record[field])
    elif value.dtype.kind == "U":
        yield loaded(key, np.strings.rstrip(value))
    elif value.dtype.kind != "O":
        yield loaded(key, value)
    elif value.size and all(cell is not None and cell.dtype.kind == "U" for cell in value.flat):
        yield loaded(key, np.array(["".join(cell) for cell in value.ravel("F")]))
    else:
        for number, cell in enumerate(value.ravel("F"), 1):
            yield from _unpack(source, f"{key}/{number}", cell)


def _walk(source: Source, key: str, node: Any) -> Iterator[Entry]:
    """HDF5 holds each array with its axes reversed, and a cell array as references."""
    kind = hdf5.text(node, "MATLAB_class")
    if "MATLAB_object_decode" in node.attrs:
        yield _object(source, key, kind)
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
