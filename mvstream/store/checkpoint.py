"""Read and write a checkpoint. docs/checkpoint.md specifies the format."""

import math
import os
import shlex
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import field, replace
from functools import partial
from pathlib import Path
from typing import BinaryIO

import h5py
import numpy as np

from mvstream import __version__
from mvstream.errors import DamagedCheckpointError, MissingFileError, SettingsError
from mvstream.explain.changes import Log
from mvstream.explain.memory import Memory
from mvstream.frozen import frozen
from mvstream.imsc.state import Clustering, State
from mvstream.numerics.disk import DiskArray, OpenFile, stamp_of
from mvstream.numerics.growing import with_room
from mvstream.numerics.tall import Tall, is_large
from mvstream.store import checksum, container, explain_schema, history_schema, state_schema
from mvstream.store.history import History
from mvstream.store.layout import earlier_states
from mvstream.store.lines import read_lines, write_lines
from mvstream.store.tree import (
    arrays_of,
    from_tree,
    read_tree,
    relocated,
    to_tree,
    values_of,
    write_groups,
)

FORMAT = "mvstream-checkpoint"
VERSION = 2
PARALLEL_BYTES = 1 << 22
"""A larger array is read on all threads, as most of the cost is the first touch of its memory."""


@frozen()
class Checkpoint:
    """All that one file holds. The state in the current checkpoint is always clustered."""

    state: State
    history: History
    memory: Memory = field(default_factory=Memory)
    log: Log = field(default_factory=Log)
    version: int = VERSION
    """The format of the file that it was read from."""

    @property
    def clustering(self) -> Clustering:
        assert self.state.clustering is not None
        return self.state.clustering


def write(file: BinaryIO, checkpoint: Checkpoint, path: Path | None = None) -> dict[str, int]:
    """Write a checkpoint in the current format, and tell the offset of each array.

    The file must be open for reading too. It is new, or else it is at `path` and is the one that
    `scratch_file` gave. With a `path`, workers can share the hashing.
    """
    tree = state_schema.state_tree(checkpoint.state)
    tree |= explain_schema.explain_tree(checkpoint.memory, checkpoint.log) | {
        "format": FORMAT,
        "version": VERSION,
        "writer": f"mvstream {__version__}",
        "history": to_tree(history_schema.HISTORY, checkpoint.history),
    }

    def describe(root: h5py.File) -> None:
        write_groups(root, tree)
        write_lines(root, history_schema.LINES, checkpoint.history.lines)

    arrays = arrays_of(tree)
    present = next((name for name in arrays if path and _path_of(arrays[name]) == path), None)
    offsets = container.write(file, checksum.blank_header(VERSION), arrays, describe, present)
    file.flush()
    written = OpenFile(os.dup(file.fileno()), str(path), path)
    header = checksum.header(written, file.tell(), VERSION)
    file.seek(0)
    file.write(header)
    return offsets


def scratch_file(state: State) -> OpenFile | None:
    """A file that holds a kernel's U where a checkpoint would, and so can become the next one."""
    for kernel in state.kernels:
        if isinstance(u := kernel.u, DiskArray) and u.file.lasting and not u.padding:
            return u.file
    return None


def as_saved(checkpoint: Checkpoint, path: Path, offsets: dict[str, int]) -> Checkpoint:
    """The checkpoint with its large arrays taken from the file that it was just written to."""
    tree = state_schema.state_tree(checkpoint.state)
    if not any(isinstance(array, DiskArray) for array in arrays_of(tree).values()):
        return checkpoint
    with path.open("rb") as file:
        tree = relocated(tree, _unchanging(file, path), offsets)
    return replace(checkpoint, state=state_schema.read_state(tree))


def load(
    path: Path, *, kernels: bool = True, samples: bool = False, whole: bool = False
) -> Checkpoint:
    """Verify a checkpoint of any format and read it. This takes no lock.

    Without `kernels` the bulk of the file is left out: such a state can be shown, not continued.
    So are the feeds' samples, unless they are asked for. Unless it is read `whole`, its large
    arrays stay in the file, which is held open and so outlasts a commit that replaces it.
    """
    left_out = () if kernels else state_schema.BULK + (() if samples else explain_schema.SAMPLES)
    with _verified(path) as (root, file):
        read = partial(_array, None if whole else file)
        tree = read_tree(root, (history_schema.LINES, *left_out), read)
        text = root[history_schema.LINES]
        if tree["version"] == 1:
            tree = state_schema.from_version1(tree)
            group, lines = history_schema.from_version1(tree["history"], text[()].tobytes())
        else:
            group, lines = tree["history"], read_lines(text)
        history = from_tree(history_schema.HISTORY, group, lines=lines)
        memory, log = explain_schema.read_explain(tree)
        return Checkpoint(state_schema.read_state(tree), history, memory, log, tree["version"])


def stream_of(path: Path) -> str | None:
    """The stream that a checkpoint belongs to; None if the file is missing or damaged."""
    with suppress(MissingFileError, DamagedCheckpointError), _verified(path) as (root, _):
        return root["history"].attrs["stream"]
    return None


def is_checkpoint(path: Path) -> bool:
    """Whether a file begins as a checkpoint does, intact or not."""
    with suppress(OSError):
        if path.is_file():
            with path.open("rb") as file:
                return file.read(len(checksum.TITLE)) == checksum.TITLE
    return False


def refuse_checkpoint(path: Path) -> None:
    """Refuse an output path that holds a checkpoint."""
    if is_checkpoint(path):
        raise SettingsError(f"{path}: is a checkpoint, and would be lost; choose another name")


def missing(path: Path) -> MissingFileError:
    """The error for a checkpoint that is not there."""
    remedy = _way_back(path) if earlier_states(path) else "start a stream with `mvstream init`"
    return MissingFileError(f"{path}: no such checkpoint; {remedy}")


@contextmanager
def _verified(path: Path) -> Iterator[tuple[h5py.File, OpenFile]]:
    """The open file, once its checksum holds.

    It is opened only once, so a commit that renames another file over it cannot come in between.
    """
    if path.exists() and not path.is_file():
        raise MissingFileError(f"{path}: not a file; name the checkpoint that `init` wrote")
    with ExitStack() as stack:
        try:
            file = stack.enter_context(path.open("rb"))
        except FileNotFoundError:
            raise missing(path) from None
        except OSError as error:
            raise MissingFileError(
                f"{path}: {error.strerror}; check the path and its mode"
            ) from None
        try:
            held = _unchanging(file, path)
            if not (fault := checksum.fault(held, os.fstat(file.fileno()).st_size, VERSION)):
                yield stack.enter_context(h5py.File(file, "r")), held
        except (OSError, KeyError, TypeError, ValueError) as error:
            fault = f"damaged, or of a newer release: {error}"
    if fault:
        raise DamagedCheckpointError(f"{path}: {fault}; {_way_back(path)}")


def _unchanging(file: BinaryIO, path: Path) -> OpenFile:
    descriptor = os.dup(file.fileno())
    return OpenFile(descriptor, str(path), path.absolute(), stamp_of(os.fstat(descriptor)))


def _array(file: OpenFile | None, path: str, dataset: h5py.h5d.DatasetID) -> Tall:
    """A dataset's values, or their place in the file."""
    shape, dtype = dataset.shape, dataset.dtype
    if not file or not is_large(shape, dtype):
        if file and math.prod(shape) * dtype.itemsize > PARALLEL_BYTES:
            return DiskArray(file, dataset.get_offset(), shape, dtype).loaded()
        return values_of(dataset, np.empty(shape, dtype))
    if path.endswith(state_schema.TALL) or path.startswith(explain_schema.TALL):
        return DiskArray(file, dataset.get_offset(), shape, dtype)
    return values_of(dataset, with_room(shape[0], dtype) if len(shape) == 1 else None)


def _path_of(array: Tall) -> Path | None:
    return array.file.path if isinstance(array, DiskArray) else None


def _way_back(path: Path) -> str:
    if earlier_states(path):
        return f"`mvstream rollback {shlex.quote(str(path))}` returns to the last good state"
    return "`rollback` has no earlier state here, so restore a backup or use `init --force`"
