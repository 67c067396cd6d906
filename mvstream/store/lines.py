"""A long text that grows at its end, kept compressed so that saving it again costs little.

It is cut into chunks as HDF5 cuts a compressed dataset. Full chunks pass from one checkpoint to the
next without being unpacked, and any HDF5 reader still sees one plain array of bytes.
"""

import zlib
from collections.abc import Iterator

import h5py
import numpy as np

from mvstream.frozen import frozen

CHUNK_BYTES = 1 << 18
"""About 400 lines. The last chunk is compressed at every save, in a millisecond or two."""
_FASTEST = 1


@frozen()
class Lines:
    """`Lines()` is the empty text."""

    packed: tuple[bytes, ...] = ()
    """The full chunks, each compressed with zlib."""
    rest: bytes = b""

    @property
    def size(self) -> int:
        return len(self.packed) * CHUNK_BYTES + len(self.rest)

    def extended(self, text: bytes) -> "Lines":
        """With `text` at the end."""
        text = self.rest + text
        full = len(text) - len(text) % CHUNK_BYTES
        starts = range(0, full, CHUNK_BYTES)
        more = tuple(zlib.compress(text[start : start + CHUNK_BYTES]) for start in starts)
        return Lines(self.packed + more, text[full:])

    def cut(self, size: int) -> "Lines":
        """The first `size` bytes."""
        index, inside = divmod(size, CHUNK_BYTES)
        return Lines(self.packed[:index], self._chunk(index)[:inside])

    def blocks(self, start: int = 0) -> Iterator[bytes]:
        """The text from byte `start` on, a chunk at a time."""
        first, inside = divmod(start, CHUNK_BYTES)
        for index in range(first, len(self.packed) + 1):
            yield self._chunk(index)[inside if index == first else 0 :]

    def text(self, start: int = 0) -> bytes:
        """The text from byte `start` on."""
        return b"".join(self.blocks(start))

    def line_at(self, start: int) -> bytes:
        """The line that begins at byte `start`."""
        line = b""
        for block in self.blocks(start):
            if (end := block.find(b"\n")) >= 0:
                return line + block[:end]
            line += block
        return line

    def last_start(self) -> int:
        """Where the last line begins."""
        for index in range(len(self.packed), -1, -1):
            before_last_byte = max(self.size - 1 - index * CHUNK_BYTES, 0)
            if (end := self._chunk(index).rfind(b"\n", 0, before_last_byte)) >= 0:
                return index * CHUNK_BYTES + end + 1
        return 0

    def shared_size(self, other: "Lines") -> int:
        """How many bytes at the start are the same in both."""
        for index in range(min(len(self.packed), len(other.packed)) + 1):
            packed = self.packed[index : index + 1]
            if not packed or packed != other.packed[index : index + 1]:
                first, second = (np.frombuffer(t._chunk(index), np.uint8) for t in (self, other))
                size = min(len(first), len(second))
                if (differs := first[:size] != second[:size]).any():
                    return index * CHUNK_BYTES + int(differs.argmax())
        return min(self.size, other.size)

    def _chunk(self, index: int) -> bytes:
        return zlib.decompress(self.packed[index]) if index < len(self.packed) else self.rest


def write_lines(group: h5py.Group, name: str, lines: Lines) -> None:
    """Store the text as a compressed dataset of bytes."""
    dataset = group.create_dataset(
        name, (lines.size,), np.uint8, maxshape=(None,), chunks=(CHUNK_BYTES,), compression="gzip"
    )
    last = [zlib.compress(lines.rest.ljust(CHUNK_BYTES, b"\0"), _FASTEST)] if lines.rest else []
    for index, chunk in enumerate([*lines.packed, *last]):
        dataset.id.write_direct_chunk((index * CHUNK_BYTES,), chunk)


def read_lines(dataset: h5py.Dataset) -> Lines:
    """The text that `write_lines` stored."""
    full = len(dataset) - len(dataset) % CHUNK_BYTES
    starts = range(0, full, CHUNK_BYTES)
    packed = tuple(dataset.id.read_direct_chunk((start,))[1] for start in starts)
    return Lines(packed, dataset[full:].tobytes())
