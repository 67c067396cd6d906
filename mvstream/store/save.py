"""Save a stream that was continued in memory, away from its lock."""

from dataclasses import replace
from pathlib import Path

from mvstream.errors import BusyError, SettingsError
from mvstream.store.checkpoint import Checkpoint, is_checkpoint
from mvstream.store.layout import results_folder
from mvstream.store.writer import writer


def save(path: Path, checkpoint: Checkpoint, force: bool, wait: float) -> None:
    """Commit as a successor of the file at `path`; with `force`, in place of whatever is there.

    A results folder beside it is kept in step, but none is made.
    """
    results, ours = results_folder(path), checkpoint.history
    with writer(path, results if results.is_dir() else None, wait) as held:
        parent = ""
        if path.exists() and not force:
            theirs = held.load().history if is_checkpoint(path) else None
            if not theirs or theirs.stream != ours.stream:
                raise SettingsError(f"{path}: holds something else; force=True overwrites it")
            undone = theirs.rolled_back & set(ours.hashes[: len(theirs.hashes) + 1])
            if not ours.lines.startswith(theirs.lines) or (undone and ours.commit != theirs.commit):
                raise BusyError(
                    f"{path}: was updated or rolled back since this model left it; load it again, "
                    "or overwrite it with force=True"
                )
            if ours.lines == theirs.lines:
                return
            parent = theirs.commit
        held.commit(replace(checkpoint, history=replace(ours, commit=parent)))
