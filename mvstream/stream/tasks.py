"""Work on row blocks as a parcel for another process, which opens the same files by their paths."""

import ctypes
import io
import os
import pickle
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import cloudpickle

from mvstream import __version__
from mvstream.errors import ClusterError
from mvstream.numerics.blocks import RECYCLED_BYTES, threads
from mvstream.numerics.disk import OpenFile, Stamp

_TRIM_THRESHOLD, _MMAP_THRESHOLD = -1, -3
"""The names of two settings in glibc's malloc.h."""


class _Packer(cloudpickle.Pickler):  # type: ignore[misc]
    """Puts the path of each open file in its place."""

    def __init__(self, parcel: io.BytesIO) -> None:
        super().__init__(parcel)
        self.files: dict[Path | None, OpenFile] = {}

    def persistent_id(self, value: Any) -> Any:
        if not isinstance(value, OpenFile):
            return None
        self.files[value.path] = value
        return value.path, value.name, value.stamp


class _Unpacker(pickle.Unpickler):
    """Opens those files again."""

    def __init__(self, parcel: bytes) -> None:
        super().__init__(io.BytesIO(parcel))
        self.files: dict[Path, OpenFile] = {}

    def persistent_load(self, known: tuple[Path, str, Stamp | None]) -> OpenFile:
        path, name, stamp = known
        if path not in self.files:
            try:
                descriptor = os.open(path, os.O_RDONLY if stamp else os.O_RDWR)
            except OSError as error:
                raise ClusterError(
                    f"{path}: a worker cannot open it ({error.strerror}); every worker must have "
                    "the same storage at the same path, and your rights to it"
                ) from None
            self.files[path] = OpenFile(descriptor, name, path, stamp)
        return self.files[path]


def packed(work: Callable[[slice], Any]) -> tuple[bytes, list[OpenFile]]:
    """The parcel, and the files in it that may be written."""
    parcel = io.BytesIO()
    packer = _Packer(parcel)
    packer.dump(work)
    return parcel.getvalue(), [file for file in packer.files.values() if not file.stamp]


def run(blocks: Sequence[slice], parcel: bytes, release: str) -> list[Any]:
    """A worker's task: the results of the packed work on some blocks."""
    if release != __version__:
        raise ClusterError(
            f"a worker has mvstream {__version__}, not {release}; install the same release on all"
        )
    _recycle_memory()
    unpacker = _Unpacker(parcel)
    work = unpacker.load()
    with threads(1):
        results = [work(rows) for rows in blocks]
    exchange([file for file in unpacker.files.values() if not file.stamp])
    return results


def exchange(files: Sequence[OpenFile]) -> None:
    """Let other machines see our writes, and us theirs. NFS does that on opening and closing."""
    for file in files:
        assert file.path is not None
        os.close(os.open(file.path, os.O_RDWR))


def _recycle_memory() -> None:
    """Dask has glibc give freed memory back at once, so every block would fault in new pages.

    This lets a worker keep as much for reuse as a local run does.
    """
    with suppress(AttributeError, OSError):  # another C library
        mallopt = ctypes.CDLL(None).mallopt
        mallopt(_MMAP_THRESHOLD, RECYCLED_BYTES)
        mallopt(_TRIM_THRESHOLD, 2 * RECYCLED_BYTES)
