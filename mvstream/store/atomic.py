"""Replace a file only when its successor is complete."""

import errno
import os
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from mvstream.errors import WriteError

TEMPORARY = ".mvstream-*.tmp"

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
def replacing(
    path: Path, *, like: Path | None = None, scratch: Path | None = None, sync: bool = True
) -> Iterator[BinaryIO]:
    """Yield a file that takes the place of `path` if the block ends without an error.

    A symlink is followed, and a device or a pipe is written directly. The file gets the owner and
    mode of `like`, by default of the file it replaces. It is built in the folder `scratch`, by
    default its own. With `sync`, it is on disk when the block ends. Raises WriteError.
    """
    with writing(path):
        if path.exists() and not path.is_file():
            with path.open("wb") as file:
                yield file
            return
        target = Path(os.path.realpath(path))
        model = next((each.stat() for each in (like, target) if each and each.exists()), None)
        temporary = (scratch or target.parent) / TEMPORARY.replace("*", os.urandom(8).hex())
        try:
            flags = os.O_RDWR | os.O_CREAT | os.O_EXCL
            with os.fdopen(os.open(temporary, flags, 0o600 if model else 0o666), "w+b") as file:
                if model:
                    copy_access(file.fileno(), model)
                yield file
                file.flush()
                if sync:
                    os.fsync(file.fileno())
            temporary.replace(target)
        except BaseException:
            with suppress(OSError):
                temporary.unlink()
            raise
        if sync:
            sync_folder(target.parent)


def copy_access(target: int | Path, model: os.stat_result, mode: int | None = None) -> None:
    """Give `target` the owner, group and mode of `model`, as far as the system allows."""
    mode = stat.S_IMODE(model.st_mode) if mode is None else mode
    with suppress(OSError):
        os.chown(target, -1, model.st_gid)
        os.chown(target, model.st_uid, -1)
    if os.stat(target).st_gid != model.st_gid:  # noqa: PTH116 (may be a descriptor)
        mode &= ~0o070 | (mode & 0o007) << 3  # another group gets no more than everyone does
    with suppress(OSError):  # some file systems have no modes
        os.chmod(target, mode)


def sync_folder(folder: Path) -> None:
    """Make the renames in a folder survive a power cut, where the file system can."""
    with suppress(OSError):
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
