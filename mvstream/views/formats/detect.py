"""Tell an input's format by its signature, and hand it to that format's reader."""

import io
import mmap
import os
import re
import shutil
import sys
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import replace
from itertools import count
from pathlib import Path
from typing import IO

from mvstream.errors import BadInputError
from mvstream.views.catalog import Catalog, Request, keyed
from mvstream.views.formats import archives, folders, matrix_market, npy
from mvstream.views.source import Source, busy, failures_named, has_writer, joined, opened
from mvstream.views.spec import Spec

HDF5_MAGIC = b"\x89HDF\r\n\x1a\n"
HDF5_OFFSETS = (0, 512, 1024, 2048, 4096)
MAGICS = {
    "zip": archives.ZIP_MAGICS,
    "compressed": tuple(archives.COMPRESSIONS),
    "NetCDF 3": (b"CDF\x01", b"CDF\x02"),
    "CDF-5": (b"CDF\x05",),
    "Matrix Market": (matrix_market.MAGIC,),
    "workbook": (b"\xd0\xcf\x11\xe0",),  # .xls; newer workbooks are zip archives
    "Parquet": (b"PAR1",),
    "Feather": (b"ARROW1\0",),
}
BINARY_SUFFIXES = {".npy", ".npz", ".h5", ".hdf5", ".hdf", ".h5ad", ".h5mu", ".mat"}
NEVER_TEXT = BINARY_SUFFIXES | {".nc", ".loom", ".parquet", ".feather"}
MOST_WRAPPINGS = 2
"""A compressed file in a zip archive is the most that people make by accident."""


def is_quick_to_list(spec: Spec) -> bool:
    """Whether an input can be listed ahead of its turn: pipes are used up, tables are parsed."""
    path = spec.path
    return path is not None and path.suffix.lower() in BINARY_SUFFIXES and os.path.isfile(path)  # noqa: PTH113


def catalogs(spec: Spec, request: Request) -> Iterator[Catalog]:
    """A catalog for each file in an input: usually one, but NPY arrays may follow each other.

    Each is given as soon as its last byte has arrived, and is open until the next is asked for.
    """
    inner = folders.main_file(spec.path) if spec.path else None
    with opened(replace(spec, path=inner or spec.path)) as source:
        if request.options.time_column and source.path and _kind(source) == "text":
            yield _log(source, request)
            return
        if has_writer(source):
            raise busy(source)
        for number in count(1):
            name = source.name if number == 1 else f"{source.name}#{number}"
            with ExitStack() as cleanup:
                with failures_named(name, source):
                    magic = source.file.read(8)
                    if not magic and number > 1:
                        return
                    if magic.startswith(npy.MAGIC):
                        entry = npy.next_entry(source, name, magic, cleanup)
                        catalog = Catalog(name, "NPY", source, {"": entry}, default="")
                    elif source.path is None:
                        piped = _spooled(name, source.file, cleanup, magic)
                        catalog = _listed(piped, None, request, cleanup)
                    elif number == 1:
                        catalog = _listed(source, source.path, request, cleanup)
                    else:
                        raise ValueError("what follows the array is not another one")
                _release_cells()
                yield _linked(catalog) if inner else catalog
            if catalog.format != "NPY":
                return


def _log(source: Source, request: Request) -> Catalog:
    """A text log as it is now. It may grow meanwhile, and its last line may be unfinished."""
    with failures_named(source.name):
        content = _content(source)
        if has_writer(source) or source.size != len(content):
            whole_lines = re.match(rb"(?s).*\n\0?", content)  # in UTF-16, a zero byte may follow
            if not whole_lines:
                raise busy(source)
            content = whole_lines[0]
        return _text(replace(source, watch=None), content, request)


def _release_cells() -> None:
    """Arrow would keep the memory of a table's cells, which is twice that of its matrix."""
    if arrow := sys.modules.get("pyarrow"):
        arrow.default_memory_pool().release_unused()


def _linked(catalog: Catalog) -> Catalog:
    entries = [replace(entry, linked=True) for entry in catalog.entries.values()]
    return replace(catalog, entries=keyed(entries))


def _spooled(name: str, stream: IO[bytes], cleanup: ExitStack, start: bytes = b"") -> Source:
    """Copy the rest of a stream to a nameless file, since the other readers must seek."""
    spool = cleanup.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
    spool.write(start)
    shutil.copyfileobj(stream, spool, npy.COPY_BYTES)
    spool.flush()
    return Source(name, spool)


def _head(source: Source) -> bytes:
    return os.pread(source.file.fileno(), HDF5_OFFSETS[-1] + len(HDF5_MAGIC), 0)


def _content(source: Source) -> bytes:
    """All its bytes. A buffered read would copy them once more."""
    with io.FileIO(source.file.fileno(), closefd=False) as file:
        file.seek(0)
        return file.readall()


def _kind(source: Source) -> str:
    head, suffix = _head(source), source.path.suffix.lower() if source.path else ""
    if not head:
        raise BadInputError(f"{source.name}: is empty; check the program that writes it")
    if source.path and source.path.name in folders.ZARR_FILES:
        return "Zarr"
    for kind, magics in MAGICS.items():
        if head.startswith(magics):
            return kind
    if any(head.startswith(HDF5_MAGIC, offset) for offset in HDF5_OFFSETS):
        return "HDF5"
    if head[124:128] in (b"\0\1IM", b"\1\0MI"):
        return "MATLAB v5"
    if re.match(
        rb"(?s).\0\0\0.{8}[\0\1]\0\0\0.\0\0\0[A-Za-z]|\0\0[\3\4].{9}\0\0\0[\0\1]\0\0\0.[A-Za-z]",
        head,
    ):
        return (
            "MATLAB v4"  # no signature: a type code, two sizes, a flag, and a name with its length
        )
    if head.startswith(npy.MAGIC):
        return "NPY"
    return "damaged" if suffix in NEVER_TEXT else "text"


def _listed(
    source: Source, path: Path | None, request: Request, cleanup: ExitStack, wrappings: int = 0
) -> Catalog:
    """`path` is the file that was named, even if `source` is a copy of what it holds."""

    def unwrapped(stream: IO[bytes]) -> Catalog:
        if wrappings == MOST_WRAPPINGS:
            raise BadInputError(f"{source.name}: is compressed several times over; unpack it")
        with stream:
            copy = _spooled(source.name, stream, cleanup)
        return _listed(copy, path, request, cleanup, wrappings + 1)

    source.file.seek(0)
    match kind := _kind(source):
        case "text":
            return _text(source, _content(source), request)
        case "compressed":
            return unwrapped(archives.decompressed(source, _head(source)))
        case "zip":
            archive = cleanup.enter_context(archives.open_zip(source))
            names = archive.namelist()
            if not names or any(name.endswith(".npy") for name in names):
                from mvstream.views.formats import npz

                return npz.catalog(source, archive, cleanup)
            if archives.WORKBOOK_MEMBERS.isdisjoint(names):
                return unwrapped(archives.only_member(source, archive))
            return _typed_table(source, "workbook", request)
        case "workbook" | "Parquet" | "Feather":
            return _typed_table(source, kind, request)
        case "HDF5":
            return _hdf5(source, request, cleanup)
        case "MATLAB v4" | "MATLAB v5":
            from mvstream.views.formats import matlab

            return matlab.catalog(source, kind)
        case "Matrix Market":
            return matrix_market.catalog(source, path)
        case "NetCDF 3" | "Zarr":
            from mvstream.views.formats import labelled

            if path and kind == "Zarr":
                return labelled.zarr_catalog(source, path.parent, request.options, cleanup)
            return labelled.netcdf_catalog(source, 3, request.options, cleanup)
        case "CDF-5":
            raise BadInputError(f"{source.name}: is CDF-5 NetCDF; convert it with `nccopy -k nc4`")
        case "NPY":
            raise BadInputError(f"{source.name}: is compressed NPY; unpack it, or pipe it in")
    raise ValueError("it does not begin as a file with its suffix does")


def _text(source: Source, content: bytes, request: Request) -> Catalog:
    from mvstream.views.tables.catalog import table_catalog
    from mvstream.views.tables.text import text_grid

    grid = text_grid(source.name, content, request.options.separator, request.head_only)
    return table_catalog(source, "text table", grid, request)


def _typed_table(source: Source, kind: str, request: Request) -> Catalog:
    from mvstream.views.tables.catalog import table_catalog, workbook_catalog

    if kind == "workbook":
        return workbook_catalog(source, request)
    from mvstream.views.tables.arrow import feather_grid, parquet_grid

    grid = (parquet_grid if kind == "Parquet" else feather_grid)(source.name, _content(source))
    return table_catalog(source, kind, grid, request)


def _hdf5(source: Source, request: Request, cleanup: ExitStack) -> Catalog:
    from mvstream.views.formats import anndata, hdf5, matlab, single_cell

    if source.path is None:
        _refuse_joined(source)
    file = hdf5.open_file(source, cleanup)
    if _head(source).startswith(b"MATLAB"):
        return matlab.catalog_v73(source, file)
    if anndata.is_annotated(file):
        return anndata.catalog(source, file)
    if single_cell.is_loom(file):
        return single_cell.loom_catalog(source, file)
    if single_cell.tenx_groups(file):
        return single_cell.tenx_catalog(source, file)
    if hdf5.is_netcdf(file):
        from mvstream.views.formats import labelled

        return labelled.netcdf_catalog(source, 4, request.options, cleanup)
    return hdf5.catalog(source, file, request)


def _refuse_joined(source: Source) -> None:
    """HDF5 would read the first of several files that were piped together, and drop the rest."""
    with mmap.mmap(source.file.fileno(), 0, access=mmap.ACCESS_READ) as content:
        if content.find(HDF5_MAGIC, content.find(HDF5_MAGIC) + 1) >= 0:
            raise joined(source)
