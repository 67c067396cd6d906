"""Which views a file held when it was last read, so that a rerun need not open it.

Only a cache: whether a view was taken in is for the checkpoint to say. Each line stands alone, so
one that is torn or lost costs one file's reading.
"""

import json
import os
import time
from contextlib import suppress
from pathlib import Path
from typing import TypeAlias

from xxhash import xxh3_128_hexdigest

from mvstream.errors import WriteError
from mvstream.store.atomic import replacing, restrict
from mvstream.store.layout import work_folder

Contents: TypeAlias = list[tuple[str, str]]
"""The name and the content hash of each view."""

SPARE_LINES = 10_000


def fingerprint(status: os.stat_result, reading: str) -> bytes | None:
    """Changes when the file or the way of reading it does.

    None for a file so fresh that another write could get the same timestamp. No program can set
    the change time, so a rewrite that restores the modification time is seen too.
    """
    tick = 2 * 10**9 if status.st_ctime_ns % 10**9 == 0 else 20 * 10**6
    if time.time_ns() - status.st_ctime_ns < tick:
        return None
    facts = (status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns, reading)
    return xxh3_128_hexdigest(ascii(facts).encode()).encode()


class KnownFiles:
    """The cache of one checkpoint. Only the holder of its lock may `add` or `trim`."""

    def __init__(self, checkpoint: Path) -> None:
        self._checkpoint, self._path = checkpoint, work_folder(checkpoint) / "known"
        self._lines: dict[bytes, bytes] = {}
        self._used: set[bytes] = set()
        with suppress(OSError):
            self._lines = {line[:32]: line for line in self._path.read_bytes().splitlines()}

    def get(self, key: bytes | None) -> Contents:
        """What the file with this fingerprint holds; nothing if it is not known."""
        if key is None or key not in self._lines:
            return []
        self._used.add(key)
        try:
            return [(str(name), str(digest)) for name, digest in json.loads(self._lines[key][32:])]
        except (ValueError, TypeError):
            return []

    def add(self, key: bytes, contents: Contents) -> None:
        """Note a file that was read to its end."""
        line = key + json.dumps(contents).encode()
        self._used.add(key)
        if self._lines.get(key) == line:
            return
        self._lines[key] = line
        if not self._path.exists():
            self._rewrite()
            return
        with suppress(OSError), self._path.open("ab") as file:
            file.write(line + b"\n")

    def trim(self) -> None:
        """Forget the oldest of the files that this run did not meet, once they are many."""
        restrict(self._path, like=self._checkpoint)
        unused = [key for key in self._lines if key not in self._used]
        if len(unused) > SPARE_LINES:
            for key in unused[: -SPARE_LINES // 2]:
                del self._lines[key]
            self._rewrite()

    def _rewrite(self) -> None:
        with suppress(WriteError), replacing(self._path, like=self._checkpoint) as file:
            file.writelines(line + b"\n" for line in self._lines.values())
