"""Matrices that stay on disk and are read in row blocks."""

import math
import os
from collections.abc import Callable
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mvstream.frozen import frozen
from mvstream.limits import MAX_ID_BYTES
from mvstream.numerics.blocks import row_blocks
from mvstream.numerics.disk import DiskArray, OpenFile, read_into, stamp_of
from mvstream.views.source import Source, failures_named

PLAIN_LOAD_BYTES = 64 * 2**20
"""An uncompressed array up to this size is loaded once; a larger one is read on each pass."""
PACKED_LOAD_BYTES = 512 * 2**20
"""The same for an array that is compressed or piped, and so costs more to read again."""


@frozen()
class RawArray:
    """A C-ordered array at an offset in a file.

    It is read with positioned reads: a memory map would grow the resident set, and would kill the
    process if the file were cut meanwhile.
    """

    source: Source
    offset: int
    shape: tuple[int, ...]
    dtype: np.dtype[Any]

    def __getitem__(self, index: tuple[Any, ...]) -> NDArray[Any]:
        """Read `[rows, columns]` of a matrix, or `[layer, rows, columns]` of a stack."""
        *layer, rows, columns = index
        height, width = self.shape[-2:]
        rows, columns = range(height)[rows], range(width)[columns]
        block = np.empty((len(rows), len(columns)), self.dtype)
        first = (sum(layer) * height + rows.start) * width + columns.start
        runs = [block.reshape(-1)] if len(columns) == width else block
        for number, run in enumerate(runs):
            read_at(self.source, run, self.offset + (first + number * width) * self.dtype.itemsize)
        return block


def read_at(source: Source, flat: NDArray[Any], offset: int) -> None:
    """Fill a flat array from the file. Safe from several threads."""
    read_into(source.file.fileno(), flat, offset)


@frozen()
class DiskMatrix:
    """A stored matrix or stack (a RawArray, an h5py dataset or the like), perhaps turned."""

    source: Source
    stored: Any
    layer: tuple[int, ...] = ()
    turned: bool = False
    packed: bool = False
    """Whether it is compressed."""

    @property
    def shape(self) -> tuple[int, ...]:
        shape = self.stored.shape[len(self.layer) :]
        return shape[::-1] if self.turned else shape

    @property
    def dtype(self) -> np.dtype[Any]:
        return self.stored.dtype

    @cached_property
    def plain(self) -> DiskArray | None:
        """The matrix as rows that follow one another in the file, if it is stored so."""
        if self.turned or not isinstance(self.stored, RawArray) or len(self.shape) != 2:
            return None
        source, descriptor = self.source, self.source.file.fileno()
        stamp = stamp_of(source.watch.before if source.watch else os.fstat(descriptor))
        path = source.path and source.path.resolve()
        file = OpenFile(os.dup(descriptor), source.name, path, stamp)
        skipped = sum(self.layer) * math.prod(self.shape) * self.dtype.itemsize
        return DiskArray(file, self.stored.offset + skipped, self.shape, self.dtype)

    def transpose(self) -> "DiskMatrix":
        return replace(self, turned=not self.turned)

    def __getitem__(self, rows: slice | int, /) -> Any:
        """A block of rows; of a stack, one layer, which is loaded if it is small."""
        if isinstance(rows, int):
            layer = replace(self, layer=(rows,))
            return layer[:] if is_small(layer, self.packed) else layer
        with failures_named(self.source.name, self.source):
            if self.turned:
                return self.stored[(*self.layer, slice(None), rows)].T
            return self.stored[(*self.layer, rows, slice(None))]


def compact_texts(read: Callable[[slice], NDArray[Any]], count: int) -> NDArray[np.bytes_]:
    """A long vector of texts as UTF-8, which takes a quarter of the memory of numpy's or Python's.

    A text that is too long for an id is cut, and stays too long.
    """

    def encoded(rows: slice) -> NDArray[np.bytes_]:
        texts = read(rows)
        try:
            texts = texts.astype(f"S{MAX_ID_BYTES + 1}")
        except UnicodeEncodeError:
            texts = np.strings.encode(texts, "utf-8").astype(f"S{MAX_ID_BYTES + 1}")
        return texts.astype(f"S{max(np.strings.str_len(texts).max(), 1)}")

    return np.concatenate([encoded(rows) for rows in row_blocks(count, MAX_ID_BYTES // 4)])


def is_small(array: Any, packed: bool) -> bool:
    """Whether an array is better loaded once than read on each pass."""
    limit = PACKED_LOAD_BYTES if packed else PLAIN_LOAD_BYTES
    return math.prod(array.shape) * array.dtype.itemsize <= limit


def loaded_if_small(source: Source, stored: Any, packed: bool) -> Any:
    """An array's values. A large matrix is left on disk, and a stack is read layer by layer."""
    matrix = DiskMatrix(source, stored, packed=packed)
    if len(stored.shape) not in (2, 3):
        return stored[...]
    return matrix[:] if len(stored.shape) == 2 and is_small(stored, packed) else matrix
