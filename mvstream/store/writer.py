"""Commit a checkpoint. A commit takes effect at the rename in `_install`."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path

from mvstream.errors import BusyError, WriteError
from mvstream.imsc.state import State
from mvstream.store import layout, ownership
from mvstream.store.atomic import (
    completing,
    give_access,
    new_file,
    replacing,
    restrict,
    start_syncing,
    sync_folder,
    writing,
)
from mvstream.store.checkpoint import Checkpoint, as_saved, is_checkpoint, load, scratch_file, write
from mvstream.store.history import History
from mvstream.store.lock import locked
from mvstream.store.results import Results
from mvstream.store.segments import drop_segments, sealed

KEPT_STATES = 5
"""How many times in a row `rollback` works. Each kept state takes a checkpoint's disk space."""


class Writer:
    """The right to change a checkpoint and its results. `writer` gives one."""

    def __init__(self, path: Path, results: Results | None) -> None:
        self.path, self.results = path, results
        self._started = False
        self.work = layout.work_folder(path)
        self._saved: History | None = None
        self._identity = _identity(path)
        self._staged_for = ""
        self._forced = self.work / "forced"
        """Names a commit that may delete what the stream before it left, until that is done."""

    def start(self, *, force: bool, force_option: str = "--force") -> None:
        """Get ready to save a stream that is new here. Only `force` lets it replace another."""
        ownership.refuse_namesake(self.path, self.results)
        self._started = True
        if force:
            with replacing(self._forced, like=self.path) as file:
                file.write(self._next_commit(History()).encode())
        else:
            ownership.refuse_to_start_over(self.path, self.results, force_option)

    def load(self) -> Checkpoint:
        """Read the checkpoint, and finish or clear what an interrupted run left."""
        checkpoint = load(self.path)
        self._finish_forced_start(checkpoint.history)
        ownership.refuse_foreign_files(self.path, self.results, checkpoint.history)
        self._saved = checkpoint.history
        self._prune(checkpoint.history)
        if self.results:
            self.results.restore(checkpoint)
            self._note_results_folder()
        return checkpoint

    def anticipate(self, state: State) -> None:
        """Start to save the large U of a state that is about to be clustered and committed."""
        if (begun := scratch_file(state)) and begun.path:
            start_syncing(begun.path)

    def stage(self, state: State, history: History) -> None:
        """Write a labels file that will appear with the commit that follows `history`."""
        if self.results:
            self.results.stage(self._next_commit(history), state)

    def commit(self, checkpoint: Checkpoint, before_last: Checkpoint | None = None) -> Checkpoint:
        """Save a checkpoint and its results. Go on from the one that is returned.

        `before_last` is the stream without its last view, to be kept so that a later reading can
        replace that view. It is needed only if no commit saved it.
        """
        history, before = checkpoint.history, self._saved
        self.stage(checkpoint.state, history)
        self._note_results_folder()
        follows = before is not None and before.commit == history.commit
        history = replace(history, commit=self._next_commit(history), parent=history.commit)
        checkpoint = replace(checkpoint, history=history)
        if self.results:
            views, folder = checkpoint.state.views, self.results.folder
            log = sealed(checkpoint.log, views, history.stream, folder, like=self.path)
            checkpoint = replace(checkpoint, log=log)
        if before_last:
            kept = layout.before_last_view(self.path, history.commit)
            with replacing(kept, like=self.path) as file:
                write(file, before_last)
        earlier = layout.earlier_state(self.path, history.parent)
        offsets = self._install(checkpoint, keep_as=earlier if follows else None)
        checkpoint = as_saved(checkpoint, self.path, offsets)
        self._finish_forced_start(history)
        if self.results and before:
            self.results.publish(checkpoint, before.lines)
        elif self.results:
            self.results.restore(checkpoint)
        if self.results and self._started and checkpoint.state.views == 2:
            self.results.drop_first_labels()
        return checkpoint

    def revert(self, earlier: Checkpoint, keep_as: Path | None = None) -> None:
        """Make an earlier checkpoint the current one, here and in the results."""
        self._install(earlier, keep_as)
        usual = layout.results_folder(self.path).resolve()
        for folder in layout.result_folders(self.path):
            results = Results(folder, self.path)
            unclaimed = folder == usual and folder.is_dir() and results.stream() is None
            if unclaimed or results.stream() == earlier.history.stream:
                results.restore(earlier)
                drop_segments(folder, earlier.history.stream, earlier.state.views)

    def tidy(self) -> None:
        """Remove the scratch files, and what a commit that failed has left."""
        for temporary in self.work.glob(".*.tmp"):
            temporary.unlink(missing_ok=True)
        if self._staged_for and self._identity == _identity(self.path):
            if self._saved:
                self._prune(self._saved)
            if self.results:
                self.results.settle(None)
                with suppress(OSError):
                    self.results.folder.rmdir()

    def _finish_forced_start(self, history: History) -> None:
        """Delete what the overwritten stream left, now that the new one is saved."""
        with writing(self.work), suppress(FileNotFoundError):
            if self._forced.read_bytes() == history.commit.encode():
                self._prune(history)
                if self.results:
                    self.results.clear()
                    drop_segments(self.results.folder, history.stream)
            self._forced.unlink()

    def _note_results_folder(self) -> None:
        """Remember a folder that --out named, so that `rollback` finds it."""
        if self.results and self.results.folder.resolve() not in layout.result_folders(self.path):
            relative = os.path.relpath(self.results.folder.resolve(), self.work.resolve())
            with replacing(layout.noted_results(self.path), like=self.path) as file:
                file.write(os.fsencode(relative))

    def _next_commit(self, history: History) -> str:
        self._staged_for = self._staged_for or os.urandom(4).hex()
        return f"{_count(history.commit) + 1:06d}-{self._staged_for}"

    def _install(self, checkpoint: Checkpoint, keep_as: Path | None) -> dict[str, int]:
        """Make a checkpoint the current one, and tell the offset of each of its arrays."""
        target, begun = layout.real(self.path), scratch_file(checkpoint.state)
        temporary = begun.path if begun and begun.path else layout.temporary(self.path).absolute()
        with writing(self.path):
            if begun:
                give_access(temporary, like=target)
            descriptor = os.dup(begun.descriptor) if begun else new_file(temporary, like=target)
            with completing(descriptor) as file:
                offsets = write(file, checkpoint, temporary)
            if keep_as:
                _keep(target, keep_as)
            if _identity(target) != self._identity:
                raise BusyError(f"{self.path}: another process changed it meanwhile; run again")
            temporary.replace(target)
            sync_folder(target.parent)
        self._saved, self._staged_for, self._identity = checkpoint.history, "", _identity(target)
        self._prune(checkpoint.history)
        return offsets

    def _prune(self, history: History) -> None:
        """Delete the kept files that the stream can no longer return to."""
        now = _count(history.commit)
        states = layout.earlier_states(self.path)
        kept = {file for count, file in states.items() if now - KEPT_STATES <= count < now}
        commits = [history.commit, *(file.stem.removeprefix("state-") for file in kept)]
        kept |= {layout.before_last_view(self.path, commit) for commit in commits}
        with writing(self.work):
            for file in (*states.values(), *self.work.glob("before-last-*.h5")):
                if file in kept:
                    restrict(file, like=self.path)
                else:
                    file.unlink()


@contextmanager
def writer(
    path: Path, out: Path | None, wait: float = 0.0, keep: int | None = None
) -> Iterator[Writer]:
    """Lock the checkpoint at `path`, which need not exist.

    Results go to `out`, if it is given. Only the newest `keep` labels files stay there.
    """
    if path.exists() and not (path.is_file() and os.access(path, os.W_OK, effective_ids=True)):
        raise WriteError(f"{path}: not a writable file; check the path and its mode")
    with locked(path, wait):
        held = Writer(path, Results(out, path, keep) if out else None)
        with writing(held.work):
            held.tidy()
        try:
            yield held
        finally:
            with suppress(OSError, WriteError):
                held.tidy()
                if not is_checkpoint(path) and not layout.earlier_states(path):
                    for name in ("out", "known", "forced", "lock"):
                        (held.work / name).unlink(missing_ok=True)
                    held.work.rmdir()


def _count(commit: str) -> int:
    return int(commit.partition("-")[0] or 0)


def _identity(path: Path) -> tuple[int, int, int] | None:
    with suppress(FileNotFoundError):
        status = path.stat()
        return status.st_ino, status.st_size, status.st_mtime_ns
    return None


def _keep(file: Path, name: Path) -> None:
    """Give a file a second name; a copy, only where the file system has no hard links."""
    name.unlink(missing_ok=True)
    try:
        os.link(file, name)
    except OSError:
        with file.open("rb") as source, replacing(name, like=file) as copy:
            shutil.copyfileobj(source, copy)
