"""Return to an earlier state: to undo an update, or because the checkpoint cannot be read."""

from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from mvstream.errors import DamagedCheckpointError, MissingFileError
from mvstream.frozen import frozen
from mvstream.store import layout
from mvstream.store.atomic import replacing
from mvstream.store.checkpoint import Checkpoint, load, missing
from mvstream.store.history import History
from mvstream.store.records import Step
from mvstream.store.writer import KEPT_STATES, writer


@frozen()
class Rollback:
    """What a rollback did."""

    checkpoint: Checkpoint
    undone: list[Step]
    """The history lines that went. Empty if the checkpoint was lost, as they are then unknown."""
    unreadable: Path | None = None
    """Where a checkpoint that could not be read is now."""


def before_last_view(path: Path, history: History) -> tuple[Checkpoint, bool] | None:
    """The stream as it was before the view that ends `history`, and whether a commit saved it so.

    None if that state is no longer kept, or is damaged.
    """
    parent = layout.earlier_state(path, history.parent)
    for file in (layout.before_last_view(path, history.commit), parent):
        with suppress(MissingFileError, DamagedCheckpointError):
            earlier = load(file)
            if earlier.history.lines.size == history.lines.last_start():
                return earlier, file == parent
    return None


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
                    intact = replace(intact, history=intact.history.marked(marks))
            unreadable = held.work / "unreadable.h5" if path.exists() else None
            held.revert(intact, keep_as=unreadable)
            return Rollback(intact, [], unreadable)
        earlier = _before_last_commit(path, history)
        if earlier is None:
            raise MissingFileError(f"{path}: {_why_not(path, history)}")
        undone = [*history.rolled_back, *history.hashes[len(earlier.history.hashes) :]]
        marked = replace(earlier.history.marked(undone), replaced=history.replaced)
        earlier = replace(earlier, history=marked)
        with replacing(_marks(path), like=path) as file:
            file.write(b"\n".join([history.stream.encode(), *marked.rolled_back]))
        held.revert(earlier)
    return Rollback(earlier, history.steps(earlier.history.lines.size))


def _before_last_commit(path: Path, history: History) -> Checkpoint | None:
    file = layout.earlier_state(path, history.parent)
    try:
        return load(file) if file.exists() else None
    except DamagedCheckpointError:
        raise DamagedCheckpointError(
            f"{file}: this earlier state is damaged; {path} is intact, so go on with it or "
            "restore a backup"
        ) from None


def _marks(path: Path) -> Path:
    """A copy of the undone hashes. The earlier states were saved before those were undone."""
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
