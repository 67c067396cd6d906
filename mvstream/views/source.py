"""Open an input, and name whatever goes wrong while it is read."""

import fcntl
import os
import signal
import stat
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import IO

from mvstream.errors import BadInputError, BusyError, MissingFileError, MvstreamError
from mvstream.views.spec import Spec


@dataclass(frozen=True)
class Source:
    """An open input. Only a regular file named by the user has a path and a stamp."""

    name: str
    file: IO[bytes]
    path: Path | None = None
    stamp: tuple[int, int] | None = None

    @property
    def size(self) -> int:
        return os.fstat(self.file.fileno()).st_size


@contextmanager
def opened(spec: Spec) -> Iterator[Source]:
    if spec.path is None:
        if sys.stdin is None or sys.stdin.isatty():
            raise BadInputError("stdin: is a terminal or closed; pipe a view in, or name a file")
        yield Source(spec.file, sys.stdin.buffer)
        return
    try:
        file = spec.path.open("rb")
    except (FileNotFoundError, NotADirectoryError):
        raise MissingFileError(f"{spec.file}: no such file; check the name") from None
    except IsADirectoryError:
        raise BadInputError(f"{spec.file}: is a folder; name the files in it") from None
    except OSError as error:
        raise BadInputError(
            f"{spec.file}: cannot be opened ({error.strerror}); check its name and permissions"
        ) from None
    with file:
        if file.isatty():
            raise BadInputError(f"{spec.file}: is a terminal; pipe a view in, or name a file")
        regular = stat.S_ISREG(os.fstat(file.fileno()).st_mode)
        yield (
            Source(spec.file, file, spec.path, _stamp(file)) if regular else Source(spec.file, file)
        )


@contextmanager
def failures_named(name: str, source: Source | None = None) -> Iterator[None]:
    """Turn whatever a library raises into one line, and distrust a file that changed meanwhile."""
    try:
        yield
    except Exception as error:
        if source and _has_changed(source):
            raise busy(source) from error
        if isinstance(error, MvstreamError):
            raise
        if isinstance(error, MemoryError):
            raise BadInputError(
                f"{name}: does not fit in memory; save it as NPY or HDF5, which are read in blocks"
            ) from error
        cause = str(error).strip().partition("\n")[0][:200] or type(error).__name__
        raise BadInputError(
            f"{name}: cannot be read ({cause}); it may be damaged or cut short, so write it again"
        ) from error
    if source and _has_changed(source):
        raise busy(source)


def busy(source: Source) -> BusyError:
    return BusyError(f"{source.name}: is still being written; try again once its writer closes it")


def joined(source: Source) -> BadInputError:
    return BadInputError(f"{source.name}: is several files joined into one; give them one by one")


def has_writer(source: Source) -> bool:
    """Whether a process has the file open for writing, as far as the system will say.

    Linux refuses a read lease on such a file. It answers only the file's owner.
    """
    if sys.platform != "linux" or source.path is None:
        return False
    try:
        # A writer that arrives during the lease sends a signal: choose one that is ignored.
        fcntl.fcntl(source.file, fcntl.F_SETSIG, signal.SIGURG)
        fcntl.fcntl(source.file, fcntl.F_SETLEASE, fcntl.F_RDLCK)
        fcntl.fcntl(source.file, fcntl.F_SETLEASE, fcntl.F_UNLCK)
    except OSError as error:
        return isinstance(error, BlockingIOError) and not _is_remote(source)
    return False


def _is_remote(source: Source) -> bool:
    """NFS and SMB refuse leases for reasons of their own."""
    device = os.fstat(source.file.fileno()).st_dev
    number = b"%d:%d" % (os.major(device), os.minor(device))
    return any(
        line.split()[2] == number
        and line.partition(b" - ")[2].startswith((b"nfs", b"cifs", b"smb"))
        for line in Path("/proc/self/mountinfo").read_bytes().splitlines()
    )


def _stamp(file: IO[bytes]) -> tuple[int, int]:
    status = os.fstat(file.fileno())
    return status.st_size, status.st_mtime_ns


def _has_changed(source: Source) -> bool:
    return source.stamp is not None and source.stamp != _stamp(source.file)
