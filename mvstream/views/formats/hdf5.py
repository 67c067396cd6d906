"""HDF5 files: datasets, and groups that hold a sparse matrix."""

import fcntl
import math
from collections.abc import Callable, Iterator
from contextlib import ExitStack, suppress
from dataclasses import replace
from functools import partial
from itertools import accumulate
from typing import Any

import h5py
import numpy as np

from mvstream.errors import BadInputError
from mvstream.views import lazy
from mvstream.views.catalog import Catalog, Entry, Request, keyed, refused
from mvstream.views.choose import ID_NAMES
from mvstream.views.formats.cube import Cube
from mvstream.views.formats.dimensions import layout_of
from mvstream.views.formats.packing import Packing, Unpacked, packing_of
from mvstream.views.formats.virtual import is_whole
from mvstream.views.matrices import REAL_KINDS, check_declared_size, shape_text
from mvstream.views.names import series_of
from mvstream.views.source import Source, busy

CHUNK_CACHE = {"rdcc_nbytes": 128 * 2**20, "rdcc_nslots": 10_007}
PICTURE_AXES = ["time", "y", "x", "band"]
SPARSE_LAYOUTS = {"csr_matrix": "csr", "csc_matrix": "csc", "csr": "csr", "csc": "csc"}


def open_file(source: Source, cleanup: ExitStack) -> h5py.File:
    """Open for reading, unless a writer holds HDF5's lock or has left its mark in the file."""
    try:
        # Asked here because HDF5_USE_FILE_LOCKING=FALSE stops the library from asking.
        fcntl.flock(source.file, fcntl.LOCK_SH | fcntl.LOCK_NB)
        fcntl.flock(source.file, fcntl.LOCK_UN)
    except BlockingIOError:
        raise busy(source) from None
    except OSError:
        pass  # a file system without locks
    try:
        return cleanup.enter_context(h5py.File(source.path or source.file, "r", **CHUNK_CACHE))
    except OSError as error:
        if isinstance(error, BlockingIOError) or "already open for write" in str(error):
            raise busy(source) from error
        raise


def is_netcdf(file: h5py.File) -> bool:
    """Whether a file has NetCDF 4's mark, or coordinates on every axis, as NetCDF gives it."""
    if "_NCProperties" in file.attrs:
        return True
    nodes = (node for node in map(file.get, file) if isinstance(node, h5py.Dataset))
    scaled = (all(map(len, node.dims)) for node in nodes if node.ndim > 1)
    return next(scaled, False) and all(scaled)


def catalog(source: Source, file: h5py.File, request: Request) -> Catalog:
    entries = keyed(list(walk(source, file, _rest_of_series(file, request))))
    if all(key.rpartition("/")[2] not in ID_NAMES for key in entries):
        entries |= {key: _with_scales(entry, file, entries) for key, entry in entries.items()}
    return Catalog(source.name, "HDF5", source, entries)


def _rest_of_series(file: h5py.File, request: Request) -> Callable[[str], bool]:
    """Tells the keys that differ only in their numbers from the one wanted, or from its groups.

    Opening those would make a view cost more with each day that its file holds.
    """
    wanted = (request.key or "").strip("/")
    if not (wanted.isprintable() and wanted and wanted in file):
        return lambda _: False
    own, ids = (
        set(accumulate(key.strip("/").split("/"), "{}/{}".format))
        for key in (wanted, request.options.ids or "")
    )
    series = set(map(series_of, own))
    return lambda key: series_of(key) in series and key not in own and key not in ids


def _with_scales(entry: Entry, file: h5py.File, entries: dict[str, Entry]) -> Entry:
    """The dimension scales of a matrix, or of a stack's layers, name its rows and columns."""
    node = file.get(entry.key) if len(entry.shape) > 1 and not entry.sparse else None
    if node is None or node.ndim > 3 or "DIMENSION_LIST" not in node.attrs:
        return entry
    ids, columns = (
        entries.get(axis[0].name[1:]) if len(axis) else None for axis in list(node.dims)[-2:]
    )
    return replace(entry, ids=ids, columns=columns)


def walk(
    source: Source,
    group: h5py.Group,
    left_out: Callable[[str], bool] = lambda _: False,
    prefix: str = "",
    above: Any = (),
) -> Iterator[Entry]:
    """The entries under a group. Links are followed, except round a loop."""
    for name in group:
        shown = name.decode(errors="backslashreplace") if isinstance(name, bytes) else name
        if left_out(key := f"{prefix}{shown}"):
            continue
        if (node := group.get(name)) is None:
            yield refused(source, key, "is a link to something missing; restore what it points to")
        elif isinstance(node, h5py.Dataset):
            yield dataset_entry(source, key, node)
        elif not isinstance(node, h5py.Group) or node in (group, *above):
            continue
        elif "pandas_type" in node.attrs:
            yield refused(
                source,
                key,
                "was written by pandas to_hdf, which splits a frame by type; "
                "save it with to_parquet or to_csv",
            )
        elif layout := SPARSE_LAYOUTS.get(text(node, "encoding-type", "h5sparse_format")):
            shape = node.attrs.get("shape", node.attrs.get("h5sparse_shape"))
            parts = [node.get(part) for part in ("data", "indices", "indptr")]
            if shape is None or any(part is None for part in parts):
                yield refused(source, key, "is a sparse matrix that lacks a part; write it again")
            else:
                yield sparse_entry(source, key, layout, tuple(map(int, shape)), parts)
        else:
            yield from walk(source, node, left_out, f"{key}/", (group, *above))


def text(node: Any, *names: str) -> str:
    """The first of these attributes that the node has, as text."""
    value = next((node.attrs[name] for name in names if name in node.attrs), "")
    return value.decode() if isinstance(value, bytes) else str(value)


def dataset_entry(source: Source, key: str, dataset: h5py.Dataset) -> Entry:
    shape = (0,) if dataset.shape is None else dataset.shape
    load = partial(load_dataset, source, key, dataset)
    notes: tuple[str, ...] = ()
    if len(shape) == 4:
        notes = (f"stored as {shape_text(shape)}, taken for ({', '.join(_axis_names(dataset))})",)
        shape = _pictures(dataset, None).shape
    return Entry(key, shape, dataset.dtype, load, notes=notes, linked=_is_linked(source, dataset))


def _is_linked(source: Source, dataset: h5py.Dataset) -> bool:
    """Whether a dataset's values may lie in another file than the one that was named."""
    elsewhere = source.path is not None and dataset.file.filename != str(source.path)
    return elsewhere or dataset.is_virtual or bool(dataset.external)


def sparse_entry(
    source: Source, key: str, layout: str, shape: tuple[int, ...], parts: list[h5py.Dataset]
) -> Entry:
    """`parts` are the values, the indices and the pointers."""

    def load() -> Any:
        from scipy import sparse

        build = sparse.csr_array if layout == "csr" else sparse.csc_array
        return build(tuple(load_dataset(source, key, part) for part in parts), shape=shape)

    linked = any(_is_linked(source, part) for part in parts)
    return Entry(key, shape, parts[0].dtype, load, sparse=True, linked=linked)


def load_dataset(source: Source, key: str, dataset: h5py.Dataset) -> Any:
    """The dataset's values; a large matrix or stack is left on disk."""
    name = f"{source.name}:{key}"
    check_declared_size(name, dataset.shape[dataset.ndim > 2 :], dataset.dtype.itemsize)
    packing = packing_of(dataset.attrs, dataset.dtype)
    _check_written(name, dataset, packing)
    packed = _check_filters(name, dataset)
    if dataset.ndim == 4:
        return lazy.DiskMatrix(source, _pictures(dataset, packing), packed=packed)
    is_text = dataset.dtype.kind == "O" and h5py.check_string_dtype(dataset.dtype)
    if is_text and dataset.ndim == 1 and not lazy.is_small(dataset, packed=False):
        return lazy.compact_texts(dataset.__getitem__, len(dataset))
    if lazy.is_small(dataset, packed) or dataset.ndim not in (2, 3):
        return packing.unpack(dataset[...]) if packing else dataset[...]
    stored, offset, dtype = dataset, dataset.id.get_offset(), dataset.dtype
    here = source.path is not None and dataset.file.filename == str(source.path)
    plain = dtype.kind in REAL_KINDS and dataset.id.get_type() == h5py.h5t.py_create(dtype)
    if offset and here and plain:  # h5py would let only one thread read at a time
        stored = lazy.RawArray(source, offset, dataset.shape, dtype)
    return lazy.DiskMatrix(source, Unpacked(stored, packing) if packing else stored, packed=packed)


def _axis_names(dataset: h5py.Dataset) -> list[str]:
    """Those of a dataset with four dimensions: its labels, if they name time and space."""
    labels = [axis.label for axis in dataset.dims]
    return labels if all(labels) and layout_of(labels, {}).layers else PICTURE_AXES


def _pictures(dataset: h5py.Dataset, packing: Packing | None) -> Cube:
    """A dataset with four dimensions as a stack of pixels × bands."""
    names = _axis_names(dataset)
    return Cube([Unpacked(dataset, packing) if packing else dataset], names, layout_of(names, {}))


def _check_written(name: str, dataset: h5py.Dataset, packing: Packing | None) -> None:
    """HDF5 gives a fill value for whatever was never written. It must be one that means missing."""
    if dataset.chunks:
        counts = (
            -(-size // step) for size, step in zip(dataset.shape, dataset.chunks, strict=True)
        )
        whole = dataset.id.get_num_chunks() >= math.prod(counts)
    elif dataset.is_virtual:
        whole = is_whole(dataset)
    else:
        whole = not dataset.size or dataset.id.get_storage_size() > 0
    if whole or (dataset.dtype.kind == "f" and np.isnan(dataset.fillvalue)):
        return
    if not (packing and dataset.fillvalue in packing.missing):
        raise BadInputError(
            f"{name}: some or all of its values were never written; "
            "let its writer finish, or write it again"
        )


def _check_filters(name: str, dataset: h5py.Dataset) -> bool:
    """Make sure that the dataset can be unpacked, and tell whether it is compressed."""
    settings = dataset.id.get_create_plist()
    filters = [settings.get_filter(number)[0] for number in range(settings.get_nfilters())]
    if not all(map(h5py.h5z.filter_avail, filters)):
        with suppress(ImportError):
            import hdf5plugin  # noqa: F401  (registers its filters)
    for code in filters:
        if not h5py.h5z.filter_avail(code):
            raise BadInputError(
                f"{name}: is compressed with HDF5 filter {code}, which needs a plugin; "
                "run `pip install hdf5plugin`, or save it with gzip"
            )
    return bool(filters)
