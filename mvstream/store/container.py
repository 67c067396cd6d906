"""Write an HDF5 file whose arrays may be larger than memory.

HDF5 only lays the file out, in memory. The arrays then go from where they are to the disk, so a
full disk is a plain OSError, from which the HDF5 library would not recover.
"""

import io
import os
from collections.abc import Callable, Iterator
from functools import cache
from typing import Any, BinaryIO, TypeAlias

import h5py
import numpy as np

from mvstream.numerics.disk import start_flushing
from mvstream.numerics.tall import Tall

Arrays: TypeAlias = dict[str, Tall]

USER_BLOCK = 512
COPIED_BYTES = 1 << 22
"""An array is written in pieces of about this size, each of which the disk takes at once."""


def write(
    file: BinaryIO,
    header: bytes,
    arrays: Arrays,
    describe: Callable[[h5py.File], None],
    present: str | None = None,
) -> dict[str, int]:
    """Write `arrays` as datasets, with the groups and attributes that `describe` makes.

    A `header` goes in a user block. The array named `present` is in the file already, at
    `first_offset`. The result is the offset of each array.
    """
    skeleton, position = _Skeleton(), USER_BLOCK if header else 0
    with _laid_out(skeleton, position) as root:
        first = _reserve(root, None, arrays[present]) if present else None
        describe(root)
        if present:
            h5py.h5o.link(first, root.id, present.encode())
        datasets: dict[str, Any] = {
            name: first if name == present else _reserve(root, name, array)
            for name, array in arrays.items()
        }
        offsets = {name: datasets[name].get_offset() for name in arrays if arrays[name].size}
    assert not present or offsets[present] == first_offset(), "HDF5 moved the first array"
    file.write(header.ljust(position, b"\0"))
    for name in sorted(offsets, key=offsets.__getitem__):
        file.write(skeleton.span(position, offsets[name]))
        position = offsets[name]
        if name == present:
            position = file.seek(position + arrays[name].nbytes)
            continue
        for piece in pieces(arrays[name]):
            file.write(piece)
            if 2 * len(piece) > COPIED_BYTES:
                start_flushing(file.fileno(), position, len(piece))
            position += len(piece)
    file.write(skeleton.span(position, skeleton.size))
    return offsets


def pieces(array: Tall) -> Iterator[memoryview]:
    """The bytes of an array that is not empty, in C order."""
    step = max(COPIED_BYTES * len(array) // array.nbytes, 1)
    for start in range(0, len(array), step):
        yield np.ascontiguousarray(array[start : start + step]).reshape(-1).view(np.uint8).data


@cache
def first_offset() -> int:
    """Where HDF5 puts the first array of a file with a header."""
    with _laid_out(_Skeleton(), USER_BLOCK) as root:
        return _reserve(root, None, np.empty(1)).get_offset()


class _Skeleton(io.RawIOBase):
    """A file that holds only what HDF5 writes. The room that it leaves for arrays costs nothing."""

    def __init__(self) -> None:
        self.size = self._position = 0
        self._writes: list[tuple[int, bytes]] = []

    def span(self, start: int, stop: int) -> bytearray:
        """Those bytes of the file, with zeros where nothing was written."""
        result = bytearray(stop - start)
        for offset, data in self._writes:
            if offset < stop and start < offset + len(data):
                first, last = max(start, offset), min(stop, offset + len(data))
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


def _laid_out(skeleton: _Skeleton, user_block: int) -> h5py.File:
    return h5py.File(skeleton, "w", userblock_size=user_block, libver=("v108", "v108"))


def _reserve(root: h5py.File, name: str | None, array: Tall) -> h5py.h5d.DatasetID:
    """A dataset that has room for the array, without writing it. Its group must exist."""
    kind, space = h5py.h5t.py_create(array.dtype, logical=True), h5py.h5s.create_simple(array.shape)
    return h5py.h5d.create(root.id, name and name.encode(), kind, space, _unfilled())


@cache
def _unfilled() -> h5py.h5p.PropDCID:
    properties = h5py.h5p.create(h5py.h5p.DATASET_CREATE)
    properties.set_alloc_time(h5py.h5d.ALLOC_TIME_EARLY)
    properties.set_fill_time(h5py.h5d.FILL_TIME_NEVER)
    properties.set_obj_track_times(False)
    return properties
