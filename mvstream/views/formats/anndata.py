"""AnnData and MuData: HDF5 files whose `obs` table names the rows of their matrices."""

import re
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import h5py
import numpy as np

from mvstream.views.catalog import Catalog, Entry, keyed
from mvstream.views.formats import hdf5
from mvstream.views.source import Source

_BY_ROW = re.compile(r"(mod/[^/]+/|)(X|raw[./]X|(?:layers|obsm|obsp|obs)/.+)")


def is_annotated(file: h5py.File) -> bool:
    return "obs" in file and ("var" in file or "encoding-type" in file.attrs)


def catalog(source: Source, file: h5py.File) -> Catalog:
    """A bare file stands for X, or for each modality's X. Anything else must be named."""
    entries = keyed([part for entry in hdf5.walk(source, file) for part in _fields(entry)])
    for key in [key.removesuffix("/codes") for key in entries if key.endswith("/codes")]:
        if f"{key}/categories" in entries:
            codes, names = entries.pop(f"{key}/codes"), entries.pop(f"{key}/categories")
            entries[key] = Entry(key, codes.shape, names.dtype, partial(_decoded, codes, names))
    for key, entry in entries.items():
        match = _BY_ROW.fullmatch(key)
        ids_key = _index_key(file, match[1], entries) if match else None
        entries[key] = replace(entry, ids_key=ids_key, by_name_only=not match or match[2] != "X")
    kind, default = ("MuData", "mod/*/X") if "mod" in file else ("AnnData", "X")
    return Catalog(source.name, kind, source, entries, default)


def _fields(entry: Entry) -> Iterator[Entry]:
    """Early releases stored each table as one dataset of records."""
    if not entry.dtype.names:
        yield entry
    for name in entry.dtype.names or ():
        field, load = entry.dtype[name], partial(_field, entry, name)
        yield Entry(f"{entry.key}/{name}", entry.shape + field.shape, field.base, load)


def _field(records: Entry, name: str) -> Any:
    return records.load()[name]


def _decoded(codes: Entry, names: Entry) -> Any:
    return np.array([*names.load(), None], object)[codes.load()]  # −1 is missing


def _index_key(file: h5py.File, prefix: str, entries: dict[str, Entry]) -> str | None:
    name = hdf5.text(file[f"{prefix}obs"], "_index") or "index"
    keys = f"{prefix}obs/{name}", f"{prefix}obs/{name}/values"
    return next((key for key in keys if key in entries), None)
