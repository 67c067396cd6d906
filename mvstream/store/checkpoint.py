"""Read and write a checkpoint. docs/checkpoint.md specifies the format."""

import json
import shlex
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import asdict, dataclass, fields, replace
from pathlib import Path
from typing import Any, BinaryIO

import h5py
import numpy as np

from mvstream import __version__
from mvstream.errors import DamagedCheckpointError, MissingFileError, SettingsError
from mvstream.imsc.settings import Settings
from mvstream.imsc.state import BaseKernel, Clustering, State
from mvstream.store import container
from mvstream.store.history import History
from mvstream.store.layout import earlier_states

FORMAT = "mvstream-checkpoint"
VERSION = 1


@dataclass(frozen=True)
class Checkpoint:
    """All that one file holds. The state in a file is always clustered."""

    state: State
    history: History

    @property
    def clustering(self) -> Clustering:
        assert self.state.clustering is not None
        return self.state.clustering


def write(file: BinaryIO, checkpoint: Checkpoint) -> None:
    """Write a checkpoint to a new, seekable file."""
    state, history = checkpoint.state, checkpoint.history
    groups: dict[str, dict[str, Any]] = {
        "/": {"views": state.views, "named": state.named, "ids": state.ids}
        | vars(checkpoint.clustering)
        | {"format": FORMAT, "version": VERSION, "writer": f"mvstream {__version__}"}
        | {"settings": json.dumps(asdict(state.settings))},
        "/history/": {
            "stream": history.stream,
            "commit": history.commit,
            "parent": history.parent,
            "lines": np.frombuffer(history.lines, np.uint8),
            "hashes": np.array(history.hashes, "S"),
            "rolled_back": np.array(sorted(history.rolled_back), "S"),
        },
        "/kernels/": {},
    }
    groups |= {f"/kernels/{index}/": vars(kernel) for index, kernel in enumerate(state.kernels)}

    def describe(root: h5py.File) -> None:
        for name, values in groups.items():
            scalars = {key: value for key, value in values.items() if np.isscalar(value)}
            root.require_group(name).attrs.update(scalars)

    arrays = {
        name + key: value
        for name, values in groups.items()
        for key, value in values.items()
        if isinstance(value, np.ndarray)
    }
    container.write(file, VERSION, arrays, describe)


def load(path: Path, *, kernels: bool = True) -> Checkpoint:
    """Verify a checkpoint and read it. This takes no lock, and never sees half a commit.

    Without `kernels` the bulk of the file is left out: such a state can be shown, not continued.
    """
    with _verified(path) as root:
        settings = Settings(**json.loads(root.attrs["settings"]))
        clustering = _read(Clustering, root)
        state = _read(
            State, root, settings=settings, kernels=(), clustering=clustering, settled=True
        )
        if kernels:
            groups = (root[f"kernels/{index}"] for index in range(len(root["kernels"])))
            state = replace(state, kernels=tuple(_read(BaseKernel, group) for group in groups))
        group = root["history"]
        history = _read(
            History,
            group,
            lines=group["lines"][()].tobytes(),
            hashes=tuple(map(bytes.decode, group["hashes"][()].tolist())),
            rolled_back=frozenset(map(bytes.decode, group["rolled_back"][()].tolist())),
        )
    return Checkpoint(state, history)


def is_checkpoint(path: Path) -> bool:
    """Whether a file begins as a checkpoint does, intact or not."""
    with suppress(OSError):
        if path.is_file():
            with path.open("rb") as file:
                return file.read(len(container.TITLE)) == container.TITLE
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
def _verified(path: Path) -> Iterator[h5py.File]:
    """The open file, once its checksum holds. One descriptor serves both, as commits rename."""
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
            if not (fault := container.fault(file, VERSION)):
                yield stack.enter_context(h5py.File(file, "r"))
        except (OSError, KeyError, TypeError, ValueError) as error:
            fault = f"damaged, or of a newer release: {error}"
    if fault:
        raise DamagedCheckpointError(f"{path}: {fault}; {_way_back(path)}")


def _way_back(path: Path) -> str:
    if earlier_states(path):
        return f"`mvstream rollback {shlex.quote(str(path))}` returns to the last good state"
    return "`rollback` has no earlier state here, so restore a backup or use `init --force`"


def _read(kind: type[Any], group: h5py.Group, **values: Any) -> Any:
    """A dataclass whose fields, but for `values`, are the group's datasets and attributes."""
    for name in (spec.name for spec in fields(kind) if spec.name not in values):
        values[name] = group[name][()] if name in group else np.asarray(group.attrs[name]).item()
    return kind(**values)
