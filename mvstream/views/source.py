"""Open an input, and name whatever goes wrong while it is read."""

import os
import stat
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from mvstream.errors import BadInputError, BusyError, MissingFileError, MvstreamError
from mvstream.frozen import frozen
from mvstream.views.spec import Spec
from mvstream.views.watch import Watch


@frozen()
class Source:
    """An open input. Only a regular file named by the user has a path and a watch."""

    name: str
    file: IO[bytes]
    path: Path | None = None
    watch: Watch | None = None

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
        if regular:
            yield Source(spec.file, file, spec.path, Watch.of(file.fileno()))
        else:
            yield Source(spec.file, file)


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
    """Whether a process has the file open for writing, as far as the system will say."""
    return source.watch is not None and source.watch.has_writer()


def _has_changed(source: Source) -> bool:
    return source.watch is not None and source.watch.has_changed()
