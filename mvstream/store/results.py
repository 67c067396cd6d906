"""The result files: derived from the checkpoint, and brought back in line with it after a crash.

Labels are written before the commit, under a hidden name that holds the commit's own, and renamed
after it. history.jsonl is written last, so if it equals the checkpoint's history, all is done.
"""

import json
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

from mvstream.imsc.state import State
from mvstream.store.atomic import creating, make_folder, restrict, writing
from mvstream.store.checkpoint import Checkpoint
from mvstream.store.table import csv_blocks

HISTORY = "history.jsonl"
_LABELS = re.compile(r"labels-(\d{6,})\.csv")
_STAGED = re.compile(r"\.staged\.([\w-]+)\.(.+)")


def labels_name(view: int) -> str:
    """The file of the labels after that view."""
    return f"labels-{view:06d}.csv"


def labels_csv(state: State) -> Iterator[bytes]:
    """The text of a labels file, in blocks."""
    assert state.clustering is not None
    columns = {"label": state.clustering.labels, "confidence": state.clustering.confidence}
    return csv_blocks(state.ids, columns)


@dataclass(frozen=True)
class Results:
    """A folder of results. Its files are as private as the checkpoint."""

    folder: Path
    checkpoint: Path

    def stream(self) -> str | None:
        """Whose results the folder holds."""
        try:
            with (self.folder / HISTORY).open("rb") as file:
                return json.loads(file.readline())["stream"]
        except (OSError, ValueError, KeyError, TypeError):
            return None

    def stage(self, commit: str, state: State) -> None:
        """Write the labels that `commit` will make true."""
        with self._staging(commit, labels_name(state.views)) as file:
            file.writelines(labels_csv(state))

    def publish(self, checkpoint: Checkpoint, before: bytes) -> None:
        """Follow a commit that staged its labels and extended the history lines `before`."""
        history, log = checkpoint.history, self.folder / HISTORY
        if not log.is_file() or log.stat().st_size != len(before):
            self.restore(checkpoint)
            return
        with writing(self.folder):
            self._reveal(history.commit, labels_name(checkpoint.state.views))
            with log.open("ab") as file:
                file.write(history.lines[len(before) :])

    def restore(self, checkpoint: Checkpoint, *, fresh: bool = False) -> None:
        """Make the folder agree with the checkpoint. If `fresh`, no old labels are its own."""
        state, history, log = checkpoint.state, checkpoint.history, self.folder / HISTORY
        with writing(self.folder):
            self.discard(keep=history.commit)
            foreign = fresh or self.stream() not in (None, history.stream)
            current = log.is_file() and log.read_bytes() == history.lines
            exposed = not current or log.stat().st_mode & 0o066 & ~self.checkpoint.stat().st_mode
            for match in self._named(_LABELS):
                if foreign or int(match[1]) > state.views:
                    (self.folder / match[0]).unlink()
                elif exposed:
                    restrict(self.folder / match[0], like=self.checkpoint)
            if foreign:  # or a crash from here on would have the new labels removed as well
                log.unlink(missing_ok=True)
            staged = [match[2] for match in self._named(_STAGED)]
            for name in staged:
                self._reveal(history.commit, name)
            latest = labels_name(state.views)
            if latest not in staged and not (current and (self.folder / latest).exists()):
                self.stage("unfinished", state)
                self._reveal("unfinished", latest)
            if exposed:
                with self._staging("unfinished", HISTORY) as file:
                    file.write(history.lines)
                self._reveal("unfinished", HISTORY)

    def discard(self, keep: str) -> None:
        """Remove what was staged for any commit but `keep`."""
        for match in self._named(_STAGED):
            if match[1] != keep:
                (self.folder / match[0]).unlink()

    def _named(self, pattern: re.Pattern[str]) -> list[re.Match[str]]:
        with suppress(FileNotFoundError):
            matches = (pattern.fullmatch(path.name) for path in self.folder.iterdir())
            return [match for match in matches if match]
        return []

    @contextmanager
    def _staging(self, commit: str, name: str) -> Iterator[BinaryIO]:
        with writing(self.folder / name):
            make_folder(self.folder, like=self.checkpoint)
            with creating(self.folder / f".staged.{commit}.{name}", like=self.checkpoint) as file:
                yield file

    def _reveal(self, commit: str, name: str) -> None:
        (self.folder / f".staged.{commit}.{name}").replace(self.folder / name)
