"""The input files of a run that nobody watches: patterns, and files that change or grow."""

import glob
import os
import stat
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from xxhash import xxh3_128

from mvstream.errors import BusyError
from mvstream.store.history import Record
from mvstream.views.names import natural
from mvstream.views.spec import Spec, parse_spec


def expand(texts: Iterable[str]) -> Iterator[tuple[str, Spec]]:
    """Expand the patterns that the shell left alone. One for an empty folder stands for nothing."""
    for text in texts:
        spec = parse_spec(text)
        if spec.path is None or not _is_pattern(spec.file) or os.path.lexists(spec.file):
            yield text, spec
            continue
        folder = next(parent for parent in spec.path.parents if not _is_pattern(str(parent)))
        if not os.access(folder, os.R_OK | os.X_OK):
            yield text, spec  # to be reported as missing
        for file in sorted(glob.glob(spec.file.replace("[", "[[]")), key=natural):  # noqa: PTH207
            found = file + text[len(spec.file) :]
            yield found, parse_spec(found)


def _is_pattern(text: str) -> bool:
    return "*" in text or "?" in text


def regular_status(spec: Spec) -> os.stat_result | None:
    """The status of a regular file; None for a pipe, or for what the reader will refuse."""
    with suppress(OSError):
        if spec.path and stat.S_ISREG((status := spec.path.stat()).st_mode):
            return status
    return None


@dataclass(frozen=True)
class Watch:
    """A file held open while its views are used, which readers do in several passes."""

    name: str
    descriptor: int
    before: os.stat_result

    def check(self) -> None:
        """Raise BusyError if it was written to. Renaming another file over it does no harm."""
        now = os.fstat(self.descriptor)
        if (now.st_size, now.st_mtime_ns) != (self.before.st_size, self.before.st_mtime_ns):
            raise BusyError(
                f"{self.name}: changed while it was read; try again once it is complete"
            )

    def facts(self) -> Record:
        """What the history needs to recognise this file if it grows."""
        size = self.before.st_size
        return {"file": self.name, "file_bytes": size, "file_hash": self._hash(size)}

    def extends(self, record: Record) -> bool:
        """Whether it is the file of that history line, with more bytes after the same ones."""
        size = record["file_bytes"]
        return size < self.before.st_size and self._hash(size) == record["file_hash"]

    def _hash(self, size: int) -> str:
        digest = xxh3_128()
        for start in range(0, size, 1 << 20):
            digest.update(os.pread(self.descriptor, min(1 << 20, size - start), start))
        return digest.hexdigest()


@contextmanager
def watched(path: Path | None, name: str) -> Iterator[Watch | None]:
    """Watch a regular file, if there is one and it opens."""
    descriptor = None
    with suppress(OSError):
        descriptor = os.open(path, os.O_RDONLY) if path else None
    try:
        yield None if descriptor is None else Watch(name, descriptor, os.fstat(descriptor))
    finally:
        if descriptor is not None:
            os.close(descriptor)
