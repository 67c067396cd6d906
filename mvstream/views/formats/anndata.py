"""AnnData and MuData: HDF5 files whose `obs` table names the rows of their matrices."""

import re
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import h5py
import numpy as np

from mvstream.views.catalog import Catalog, Entry, keyed, loaded
from mvstream.views.formats import hdf5
from mvstream.views.source import Source

_BY_ROW = re.compile(r"(mod/[^/]+/|)(X|raw[./]X|(?:layers|obsm|obsp|obs)/.+)")
_FRAME_COLUMN = re.compile(r"((?:mod/[^/]+/|)obsm/[^/]+)/[^/]+")


def is_annotated(file: h5py.File) -> bool:
    return "obs" in file and ("var" in file or "encoding-type" in file.attrs)


def catalog(source: Source, file: h5py.File) -> Catalog:
    """A bare file stands for X, or for each modality's X. Anything else must be named."""
    entries = keyed([part for entry in hdf5.walk(source, file) for part in _fields(entry)])
    _merge(entries, "values", "mask", _nullable)
    _merge(entries, "codes", "categories", _categorical)
    for key in {found[1] for found in map(_FRAME_COLUMN.fullmatch, entries) if found}:
        if isinstance(file[key], h5py.Group) and "column-order" in file[key].attrs:
            entries[key] = _frame(key, file[key], entries)
    for key, entry in entries.items():
        if match := _BY_ROW.fullmatch(key):
            prefix, part = match.groups()
            entry = replace(entry, ids=_index(file, f"{prefix}obs", entries))
            if (part.endswith("X") and "obs" not in part) or part.startswith("layers/"):
                table = part.removesuffix("X") if part.startswith("raw") else ""
                entry = replace(entry, columns=_index(file, f"{prefix}{table}var", entries))
        entries[key] = replace(entry, by_name_only=not match or match[2] != "X")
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


def _merge(
    entries: dict[str, Entry], first: str, second: str, build: Callable[[Entry, Entry], Entry]
) -> None:
    """Put one entry in place of each column that is stored as a group of these two arrays."""
    for key in [key.removesuffix(f"/{first}") for key in entries if key.endswith(f"/{first}")]:
        siblings = sum(other.startswith(f"{key}/") for other in entries)
        if f"{key}/{second}" in entries and siblings == 2:
            pair = entries.pop(f"{key}/{first}"), entries.pop(f"{key}/{second}")
            entries[key] = replace(build(*pair), key=key)


def _nullable(values: Entry, mask: Entry) -> Entry:
    def load() -> Any:
        absent, stored = mask.load(), values.load()
        blank: Any = np.nan if values.is_real else None
        return np.where(absent, blank, stored) if absent.any() else stored

    return replace(values, load=load)


def _categorical(codes: Entry, names: Entry) -> Entry:
    def load() -> Any:
        return np.array([*names.load(), None], object)[codes.load()]  # −1 is missing

    return replace(codes, dtype=np.dtype(object), load=load)


def _frame(key: str, group: h5py.Group, entries: dict[str, Entry]) -> Entry:
    """A data frame's columns of numbers, as one matrix."""
    names = [
        name.decode() if isinstance(name, bytes) else str(name)
        for name in group.attrs["column-order"]
    ]
    columns = {name: entries[f"{key}/{name}"] for name in names}
    real = {name: column for name, column in columns.items() if column.is_real}
    return Entry(
        key,
        (len(columns[names[0]].load()) if names else 0, len(real)),
        np.dtype(float),
        lambda: np.column_stack([column.load() for column in real.values()]),
        columns=loaded("", np.array(list(real), object)),
        notes=tuple(f"column '{name}' is left out as text" for name in names if name not in real),
    )


def _index(file: h5py.File, table: str, entries: dict[str, Entry]) -> Entry | None:
    name = hdf5.text(file[table], "_index") if table in file else ""
    return entries.get(f"{table}/{name or 'index'}")
