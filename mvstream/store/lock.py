"""One writer at a time, by a kernel lock that dies with its holder.

It is the `flock` that the filelock package takes, which costs 12 ms of every update to import.
"""

import errno
import fcntl
import os
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from mvstream.errors import BusyError
from mvstream.store.atomic import creating, make_folder, writing
from mvstream.store.layout import work_folder

POLL_SECONDS = 0.02
"""`flock` cannot wait for a limited time, so a waiting run asks again this often."""
_HELD = (errno.EWOULDBLOCK, errno.EACCES)
_NO_LOCKS = (errno.ENOSYS, errno.ENOLCK, errno.EOPNOTSUPP, errno.EINVAL)


@contextmanager
def locked(path: Path, wait: float = 0.0) -> Iterator[None]:
    """Hold the lock of the checkpoint at `path`. Raises BusyError after `wait` seconds.

    On a file system without locks the block runs all the same, and only the commit's check that
    the checkpoint is still the one it read keeps two writers apart.
    """
    file, deadline = work_folder(path) / "lock", time.monotonic() + wait
    with ExitStack() as held:
        with writing(path):
            file.parent.parent.stat()  # a mistyped folder is reported, not created
            make_folder(file.parent, like=path)
            while not _try_lock(file, path, held):
                if time.monotonic() >= deadline:
                    raise BusyError(
                        f"{path}: another run is using it; try again later, or use --wait SECONDS"
                    )
                time.sleep(POLL_SECONDS)
        yield


def _try_lock(file: Path, like: Path, held: ExitStack) -> bool:
    """Whether the run may go ahead. The lock lasts until `held` closes.

    Each try opens the file anew, in case it was deleted during the wait.
    """
    with suppress(FileExistsError), creating(file, like=like):
        pass
    with ExitStack() as opened:
        descriptor = os.open(file, os.O_RDWR | os.O_NOFOLLOW)  # NFS locks only a writable file
        opened.callback(os.close, descriptor)
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except OSError as error:
            if error.errno not in (*_HELD, *_NO_LOCKS):
                raise
            return error.errno in _NO_LOCKS
        # Closing alone would leave the lock with any child that was forked meanwhile.
        opened.callback(fcntl.flock, descriptor, fcntl.LOCK_UN)
        held.push(opened.pop_all())
    return True
