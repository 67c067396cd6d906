"""Return to an earlier state: to undo an update, or because the checkpoint cannot be read."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from mvstream.errors import DamagedCheckpointError, MissingFileError
from mvstream.store import layout
from mvstream.store.atomic import replacing
from mvstream.store.checkpoint import Checkpoint, load, missing
from mvstream.store.history import History, Record
from mvstream.store.writer import KEPT_STATES, writer


@dataclass(frozen=True)
class Rollback:
    """What a rollback did."""

    checkpoint: Checkpoint
    undone: list[Record]
    """The history lines that went. Empty if the checkpoint was lost, as they are then unknown."""
    unreadable: Path | None = None
    """Where a checkpoint that could not be read is now."""


def previous(path: Path, history: History) -> Checkpoint | None:
    """The checkpoint before the last commit, if kept, with that commit's views marked as undone."""
    file = layout.earlier_state(path, history.parent)
    if not file.exists():
        return None
    try:
        earlier = load(file)
    except DamagedCheckpointError:
        raise DamagedCheckpointError(
            f"{file}: this earlier state is damaged; {path} is intact, so go on with it or "
            "restore a backup"
        ) from None
    return _marked(earlier, history.rolled_back.union(history.hashes))


def rollback(path: Path, wait: float = 0.0) -> Rollback:
    """Undo the last commit, or replace a lost checkpoint by the newest intact earlier state."""
    if not path.exists() and not layout.earlier_states(path):
        raise missing(path)
    with writer(path, None, wait) as held:
        try:
            history = load(path, kernels=False).history
        except (DamagedCheckpointError, MissingFileError) as error:
            if path.exists() and isinstance(error, MissingFileError):
                raise
            intact = _newest_intact(path)
            with suppress(OSError, ValueError):
                stream, *marks = _marks(path).read_text().split()
                if stream == intact.history.stream:
                    intact = _marked(intact, marks)
            unreadable = held.work / "unreadable.h5" if path.exists() else None
            held.revert(intact, keep_as=unreadable)
            return Rollback(intact, [], unreadable)
        earlier = previous(path, history)
        if earlier is None:
            raise MissingFileError(f"{path}: {_why_not(path, history)}")
        with replacing(_marks(path), like=path) as file:
            file.write("\n".join([history.stream, *sorted(earlier.history.rolled_back)]).encode())
        held.revert(earlier)
    undone = replace(history, lines=history.lines[len(earlier.history.lines) :])
    return Rollback(earlier, undone.records())


def _marked(checkpoint: Checkpoint, hashes: Iterable[str]) -> Checkpoint:
    history = checkpoint.history
    undone = history.rolled_back.union(hashes).difference(history.hashes)
    return replace(checkpoint, history=replace(history, rolled_back=undone))


def _marks(path: Path) -> Path:
    """A copy of the hashes that were undone, as the earlier states are too old to know of them."""
    return layout.work_folder(path) / "rolled-back"


def _newest_intact(path: Path) -> Checkpoint:
    for file in layout.earlier_states(path).values():
        with suppress(DamagedCheckpointError):
            return load(file)
    raise DamagedCheckpointError(
        f"{path}: cannot be read, and no earlier state is intact; restore a backup or use "
        "`init --force`"
    )


def _why_not(path: Path, history: History) -> str:
    if not history.parent:
        return "no update to undo, as `init` took its views in one step; `init --force` starts over"
    return (
        f"no earlier state is left in {layout.work_folder(path)}, which keeps {KEPT_STATES}; "
        "restore a backup to go further back"
    )
