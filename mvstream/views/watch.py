"""Tell whether an open file is being written, has changed, or is as an earlier run found it."""

import fcntl
import os
import signal
import sys
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path

from xxhash import xxh3_128

from mvstream.frozen import frozen

READ_BYTES = 1 << 20
SAMPLES, SAMPLE_BYTES = 16, 4096
"""A fingerprint includes this many evenly spread pieces of the file: all of a small one."""

FINE_TICK_SECONDS, COARSE_TICK_SECONDS = 0.02, 2.0
"""Two writes this close can get one timestamp: on most file systems, and where it is in seconds."""
WRITEBACK_SECONDS = 60.0
"""Linux stamps a mapped file at a page's first write, and not again until it has saved the page."""

_REMOTE = (b"nfs", b"cifs", b"smb")
"""These file systems refuse leases for reasons of their own."""
_IN_MEMORY = (b"tmpfs", b"ramfs", b"hugetlbfs")
"""On these, a write through a memory map may change no timestamp at all."""


@frozen()
class Watch:
    """An open regular file, and its status when it was opened."""

    descriptor: int
    before: os.stat_result

    @staticmethod
    def of(descriptor: int) -> "Watch":
        return Watch(descriptor, os.fstat(descriptor))

    @property
    def size(self) -> int:
        return self.before.st_size

    def has_changed(self) -> bool:
        """Whether it was written to. Renaming another file over it does no harm."""
        now = os.fstat(self.descriptor)
        return (now.st_size, now.st_mtime_ns) != (self.size, self.before.st_mtime_ns)

    def has_writer(self) -> bool:
        """Whether a process has it open or mapped for writing, as far as the system will say.

        Linux refuses a read lease on such a file. It answers only the file's owner and root.
        """
        if sys.platform != "linux":
            return False
        try:
            # A writer that arrives during the lease sends a signal: choose one that is ignored.
            fcntl.fcntl(self.descriptor, fcntl.F_SETSIG, signal.SIGURG)
            fcntl.fcntl(self.descriptor, fcntl.F_SETLEASE, fcntl.F_RDLCK)
            fcntl.fcntl(self.descriptor, fcntl.F_SETLEASE, fcntl.F_UNLCK)
        except OSError as error:
            return isinstance(error, BlockingIOError) and not self._is_on(_REMOTE)
        return False

    def fingerprint(self, reading: str) -> bytes | None:
        """Changes when the file or the way of reading it does. None if that cannot be promised.

        No program can set the change time, so a rewrite that restores the modification time is
        seen too. Some of the bytes are included, as a memory map can write without a trace.
        """
        status = os.fstat(self.descriptor)
        if time.time_ns() - status.st_ctime_ns < _settling_seconds(status) * 1e9:
            return None
        if self.has_writer():
            return None
        times = (status.st_mtime_ns, status.st_ctime_ns)
        digest = xxh3_128(ascii((status.st_ino, status.st_size, *times, reading)).encode())
        if self.size <= SAMPLES * SAMPLE_BYTES or self._is_on(_IN_MEMORY):
            digest.update(self.whole_hash().encode())
        else:
            for piece in range(SAMPLES):
                start = piece * (self.size - SAMPLE_BYTES) // (SAMPLES - 1)
                digest.update(os.pread(self.descriptor, SAMPLE_BYTES, start))
        return digest.hexdigest().encode()

    def whole_hash(self) -> str:
        """The hash of all its bytes."""
        return next(self.prefix_hashes([self.size]))

    def prefix_hashes(self, sizes: Iterable[int]) -> Iterator[str]:
        """The hash of its first so many bytes, for each of some rising sizes, in one pass."""
        digest, done = xxh3_128(), 0
        for size in sizes:
            for start in range(done, size, READ_BYTES):
                digest.update(os.pread(self.descriptor, min(READ_BYTES, size - start), start))
            done = size
            yield digest.hexdigest()

    def _is_on(self, kinds: tuple[bytes, ...]) -> bool:
        return _file_system(self.before.st_dev).startswith(kinds)


@contextmanager
def regular_file(path: Path | None) -> Iterator[Watch | None]:
    """Hold a file open and watch it. None if it is not a regular file, or does not open."""
    descriptor = None
    with suppress(OSError):
        if path and path.is_file():
            descriptor = os.open(path, os.O_RDONLY)
    try:
        yield None if descriptor is None else Watch.of(descriptor)
    finally:
        if descriptor is not None:
            os.close(descriptor)


def _settling_seconds(status: os.stat_result) -> float:
    """How long after a change another one may still leave the timestamps as they are."""
    if os.geteuid() not in (0, status.st_uid):  # `has_writer` cannot rule out a memory map
        return WRITEBACK_SECONDS
    return COARSE_TICK_SECONDS if status.st_ctime_ns % 10**9 == 0 else FINE_TICK_SECONDS


@cache
def _file_system(device: int) -> bytes:
    """The kind of file system on a device, where Linux lists it."""
    number = b"%d:%d" % (os.major(device), os.minor(device))
    with suppress(OSError):
        for line in Path("/proc/self/mountinfo").read_bytes().splitlines():
            if line.split()[2] == number:
                return line.partition(b" - ")[2]
    return b""
