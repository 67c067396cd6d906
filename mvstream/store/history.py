"""The record of a stream, kept as the bytes of history.jsonl so that a step never parses it."""

import json
import os
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import Any, TypeAlias

Record: TypeAlias = dict[str, Any]
"""One line of the history. docs/commands.md lists the keys."""


def encode(record: Record) -> bytes:
    """A line of strict JSON."""
    return json.dumps(record, allow_nan=False).encode() + b"\n"


@dataclass(frozen=True)
class History:
    """`History()` is that of a new stream."""

    stream: str = field(default_factory=lambda: os.urandom(4).hex())
    """Tells this stream's result files from another's."""
    lines: bytes = b""
    hashes: tuple[str, ...] = ()
    """The content hash of each view, in order."""
    rolled_back: frozenset[str] = frozenset()
    """Those of views that were undone."""
    commit: str = ""
    """The name of the commit that last saved it: a count, a dash and a random part."""
    parent: str = ""
    """The name of the commit before that one."""

    def records(self) -> list[Record]:
        """Every line, oldest first."""
        return [json.loads(line) for line in self.lines.splitlines()]

    def last(self, **values: str) -> Record | None:
        """The newest line, or the newest that holds these keys and values side by side."""
        found = self.lines.rfind(encode(values)[1:-2] or b"}")
        if found < 0:
            return None
        start, end = self.lines.rfind(b"\n", 0, found) + 1, self.lines.index(b"\n", found)
        return json.loads(self.lines[start:end])

    def extended(self, records: Iterable[Record]) -> "History":
        """With more lines."""
        records = list(records)
        hashes = tuple(record["hash"] for record in records if record["hash"])
        return replace(
            self,
            lines=self.lines + b"".join(map(encode, records)),
            hashes=self.hashes + hashes,
            rolled_back=self.rolled_back.difference(hashes),
        )
