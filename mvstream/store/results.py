"""The result files: derived from the checkpoint, and brought back in line with it after a crash.

Labels are written to a hidden folder before the commit, and moved into place after it.
history.jsonl is written last, so if it ends as the checkpoint's history does, all is done. A usual
update therefore neither lists the folder nor reads the history, however long the stream.
"""

import json
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from mvstream.explain.details import details
from mvstream.frozen import frozen
from mvstream.imsc.state import State
from mvstream.numerics.disk import start_flushing
from mvstream.numerics.tall import Tall
from mvstream.store.atomic import creating, make_folder, restrict, writing
from mvstream.store.checkpoint import Checkpoint
from mvstream.store.lines import Lines
from mvstream.store.segments import restrict_segments
from mvstream.store.table import csv_blocks

HISTORY = "history.jsonl"
COMPARED_BYTES = 1 << 16
"""This much of the end of history.jsonl, about a hundred lines, is checked on every run."""
FLUSHED_BYTES = 1 << 18
"""The disk takes a longer block of labels at once, while the next ones are formatted."""
_LABELS = re.compile(r"labels-(\d{6,})\.csv")
_NO_COMMIT = "repair"


def labels_name(view: int) -> str:
    """The file of the labels after that view."""
    return f"labels-{view:06d}.csv"


def label_columns(state: State, detailed: bool) -> dict[str, Tall]:
    """The columns of a labels file that follow the id."""
    assert state.clustering is not None
    columns: dict[str, Tall] = {
        "label": state.clustering.labels,
        "confidence": state.clustering.confidence,
    }
    return columns | (details(state) if detailed else {})


def labels_csv(state: State, detailed: bool = False) -> Iterator[bytes]:
    """The text of a labels file, in blocks."""
    return csv_blocks(state.ids, label_columns(state, detailed))


@frozen()
class Results:
    """A folder of results. Its files are as private as the checkpoint."""

    folder: Path
    checkpoint: Path
    keep: int | None = None
    """How many labels files to keep; None for all."""

    def stream(self) -> str | None:
        """Whose results the folder holds."""
        try:
            with (self.folder / HISTORY).open("rb") as file:
                return json.loads(file.readline())["stream"]
        except (OSError, ValueError, KeyError, TypeError):
            return None

    def is_used(self) -> bool:
        """Whether the folder holds any results."""
        with writing(self.folder):
            return (self.folder / HISTORY).exists() or bool(self._labels())

    def stage(self, commit: str, state: State) -> None:
        """Write the labels that `commit` will make true."""
        with self._staging(commit, labels_name(state.views)) as file:
            for block in labels_csv(state):
                file.write(block)
                if len(block) > FLUSHED_BYTES:
                    start_flushing(file.fileno(), file.tell() - len(block), len(block))

    def publish(self, checkpoint: Checkpoint, before: Lines) -> None:
        """Follow a commit that staged its labels. Until then the history's lines were `before`."""
        lines = checkpoint.history.lines
        if not self._holds(before):
            self.restore(checkpoint)
            return
        with writing(self.folder):
            self.settle(checkpoint.history.commit)
            with (self.folder / HISTORY).open("ab") as file:
                if (shared := lines.shared_size(before)) < before.size:
                    file.truncate(shared)
                file.writelines(lines.blocks(shared))
            self._keep_newest(self.keep)

    def restore(self, checkpoint: Checkpoint) -> None:
        """Make the folder agree with the checkpoint."""
        state, history, log = checkpoint.state, checkpoint.history, self.folder / HISTORY
        with writing(self.folder):
            current = self._holds(history.lines)
            too_open = current and log.stat().st_mode & 0o066 & ~self.checkpoint.stat().st_mode
            if not current or too_open:
                for view, file in self._labels().items():
                    if view > state.views:
                        file.unlink()
                    else:
                        restrict(file, like=self.checkpoint)
                restrict_segments(self.folder, like=self.checkpoint)
            latest = labels_name(state.views)
            revealed = latest in self.settle(history.commit)
            if not revealed and not (current and (self.folder / latest).exists()):
                self.stage(_NO_COMMIT, state)
                self.settle(_NO_COMMIT)
            if not current or too_open:
                with self._staging(_NO_COMMIT, HISTORY) as text:
                    text.writelines(history.lines.blocks())
                self.settle(_NO_COMMIT)
            self._keep_newest(self.keep)

    def settle(self, commit: str | None) -> list[str]:
        """Move what was staged for `commit` into place and name it. Delete the rest."""
        revealed = []
        with suppress(FileNotFoundError):
            for file in sorted(self._staged.iterdir()):
                owner, _, name = file.name.partition(".")
                if owner == commit:
                    file.replace(self.folder / name)
                    revealed.append(name)
                else:
                    file.unlink()
            self._staged.rmdir()
        return revealed

    def drop_first_labels(self) -> None:
        """`init` keeps labels for its first view only as long as that view is alone."""
        with writing(self.folder):
            (self.folder / labels_name(1)).unlink(missing_ok=True)

    def clear(self) -> None:
        """Delete the labels files and the history."""
        with writing(self.folder):
            self._keep_newest(0)
            (self.folder / HISTORY).unlink(missing_ok=True)

    def _keep_newest(self, count: int | None) -> None:
        if count is not None:
            for _, file in sorted(self._labels().items(), reverse=True)[count:]:
                file.unlink()

    @property
    def _staged(self) -> Path:
        return self.folder / ".staged"

    def _holds(self, lines: Lines) -> bool:
        """Whether history.jsonl is as long as those lines, and ends as they do."""
        start = max(lines.size - COMPARED_BYTES, 0)
        with suppress(OSError), (self.folder / HISTORY).open("rb") as file:
            if os.fstat(file.fileno()).st_size == lines.size:
                file.seek(start)
                return file.read() == lines.text(start)
        return False

    def _labels(self) -> dict[int, Path]:
        with suppress(FileNotFoundError):
            matches = ((_LABELS.fullmatch(file.name), file) for file in self.folder.iterdir())
            return {int(match[1]): file for match, file in matches if match}
        return {}

    @contextmanager
    def _staging(self, commit: str, name: str) -> Iterator[BinaryIO]:
        with writing(self.folder / name):
            for folder in (self.folder, self._staged):
                make_folder(folder, like=self.checkpoint)
            with creating(self._staged / f"{commit}.{name}", like=self.checkpoint) as file:
                yield file
