"""An HDF5 file with a checksum of all its bytes in the user block.

HDF5 only lays the file out, in memory. The arrays then go from where they are to the disk, hashed
on the way: nothing is copied or read back, and a full disk is a plain OSError.
"""

import io
import os
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any, BinaryIO, TypeAlias

import h5py
import numpy as np
from numpy.typing import NDArray
from xxhash import xxh3_128

Arrays: TypeAlias = dict[str, NDArray[Any]]

TITLE = b"mvstream checkpoint "
USER_BLOCK = 512
CHUNK = 1 << 20
_FLUSH_BYTES = 8 * CHUNK
_DIGITS = 32
_HEADER = re.compile(rb"(%s(\d{1,6})\nxxh3-128 )([0-9a-f]{%d})" % (TITLE, _DIGITS))


def write(
    file: BinaryIO, version: int, arrays: Arrays, describe: Callable[[h5py.File], None]
) -> None:
    """Write `arrays` as datasets, with the groups and attributes that `describe` makes."""
    title = TITLE + b"%d\nxxh3-128 " % version
    digest = xxh3_128(title)
    file.write(title + b"0" * _DIGITS)
    padding = b"\n".ljust(USER_BLOCK - len(title) - _DIGITS, b"\0")
    for piece in (memoryview(padding), *_body(arrays, describe)):
        for start in range(0, len(piece), CHUNK):
            digest.update(piece[start : start + CHUNK])
            file.write(piece[start : start + CHUNK])
            if start and not start % _FLUSH_BYTES:
                _start_flushing(file)
    file.seek(len(title))
    file.write(digest.hexdigest().encode())


def fault(file: io.BufferedReader, version: int) -> str | None:
    """Why the file cannot be trusted as one of format `version` or older; None if it can."""
    header = _HEADER.match(file.read(USER_BLOCK))
    if not header:
        return "damaged, or not an mvstream checkpoint"
    if int(header[2]) > version:
        return f"format {int(header[2])} is newer than this release reads, so upgrade mvstream"
    digest, buffer = xxh3_128(header[1]), memoryview(bytearray(CHUNK))
    file.seek(header.end())
    while size := file.readinto(buffer):
        digest.update(buffer[:size])
    return None if digest.hexdigest().encode() == header[3] else "damaged: the checksum differs"


def _start_flushing(file: BinaryIO) -> None:
    """Have the disk take the last bytes while the next are copied, so the final sync is short."""
    with suppress(AttributeError, OSError):  # only a hint, and not on every system
        start = file.tell() - _FLUSH_BYTES
        os.posix_fadvise(file.fileno(), start, _FLUSH_BYTES, os.POSIX_FADV_DONTNEED)


class _Skeleton(io.RawIOBase):
    """A file that holds only what HDF5 writes. The room that it leaves for arrays costs nothing."""

    def __init__(self) -> None:
        self.size = self._position = 0
        self._writes: list[tuple[int, bytes]] = []

    def span(self, start: int, stop: int) -> bytearray:
        """Those bytes of the file, with zeros where nothing was written."""
        result = bytearray(stop - start)
        for offset, data in self._writes:
            first, last = max(start, offset), min(stop, offset + len(data))
            if first < last:
                result[first - start : last - start] = data[first - offset : last - offset]
        return result

    def seek(self, offset: int, whence: int = os.SEEK_SET, /) -> int:
        self._position = offset + (0, self._position, self.size)[whence]
        return self._position

    def write(self, buffer: Any, /) -> int:
        data = bytes(buffer)
        self._writes.append((self._position, data))
        self.size = max(self.size, self.seek(len(data), os.SEEK_CUR))
        return len(data)

    def readinto(self, buffer: Any, /) -> int:
        start = self._position
        memoryview(buffer)[:] = self.span(start, self.seek(len(buffer), os.SEEK_CUR))
        return len(buffer)

    def truncate(self, size: int | None = None, /) -> int:
        self.size = size or 0
        return self.size


def _body(arrays: Arrays, describe: Callable[[h5py.File], None]) -> Iterator[memoryview]:
    """The file after its user block: HDF5's own bytes, with each array in its place."""
    skeleton = _Skeleton()
    with h5py.File(skeleton, "w", userblock_size=USER_BLOCK, libver=("v108", "v108")) as root:
        describe(root)
        offsets = {name: _reserve(root, name, array) for name, array in arrays.items()}
    position = USER_BLOCK
    for offset, name in sorted((offsets[name], name) for name in arrays if arrays[name].size):
        yield memoryview(skeleton.span(position, offset))
        yield np.ascontiguousarray(arrays[name]).reshape(-1).view(np.uint8).data
        position = offset + arrays[name].nbytes
    yield memoryview(skeleton.span(position, skeleton.size))


def _reserve(root: h5py.File, name: str, array: NDArray[Any]) -> int:
    """Make room for a dataset without writing it, and return its offset in the file."""
    properties = h5py.h5p.create(h5py.h5p.DATASET_CREATE)
    properties.set_alloc_time(h5py.h5d.ALLOC_TIME_EARLY)
    properties.set_fill_time(h5py.h5d.FILL_TIME_NEVER)
    return root.create_dataset(name, array.shape, array.dtype, dcpl=properties).id.get_offset()
