"""Commit a checkpoint. The one rename in `_install` is the point before which nothing happened."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path

from mvstream.errors import BusyError, SettingsError, WriteError
from mvstream.imsc.state import State
from mvstream.store import layout
from mvstream.store.atomic import creating, replacing, restrict, sync_folder, writing
from mvstream.store.checkpoint import Checkpoint, is_checkpoint, load, write
from mvstream.store.history import History
from mvstream.store.lock import locked
from mvstream.store.results import Results

KEPT_STATES = 5


class Writer:
    """The right to change a checkpoint and its results. `writer` gives one."""

    def __init__(self, path: Path, results: Results | None) -> None:
        self.path, self.results = path, results
        self.work = layout.work_folder(path)
        self._saved: History | None = None
        self._identity = _identity(path)
        self._staged_for = ""

    def load(self) -> Checkpoint:
        """Read the checkpoint, and finish or clear what an interrupted run left."""
        checkpoint = load(self.path)
        self._saved = checkpoint.history
        self._prune(checkpoint.history)
        if self.results:
            self.claim_results(checkpoint.history.stream)
            self.results.restore(checkpoint)
        return checkpoint

    def claim_results(self, stream: str, *, force: bool = False) -> None:
        """Refuse a folder that another checkpoint writes to, and note one that is not the usual."""
        if not self.results or self.results.folder.resolve() in self._result_folders():
            return
        if not force and self.results.stream() not in (None, stream):
            raise SettingsError(
                f"{self.results.folder}: holds the results of another checkpoint; "
                "choose another --out, or empty it"
            )
        relative = os.path.relpath(self.results.folder.resolve(), self.work.resolve())
        with replacing(self.work / "out", like=self.path) as file:
            file.write(os.fsencode(relative))

    def stage(self, state: State, history: History) -> None:
        """Write a labels file that will appear with the commit that follows `history`."""
        if self.results:
            self.results.stage(self._next_commit(history), state)

    def commit(self, checkpoint: Checkpoint) -> Checkpoint:
        """Save a checkpoint and its results. Go on from the one that is returned."""
        history, before = checkpoint.history, self._saved
        self.stage(checkpoint.state, history)
        follows = before is not None and before.commit == history.commit
        history = replace(history, commit=self._next_commit(history), parent=history.commit)
        checkpoint = replace(checkpoint, history=history)
        earlier = layout.earlier_state(self.path, history.parent)
        self._install(checkpoint, keep_as=earlier if follows else None)
        if self.results and before and follows:
            self.results.publish(checkpoint, before.lines)
        elif self.results:
            self.results.restore(checkpoint, fresh=not history.parent)
        return checkpoint

    def revert(self, earlier: Checkpoint, keep_as: Path | None = None) -> None:
        """Make an earlier checkpoint the current one, here and in the results."""
        self._install(earlier, keep_as)
        usual = layout.results_folder(self.path).resolve()
        for folder in self._result_folders():
            results = Results(folder, self.path)
            if results.stream() == earlier.history.stream or (folder == usual and folder.is_dir()):
                results.restore(earlier)

    def tidy(self) -> None:
        """Remove what a commit that failed has left."""
        for temporary in self.work.glob(".*.tmp"):
            temporary.unlink()
        if self._staged_for and self._identity == _identity(self.path):
            if self._saved:
                self._prune(self._saved)
            if self.results:
                self.results.discard(keep="")
                with suppress(OSError):
                    self.results.folder.rmdir()

    def _next_commit(self, history: History) -> str:
        self._staged_for = self._staged_for or os.urandom(4).hex()
        return f"{_count(history.commit) + 1:06d}-{self._staged_for}"

    def _install(self, checkpoint: Checkpoint, keep_as: Path | None) -> None:
        target = layout.real(self.path)
        temporary = self.work / f".{os.urandom(8).hex()}.tmp"
        with writing(self.path):
            with creating(temporary, like=target) as file:
                write(file, checkpoint)
            if keep_as:
                _keep(target, keep_as)
            if _identity(target) != self._identity:
                raise BusyError(f"{self.path}: another process changed it meanwhile; run again")
            temporary.replace(target)
            sync_folder(target.parent)
        self._saved, self._staged_for, self._identity = checkpoint.history, "", _identity(target)
        self._prune(checkpoint.history)

    def _prune(self, history: History) -> None:
        now = _count(history.commit)
        with writing(self.work):
            for count, file in layout.earlier_states(self.path).items():
                if now - KEPT_STATES <= count < now:
                    restrict(file, like=self.path)
                else:
                    file.unlink()

    def _result_folders(self) -> list[Path]:
        """The usual one, and the last that --out named."""
        folders = [layout.results_folder(self.path)]
        with suppress(FileNotFoundError):
            folders.append(self.work / os.fsdecode((self.work / "out").read_bytes()))
        return [folder.resolve() for folder in folders]


@contextmanager
def writer(path: Path, out: Path | None, wait: float = 0.0) -> Iterator[Writer]:
    """Lock the checkpoint at `path`, which need not exist. Results go to `out`, if it is given."""
    if path.exists() and not (path.is_file() and os.access(path, os.W_OK)):
        raise WriteError(f"{path}: not a writable file; check the path and its mode")
    with locked(path, wait):
        held = Writer(path, Results(out, path) if out else None)
        with writing(held.work):
            held.tidy()
        try:
            yield held
        finally:
            with suppress(OSError, WriteError):
                held.tidy()
                if not is_checkpoint(path) and not layout.earlier_states(path):
                    for name in ("out", "known", "lock"):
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
