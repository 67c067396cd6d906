"""NPZ archives, those of `scipy.sparse.save_npz` included."""

import os
import struct
import zipfile
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from typing import Any

from mvstream.views import lazy
from mvstream.views.catalog import Catalog, Entry, keyed
from mvstream.views.formats import npy
from mvstream.views.source import Source, joined

END_MARK, END_BYTES = b"PK\x05\x06", 22
SPARSE_PARTS = {"format", "shape", "data"}


def catalog(source: Source, archive: zipfile.ZipFile, cleanup: ExitStack) -> Catalog:
    _refuse_joined(source, archive)
    members = [member for member in archive.infolist() if member.filename.endswith(".npy")]
    entries = keyed([_entry(source, archive, member, cleanup) for member in members])
    if entries.keys() >= SPARSE_PARTS and entries["format"].dtype.kind in "SU":
        shape = tuple(map(int, entries["shape"].load()))
        load = partial(_sparse, entries, shape)
        parts = {key: replace(entry, by_name_only=True) for key, entry in entries.items()}
        matrix = Entry("", shape, entries["data"].dtype, load, sparse=True)
        return Catalog(source.name, "sparse NPZ", source, {"": matrix, **parts}, default="")
    return Catalog(source.name, "NPZ", source, entries)


def _refuse_joined(source: Source, archive: zipfile.ZipFile) -> None:
    """zipfile would read the last of several joined archives, and pass over the rest."""
    end = os.pread(source.file.fileno(), 4, source.size - END_BYTES - len(archive.comment))
    if end != END_MARK or min((m.header_offset for m in archive.infolist()), default=0):
        raise joined(source)


def _entry(
    source: Source, archive: zipfile.ZipFile, member: zipfile.ZipInfo, cleanup: ExitStack
) -> Entry:
    key = member.filename.removesuffix(".npy")
    with archive.open(member) as stream:
        header = npy.read_header(stream, stream.read(8))
        start = stream.tell()

    def load() -> Any:
        name = f"{source.name}:{key}"
        npy.check_header(name, header)
        if start + header.nbytes != member.file_size:
            raise ValueError("its size is not what its header declares")
        with archive.open(member) as stream:
            stream.read(start)
            if member.compress_type != zipfile.ZIP_STORED or header.nbytes <= lazy.PLAIN_LOAD_BYTES:
                return npy.from_stream(stream, header, name, cleanup)
            while stream.read(npy.COPY_BYTES):  # verifies the checksum
                pass
        return npy.from_file(source, _data_offset(source, member) + start, header)

    return Entry(key, header.shape, header.dtype, load)


def _data_offset(source: Source, member: zipfile.ZipInfo) -> int:
    """A local header is 30 bytes, ending in the lengths of the two fields that follow it."""
    lengths = struct.unpack("<HH", os.pread(source.file.fileno(), 4, member.header_offset + 26))
    return member.header_offset + 30 + sum(lengths)


def _sparse(entries: dict[str, Entry], shape: tuple[int, ...]) -> Any:
    from scipy import sparse

    def part(key: str) -> Any:
        return entries[key].load()[:]

    layout = entries["format"].load().astype(str).item()
    if layout == "coo":
        where = part("coords") if "coords" in entries else (part("row"), part("col"))
        return sparse.coo_array((part("data"), tuple(where)), shape=shape)
    if layout == "dia":
        return sparse.dia_array((part("data"), part("offsets")), shape=shape)
    build = {"csr": sparse.csr_array, "csc": sparse.csc_array, "bsr": sparse.bsr_array}[layout]
    return build((part("data"), part("indices"), part("indptr")), shape=shape)
