"""Which views a file held when it was last read, so that a rerun need not read it.

Only a cache: whether a view was taken in is for the checkpoint to say. Each line stands alone, so
one that is torn or lost costs one file's reading.
"""

import json
from contextlib import suppress
from pathlib import Path
from typing import TypeAlias

from mvstream.errors import WriteError
from mvstream.store.atomic import replacing, restrict
from mvstream.store.layout import work_folder

Contents: TypeAlias = list[tuple[str, ...]]
"""For each view, its name and then the hashes that it is known by."""

SPARE_LINES = 10_000
"""How many files that a run did not meet are remembered, for a run that is given other files."""
_KEY_BYTES = 32


class KnownFiles:
    """The cache of one checkpoint. Only the holder of its lock may `add` or `trim`."""

    def __init__(self, checkpoint: Path) -> None:
        self._checkpoint, self._path = checkpoint, work_folder(checkpoint) / "known"
        self._lines: dict[bytes, bytes] = {}
        self._used: set[bytes] = set()
        with suppress(OSError):
            lines = self._path.read_bytes().splitlines()
            self._lines = {line[:_KEY_BYTES]: line for line in lines}

    def get(self, key: bytes | None) -> Contents:
        """What the file with this fingerprint holds; nothing if it is not known."""
        if key is None or key not in self._lines:
            return []
        self._used.add(key)
        try:
            return [tuple(map(str, view)) for view in json.loads(self._lines[key][_KEY_BYTES:])]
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
