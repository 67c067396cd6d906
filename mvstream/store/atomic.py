"""Replace a file only when its successor is complete."""

import errno
import fcntl
import os
import stat
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from threading import Thread
from typing import BinaryIO

from mvstream.errors import WriteError

_DEVICES = (Path("/dev"), Path("/dev/fd"))
"""Files here are appended to: /dev/stdout may lead to a log, which must keep what it holds."""
_REMEDIES = {
    errno.ENOSPC: "free some space and run again",
    errno.EDQUOT: "free some space and run again",
    errno.EFBIG: "raise the file-size limit and run again",
    errno.ENOENT: "create its folder first",
}


@contextmanager
def writing(path: Path) -> Iterator[None]:
    """Report a failure of the system as a WriteError that names `path`."""
    try:
        yield
    except BrokenPipeError:
        raise
    except OSError as error:
        remedy = _REMEDIES.get(error.errno or 0, "check the path and its permissions")
        raise WriteError(f"{path}: cannot write: {error.strerror or error}; {remedy}") from error


@contextmanager
def replacing(path: Path, *, like: Path | None = None) -> Iterator[BinaryIO]:
    """Yield a file that takes the place of `path`, durably, if the block ends without an error.

    A symlink is followed, and a device or a pipe is written directly. The file keeps the owner and
    mode of the one it replaces; a new one takes those of `like`. Raises WriteError.
    """
    with writing(path):
        if path.exists() and (path.parent in _DEVICES or not path.is_file()):
            with path.open("ab") as file:
                yield file
            return
        target = Path(os.path.realpath(path))
        temporary = target.with_name(f".mvstream-{os.urandom(8).hex()}.tmp")
        try:
            with creating(temporary, like=target if target.exists() else like) as file:
                yield file
            temporary.replace(target)
        finally:
            with suppress(OSError):
                temporary.unlink()
        sync_folder(target.parent)


@contextmanager
def creating(path: Path, *, like: Path | None) -> Iterator[BinaryIO]:
    """Yield a new file, on disk when the block ends. It never grants more rights than `like`."""
    with completing(new_file(path, like=like)) as file:
        yield file


def new_file(path: Path, *, like: Path | None) -> int:
    """The descriptor of a new file, which never grants more rights than `like`."""
    private = like is not None and like.exists()
    descriptor = os.open(path, os.O_RDWR | os.O_CREAT | os.O_EXCL, 0o600 if private else 0o666)
    try:
        give_access(path, like=like)
    except BaseException:
        os.close(descriptor)
        raise
    return descriptor


def give_access(path: Path, *, like: Path | None) -> None:
    """Give a file the owner and the mode of `like`, if that exists."""
    if like and like.exists():
        model = like.stat()
        _copy_access(path, model, model.st_mode & 0o666 | stat.S_IWUSR)


@contextmanager
def completing(descriptor: int) -> Iterator[BinaryIO]:
    """Yield an open file that is on disk, and closed, when the block ends."""
    with os.fdopen(descriptor, "w+b") as file:
        yield file
        file.flush()
        _sync(descriptor)


def make_folder(folder: Path, *, like: Path) -> None:
    """Create a folder, if it is missing, for those who may use the file `like`."""
    if folder.is_dir():
        return
    folder.mkdir(parents=True, exist_ok=True)
    if like.exists():
        model = like.stat()
        mode = model.st_mode & 0o066 | 0o700 | folder.stat().st_mode & stat.S_ISGID
        _copy_access(folder, model, mode | (mode & 0o044) >> 2)


def restrict(path: Path, *, like: Path) -> None:
    """Take from a file the rights that `like` does not give to the group and to others."""
    with suppress(OSError):
        mode = stat.S_IMODE(path.stat().st_mode)
        if excess := mode & 0o066 & ~like.stat().st_mode:
            path.chmod(mode & ~excess)


def _sync(descriptor: int) -> None:
    """On macOS, fsync leaves the data in the drive's cache, and F_FULLFSYNC does not."""
    if command := getattr(fcntl, "F_FULLFSYNC", None):
        with suppress(OSError):  # some file systems do not have it
            fcntl.fcntl(descriptor, command)
            return
    os.fsync(descriptor)


def _copy_access(path: Path, model: os.stat_result, mode: int) -> None:
    with suppress(OSError):
        os.chown(path, -1, model.st_gid)
        os.chown(path, model.st_uid, -1)
    if path.stat().st_gid != model.st_gid:
        mode &= ~0o070 | (mode & 0o007) << 3  # another group gets no more than everyone does
    with suppress(OSError):  # some file systems have no modes
        path.chmod(mode)


def start_syncing(path: Path) -> None:
    """Have the disk take a file while other work goes on, so that the sync which counts is short.

    It is opened anew, because Linux reports a failed write once to each opening of a file.
    """

    def sync() -> None:
        with suppress(OSError), path.open("rb") as file:
            os.fdatasync(file.fileno())

    if sys.platform == "linux":
        Thread(target=sync, daemon=True).start()


def sync_folder(folder: Path) -> None:
    """Make the renames in a folder survive a power cut, where the file system can."""
    with suppress(OSError):
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            _sync(descriptor)
        finally:
            os.close(descriptor)
