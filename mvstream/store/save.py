"""Save a stream that was continued in memory, away from its lock."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from mvstream.errors import BusyError, SettingsError
from mvstream.explain.changes import Log
from mvstream.store.checkpoint import Checkpoint, is_checkpoint
from mvstream.store.history import History
from mvstream.store.layout import results_folder
from mvstream.store.writer import writer


def save(path: Path, checkpoint: Checkpoint, force: bool, wait: float) -> Log:
    """Commit as a successor of the file at `path`; with `force`, in place of whatever is there.

    A results folder beside it is kept in step, but none is made. Go on with the log that is
    returned, whose older changes may have moved to that folder.
    """
    results, history = results_folder(path), checkpoint.history
    with writer(path, results if results.is_dir() else None, wait) as held:
        parent = ""
        if force or not path.exists():
            held.start(force=force, force_option="force=True")
        else:
            saved = held.load().history if is_checkpoint(path) else None
            if not saved or saved.stream != history.stream:
                raise SettingsError(f"{path}: holds something else; force=True overwrites it")
            if not _continues(history, saved):
                raise BusyError(
                    f"{path}: was updated or rolled back since this model left it; load it again, "
                    "or overwrite it with force=True"
                )
            if history.lines.size == saved.lines.size:
                return checkpoint.log
            parent = saved.commit
        return held.commit(replace(checkpoint, history=replace(history, commit=parent))).log


def _continues(history: History, saved: History) -> bool:
    """Whether `history` holds all that is saved, and not a view that was undone in the meantime."""
    next_view = history.hashes[len(saved.hashes) :][:1]
    undone = saved.commit != history.commit and np.isin(next_view, saved.rolled_back).any()
    return not undone and history.lines.shared_size(saved.lines) == saved.lines.size
