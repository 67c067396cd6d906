"""Tell an input's format by its signature, and hand it to that format's reader."""

import mmap
import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack
from itertools import count

from mvstream.errors import BadInputError
from mvstream.views.catalog import Catalog
from mvstream.views.formats import npy
from mvstream.views.options import ReadOptions
from mvstream.views.source import Source, busy, failures_named, has_writer, joined, opened
from mvstream.views.spec import Spec

HDF5_MAGIC = b"\x89HDF\r\n\x1a\n"
BINARY_SUFFIXES = {".npy", ".npz", ".h5", ".hdf5", ".hdf", ".h5ad", ".h5mu", ".mat"}


def is_quick_to_list(spec: Spec) -> bool:
    """Whether an input can be listed ahead of its turn: pipes are used up, tables are parsed."""
    path = spec.path
    return path is not None and path.suffix.lower() in BINARY_SUFFIXES and os.path.isfile(path)  # noqa: PTH113


def catalogs(spec: Spec, options: ReadOptions) -> Iterator[Catalog]:
    """A catalog for each file in an input: usually one, but NPY arrays may follow each other.

    Each is given as soon as its last byte has arrived, and is open until the next is asked for.
    """
    with opened(spec) as source:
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
                        catalog = _listed(_spooled(source, name, magic, cleanup), options, cleanup)
                    elif number == 1:
                        catalog = _listed(source, options, cleanup)
                    else:
                        raise ValueError("what follows the array is not another one")
                yield catalog
            if catalog.format != "NPY":
                return


def _spooled(source: Source, name: str, start: bytes, cleanup: ExitStack) -> Source:
    """Copy the rest of a pipe to a nameless file, since the other readers must seek."""
    spool = cleanup.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
    spool.write(start)
    shutil.copyfileobj(source.file, spool, npy.COPY_BYTES)
    spool.flush()
    return Source(name, spool)


def _listed(source: Source, options: ReadOptions, cleanup: ExitStack) -> Catalog:
    head = os.pread(source.file.fileno(), 4096 + len(HDF5_MAGIC), 0)
    if not head:
        raise BadInputError(f"{source.name}: is empty; check the program that writes it")
    if head.startswith((b"PK\x03\x04", b"PK\x05\x06")):
        from mvstream.views.formats import npz

        return npz.catalog(source, cleanup)
    if any(head.startswith(HDF5_MAGIC, offset) for offset in (0, 512, 1024, 2048, 4096)):
        from mvstream.views.formats import anndata, hdf5, matlab

        if source.path is None:
            _refuse_joined(source)
        file = hdf5.open_file(source, cleanup)
        if head.startswith(b"MATLAB"):
            return matlab.catalog_v73(source, file)
        return (anndata if anndata.is_annotated(file) else hdf5).catalog(source, file)
    if head.startswith(b"MATLAB") and head[126:128] in (b"IM", b"MI"):
        from mvstream.views.formats import matlab

        return matlab.catalog_v5(source)
    if source.path and source.path.suffix.lower() in BINARY_SUFFIXES:
        raise ValueError(f"it does not begin as a {source.path.suffix} file does")
    from mvstream.views.tables.catalog import catalog

    return catalog(source, head, options, cleanup)


def _refuse_joined(source: Source) -> None:
    """HDF5 would read the first of several files that were piped together, and drop the rest."""
    with mmap.mmap(source.file.fileno(), 0, access=mmap.ACCESS_READ) as content:
        if content.find(HDF5_MAGIC, content.find(HDF5_MAGIC) + 1) >= 0:
            raise joined(source)
