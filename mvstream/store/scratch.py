"""The files in which a run keeps its large arrays."""

import math
import os
import tempfile
import weakref
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from mvstream.numerics.disk import DiskArray, OpenFile
from mvstream.store import container, layout
from mvstream.store.atomic import new_file


def beside(
    checkpoint: Path, shape: tuple[int, ...], dtype: np.dtype[Any], lasting: bool
) -> DiskArray:
    """An array in the work folder, for the run that holds the lock.

    Its file is as private as the checkpoint. It goes with its last user, or else when a run next
    tidies the folder. The array lies where a checkpoint's first one does, so that the rest of a
    checkpoint can be written around it.
    """
    path = layout.temporary(checkpoint).absolute()
    file = OpenFile(new_file(path, like=checkpoint), str(path), path, lasting=lasting)
    weakref.finalize(file, _remove, path)
    offset = container.first_offset()
    os.ftruncate(file.descriptor, offset + math.prod(shape) * dtype.itemsize)
    return DiskArray(file, offset, shape, dtype)


def nameless(
    checkpoint: Path, shape: tuple[int, ...], dtype: np.dtype[Any], _lasting: bool
) -> DiskArray:
    """An array for a run that may leave no trace. It is on the checkpoint's disk if it can be."""
    folder = layout.work_folder(checkpoint)
    with tempfile.TemporaryFile(dir=folder if os.access(folder, os.W_OK) else None) as file:
        return DiskArray(OpenFile(os.dup(file.fileno()), "a temporary file"), 0, shape, dtype)


def _remove(path: Path) -> None:
    with suppress(OSError):
        path.unlink()
