"""One writer at a time, by a kernel lock that dies with its holder."""

import errno
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from mvstream.errors import BusyError
from mvstream.store.atomic import creating, make_folder, writing
from mvstream.store.layout import work_folder

_NO_LOCKS = (errno.ENOSYS, errno.ENOLCK, errno.EOPNOTSUPP, errno.EINVAL)


@contextmanager
def locked(path: Path, wait: float = 0.0) -> Iterator[None]:
    """Hold the lock of the checkpoint at `path`. Raises BusyError after `wait` seconds.

    On a file system without locks the block runs all the same, and only the commit's check that
    the checkpoint is still the one it read keeps two writers apart.
    """
    file = work_folder(path) / "lock"
    lock = FileLock(file, fallback_to_soft=False)
    with writing(path):
        file.parent.parent.stat()  # a mistyped folder is reported, not created
        make_folder(file.parent, like=path)
        with suppress(FileExistsError), creating(file, like=path):
            pass
        try:
            lock.acquire(wait, poll_interval=0.02)
        except Timeout:
            raise BusyError(
                f"{path}: another run is using it; try again later, or use --wait SECONDS"
            ) from None
        except OSError as error:
            if error.errno not in _NO_LOCKS:
                raise
    try:
        yield
    finally:
        lock.release()
