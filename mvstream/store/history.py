"""The record of a stream: the text of history.jsonl, and an index that spares parsing it."""

import os
from collections.abc import Iterable
from dataclasses import field, replace
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray
from xxhash import xxh3_64_intdigest

from mvstream.frozen import frozen
from mvstream.store.lines import Lines
from mvstream.store.records import Absorbed, Step, as_json, decode, encode

Hashes: TypeAlias = NDArray[np.bytes_]
"""Content hashes, each of 32 hexadecimal digits."""

INDEX = np.dtype([("start", "<i8"), ("file_bytes", "<i8"), ("origin", "<u8")])
"""For each view: where its line starts, its table's size, and the key of its period or table."""


def as_hashes(digests: Iterable[Any] = ()) -> Hashes:
    """An array of hashes."""
    return np.array(list(digests), "S32")


def places(hashes: Hashes, digest: str) -> list[int]:
    """Where a hash occurs. Comparing eight digits first, as one integer, is many times faster."""
    wanted = as_hashes([digest])
    likely = np.flatnonzero(hashes.view(np.uint64)[::4] == wanted.view(np.uint64)[0])
    return likely[hashes[likely] == wanted].tolist()


def index_of(steps: Iterable[tuple[int, Step]]) -> NDArray[np.void]:
    """The index of the views among some steps, each given with the start of its line."""
    views = [(start, step) for start, step in steps if isinstance(step, Absorbed)]
    rows = [(at, v.file_bytes or 0, _key(v.period or v.file_hash or "")) for at, v in views]
    return np.array(rows, INDEX)


@frozen()
class History:
    """`History()` is that of a new stream."""

    stream: str = field(default_factory=lambda: os.urandom(4).hex())
    """Tells this stream's result files from another's."""
    lines: Lines = field(default_factory=Lines)
    hashes: Hashes = field(default_factory=as_hashes)
    """The content hash of each view, in order."""
    index: NDArray[np.void] = field(default_factory=lambda: index_of([]))
    rolled_back: Hashes = field(default_factory=as_hashes)
    """The hashes of views that were undone."""
    replaced: Hashes = field(default_factory=as_hashes)
    """The hashes of readings whose place a fuller or corrected one took."""
    version1_views: int = 0
    """How many views format 1 held. If any, some hashes here are of that format's kind."""
    commit: str = ""
    """The name of the commit that last saved it: a count, a dash and a random part."""
    parent: str = ""
    """The name of the commit before that one."""

    def steps(self, start: int = 0) -> list[Step]:
        """The lines from byte `start` on, oldest first."""
        return [decode(line) for line in self.lines.text(start).splitlines()]

    def last_views(self, count: int) -> list[Step]:
        """The lines from that of the `count`th newest view on. There must be a view."""
        return self.steps(int(self.index["start"][-count:][0]))

    def last(self) -> Step:
        """The newest line. There must be one."""
        return decode(self.lines.line_at(self.lines.last_start()))

    def views_from(self, *origins: str) -> list[Absorbed]:
        """The views of those periods, or of the tables with those file hashes, oldest first."""
        keys = np.array([_key(origin) for origin in origins], np.uint64)
        return self._views(self.index[np.isin(self.index["origin"], keys)])

    def longer_tables(self, size: int, recent: int) -> list[Absorbed]:
        """Those of the `recent` newest views that came from a table of more than `size` bytes."""
        index = self.index[-recent:]
        return self._views(index[index["file_bytes"] > size])

    def table_sizes(self) -> list[int]:
        """The distinct sizes in bytes of the tables that were taken in, rising."""
        sizes = np.sort(self.index["file_bytes"])
        return sizes[np.diff(sizes, prepend=0) > 0].tolist()

    def extended(self, step: Step) -> "History":
        """With one more line."""
        longer = replace(self, lines=self.lines.extended(encode(as_json(step))))
        if not isinstance(step, Absorbed):
            return longer
        return replace(
            longer,
            hashes=np.append(self.hashes, as_hashes([step.hash])),
            index=np.append(self.index, index_of([(self.lines.size, step)])),
            rolled_back=np.delete(self.rolled_back, places(self.rolled_back, step.hash)),
        )

    def amended(self, step: Step) -> "History":
        """With the last line rewritten, for the same view."""
        lines = self.lines.cut(self.lines.last_start())
        return replace(self, lines=lines.extended(encode(as_json(step))))

    def marked(self, undone: Iterable[Any]) -> "History":
        """With more hashes marked as rolled back, except those of views that it still holds."""
        marks = sorted({*self.rolled_back.tolist(), *as_hashes(undone).tolist()})
        kept = (mark for mark in marks if not places(self.hashes, mark.decode()))
        return replace(self, rolled_back=as_hashes(kept))

    def _views(self, index: NDArray[np.void]) -> list[Absorbed]:
        steps = (decode(self.lines.line_at(start)) for start in index["start"].tolist())
        return [step for step in steps if isinstance(step, Absorbed)]


def _key(origin: str) -> int:
    return xxh3_64_intdigest(origin.encode()) if origin else 0
