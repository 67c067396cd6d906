"""An array that lies in a file, and is read and written by rows.

It uses positioned reads and writes. A memory map would count in the resident set, and would kill
the process if the file were cut or the disk were full.
"""

import math
import os
import weakref
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from mvstream.errors import BusyError
from mvstream.frozen import frozen
from mvstream.numerics.blocks import map_blocks, parallel

Stamp: TypeAlias = tuple[int, int]
"""A file's size and modification time."""

CALL_BYTES = 16_384
"""Copying this much takes as long as one more read, so smaller gaps between rows are read too."""
GATHERED_ROWS = 512
"""Chosen rows are fetched so many at a time, which bounds the gaps that are held to 8 MiB."""
MOST_BYTES = 1 << 30
"""Some systems refuse a longer read or write."""


def stamp_of(status: os.stat_result) -> Stamp:
    """What changes when a file is written to."""
    return status.st_size, status.st_mtime_ns


@frozen(eq=False)
class OpenFile:
    """A descriptor, closed with its last user. Renaming or deleting the file does no harm."""

    descriptor: int
    name: str
    """What messages call it."""
    path: Path | None = None
    """Where another process can open it."""
    stamp: Stamp | None = None
    """That of a file which must not change. A file without one may be written."""
    lasting: bool = False
    """Whether it will be synced, so that the disk should take each write at once."""

    def __post_init__(self) -> None:
        weakref.finalize(self, os.close, self.descriptor)

    def __reduce__(self) -> Any:
        raise TypeError(f"{self.name}: an open file cannot be copied or pickled")

    def check(self) -> None:
        """Raise BusyError if a file that must not change has changed."""
        if self.stamp and stamp_of(os.fstat(self.descriptor)) != self.stamp:
            raise self.changed()

    def changed(self) -> BusyError:
        return BusyError(f"{self.name}: changed while it was read; try again once it is complete")


def read_into(descriptor: int, array: NDArray[Any], offset: int) -> None:
    """Fill a contiguous array from a file. Safe from several threads."""
    rest = array.reshape(-1).view(np.uint8).data
    while len(rest):
        count = os.preadv(descriptor, [rest[:MOST_BYTES]], offset)
        if not count:
            raise EOFError("it ends early")
        rest, offset = rest[count:], offset + count


def start_flushing(descriptor: int, offset: int, size: int) -> None:
    """Have the disk take these bytes while the next are computed, so the final sync is short."""
    with suppress(AttributeError, OSError):  # only a hint, and not on every system
        os.posix_fadvise(descriptor, offset, size, os.POSIX_FADV_DONTNEED)


@frozen(eq=False)
class DiskArray:
    """A C-ordered array at an offset. `array[start:stop]` and `array[places]` are numpy arrays."""

    file: OpenFile
    offset: int
    shape: tuple[int, ...]
    dtype: np.dtype[Any]
    padding: int = 0
    """So many of the last rows are zeros that the file does not hold."""

    def __len__(self) -> int:
        return self.shape[0]

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def nbytes(self) -> int:
        return self.size * self.dtype.itemsize

    @property
    def row_bytes(self) -> int:
        return math.prod(self.shape[1:]) * self.dtype.itemsize

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> NDArray[Any]:
        return np.asarray(self[:], dtype)

    def __getitem__(self, rows: slice | NDArray[np.integer[Any]], /) -> NDArray[Any]:
        try:
            return self._span(rows) if isinstance(rows, slice) else self._gathered(rows)
        except EOFError:
            raise self.file.changed() from None
        finally:
            self.file.check()

    def __setitem__(self, rows: slice, values: NDArray[Any], /) -> None:
        start, stop, _ = rows.indices(len(self))
        assert values.shape == (stop - start, *self.shape[1:]), "the rows must be given in full"
        rest = np.ascontiguousarray(values, self.dtype).reshape(-1).view(np.uint8).data
        first = offset = self.offset + start * self.row_bytes
        while len(rest):
            count = os.pwrite(self.file.descriptor, rest[:MOST_BYTES], offset)
            rest, offset = rest[count:], offset + count
        if self.file.lasting and offset > first:
            start_flushing(self.file.descriptor, first, offset - first)

    def loaded(self) -> NDArray[Any]:
        """All of it, read in blocks on the current threads."""
        out = np.empty(self.shape, self.dtype)
        map_blocks(lambda rows: out.__setitem__(rows, self[rows]), len(self), self.row_bytes // 4)
        return out

    def _span(self, rows: slice) -> NDArray[Any]:
        start, stop, step = rows.indices(len(self))
        assert step == 1, "rows are read in runs"
        out = np.empty((max(stop - start, 0), *self.shape[1:]), self.dtype)
        held = max(len(self) - self.padding - start, 0)
        read_into(self.file.descriptor, out[:held], self.offset + start * self.row_bytes)
        out[held:] = 0
        return out

    def _gathered(self, rows: NDArray[np.integer[Any]]) -> NDArray[Any]:
        order = np.argsort(rows, kind="stable")
        rising = rows[order].astype(np.int64)
        if rows.dtype.kind == "b" or (len(rows) and not 0 <= rising[0] <= rising[-1] < len(self)):
            raise IndexError(f"rows must be places from 0 to {len(self) - 1}")
        out = np.zeros((len(rows), *self.shape[1:]), self.dtype)
        held = int(np.searchsorted(rising, len(self) - self.padding))

        def fetch(start: int) -> None:
            part = slice(start, min(start + GATHERED_ROWS, held))
            out[order[part]] = self._rising(rising[part])

        starts = range(0, held, GATHERED_ROWS)
        close = held and (rising[held - 1] - rising[0]) * self.row_bytes <= CALL_BYTES * held
        # Threads that make many short reads would spend their time waiting for each other.
        list((parallel if close else map)(fetch, starts))
        return out

    def _rising(self, rows: NDArray[np.int64]) -> NDArray[Any]:
        """One read for them all if they lie close, else one for each unbroken run."""
        starts, width = np.flatnonzero(np.diff(rows, prepend=-2) != 1), self.row_bytes
        if (rows[-1] + 1 - rows[0] - len(rows)) * width <= CALL_BYTES * len(starts):
            return self._span(slice(rows[0], rows[-1] + 1))[rows - rows[0]]
        sizes = (np.diff(starts, append=len(rows)) * width).tolist()
        offsets = (self.offset + rows[starts] * width).tolist()
        data = b"".join(map(os.pread, [self.file.descriptor] * len(sizes), sizes, offsets))
        if len(data) < len(rows) * width:
            raise EOFError
        return np.frombuffer(data, self.dtype).reshape(len(rows), *self.shape[1:])
