"""NPY arrays, from a file, a pipe or an archive. Nothing is ever unpickled."""

import math
import pickletools
import tempfile
from contextlib import ExitStack
from types import SimpleNamespace
from typing import IO, Any

import numpy as np
from numpy.lib import format as npy_format

from mvstream.errors import BadInputError
from mvstream.frozen import frozen
from mvstream.views import lazy
from mvstream.views.catalog import Entry, failing, loaded
from mvstream.views.matrices import check_declared_size
from mvstream.views.source import Source

MAGIC = b"\x93NUMPY"
COPY_BYTES = 2**20


@frozen()
class Header:
    shape: tuple[int, ...]
    fortran: bool
    dtype: np.dtype[Any]

    @property
    def nbytes(self) -> int:
        return math.prod(self.shape) * self.dtype.itemsize


def read_header(stream: IO[bytes], magic: bytes) -> Header:
    """Read on from the eight bytes of magic and version."""
    if magic[:6] != MAGIC or len(magic) < 8:
        raise ValueError("no NPY header")
    old = magic[6] == 1
    return Header(
        *(npy_format.read_array_header_1_0 if old else npy_format.read_array_header_2_0)(stream)
    )


def check_header(name: str, header: Header) -> None:
    if header.dtype.hasobject:
        raise BadInputError(
            f"{name}: is an array of Python objects, which is never unpickled; "
            "save numbers with .astype(float) and ids with .astype(str)"
        )
    check_declared_size(name, header.shape, header.dtype.itemsize)


def next_entry(source: Source, name: str, magic: bytes, cleanup: ExitStack) -> Entry:
    """The array at the source's position, leaving the position just past it."""
    header = read_header(source.file, magic)
    try:
        check_header(name, header)
    except BadInputError as error:
        if not header.dtype.hasobject:
            raise
        _skip_pickle(source.file)
        return failing("", error)
    if source.path is None:
        return loaded("", from_stream(source.file, header, name, cleanup))
    offset = source.file.tell()
    if offset + header.nbytes > source.size:
        raise _cut_short(name, source.size - offset, header)
    source.file.seek(offset + header.nbytes)
    return Entry("", header.shape, header.dtype, lambda: from_file(source, offset, header))


def _skip_pickle(stream: IO[bytes]) -> None:
    """Read to the end of a pickle, without running any of it."""
    # genops asks for the position if it can, which fails on a pipe.
    unseekable: Any = SimpleNamespace(read=stream.read, readline=stream.readline)
    for _ in pickletools.genops(unseekable):
        pass


def from_file(source: Source, offset: int, header: Header) -> Any:
    """The array stored at an offset: left on disk if it is large and can be read by rows."""
    by_rows = len(header.shape) == 2 or (len(header.shape) == 3 and not header.fortran)
    if by_rows and header.nbytes > lazy.PLAIN_LOAD_BYTES:
        shape = header.shape[::-1] if header.fortran else header.shape
        stored = lazy.RawArray(source, offset, shape, header.dtype)
        return lazy.DiskMatrix(source, stored, turned=header.fortran)
    if (
        len(header.shape) == 1
        and header.dtype.kind == "U"
        and header.nbytes > lazy.PLAIN_LOAD_BYTES
    ):
        texts = lazy.RawArray(source, offset, (*header.shape, 1), header.dtype)
        return lazy.compact_texts(lambda rows: texts[rows, :][:, 0], *header.shape)
    flat = np.empty(header.nbytes, np.uint8)
    lazy.read_at(source, flat, offset)
    return _shaped(flat, header)


def from_stream(stream: IO[bytes], header: Header, name: str, cleanup: ExitStack) -> Any:
    """The array that a stream goes on with. A large one goes to a temporary file."""
    large = header.nbytes > lazy.PACKED_LOAD_BYTES
    spool = cleanup.enter_context(tempfile.TemporaryFile()) if large else None  # noqa: SIM115
    flat = np.empty(COPY_BYTES if large else header.nbytes, np.uint8)
    done = 0
    while done < header.nbytes:
        piece = flat[0 if large else done :][: min(COPY_BYTES, header.nbytes - done)]
        count = stream.readinto(piece.data)  # type: ignore[attr-defined]
        if not count:
            raise _cut_short(name, done, header)
        if spool:
            spool.write(piece[:count].data)
        done += count
    if spool:
        spool.flush()
        return from_file(Source(name, spool), 0, header)
    return _shaped(flat, header)


def _shaped(flat: Any, header: Header) -> Any:
    return np.ndarray(header.shape, header.dtype, flat, order="F" if header.fortran else "C")


def _cut_short(name: str, found: int, header: Header) -> BadInputError:
    return BadInputError(
        f"{name}: is cut short, with {found:,} of its {header.nbytes:,} bytes of data; "
        "let its writer finish, or write it again"
    )
