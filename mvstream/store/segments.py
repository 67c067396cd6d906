"""The older part of the log of changes, in files that never change.

A file is written before the commit that lists it, and is named by a hash of its content. So the
checkpoint alone says which files are true, whatever a crash, a rollback or a restored backup left.
"""

import io
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np
from xxhash import xxh3_64_intdigest

from mvstream.explain.changes import SEGMENT, STEP, Changes, Log, compacted
from mvstream.explain.selection import Selection
from mvstream.store.atomic import make_folder, replacing, restrict, sync_folder, writing

FOLDER = "changes"
SEGMENT_BYTES = 1 << 15
"""Changes leave the checkpoint once they take this much, which is about 2,000 of them."""


def sealed(log: Log, views: int, stream: str, results: Path, like: Path) -> Log:
    """The log with its older changes moved to files, if they are many.

    Those of the newest view stay, since a later reading may replace that view.
    """
    if sum(part.size_before(views) for part in log.recent) < SEGMENT_BYTES:
        return log
    segments, recent = [], []
    for part in compacted(log.recent):
        if not part.size_before(views):
            recent.append(part)
            continue
        for piece in part.pieces():
            is_older = piece.each(piece.steps["view"] < views)
            if is_older.any():
                segments.append(_filed(piece.where(is_older), stream, results, like))
            recent.append(piece.where(~is_older))
    filed = np.append(log.segments, np.array(segments, SEGMENT))
    return replace(log, segments=filed, recent=tuple(recent))


def _filed(older: Changes, stream: str, results: Path, like: Path) -> tuple[int, ...]:
    """Write changes to a file of their own, and give its entry in the log."""
    data = io.BytesIO()
    # h5py leaves metadata on the types of texts, which `np.save` would warn of.
    for array in (older.ids.view(older.ids.dtype.str), older.events, older.steps.view(STEP)):
        np.save(data, array)
    segment = (*older.steps["view"][[0, -1]].tolist(), xxh3_64_intdigest(data.getbuffer()))
    with writing(results):
        for folder in (results, results / FOLDER):
            make_folder(folder, like=like)
            sync_folder(folder.parent)
    with replacing(results / FOLDER / _name(stream, *segment), like=like) as file:
        file.write(data.getbuffer())
    return segment


def read_changes(
    log: Log, stream: str, folders: Sequence[Path], selection: Selection
) -> Iterator[Changes | str]:
    """The selected changes, oldest first, with a warning in place of any that cannot be listed."""
    if log.first_view > max(selection.first_view, 1):
        yield f"changes before view {log.first_view} are not known: release 0.1.0 kept none"
    lost: list[int] = []
    for first, last, digest in log.segments.tolist():
        if last >= selection.first_view:
            name = _name(stream, first, last, digest)
            found = (_read(folder / FOLDER / name, digest) for folder in folders)
            if changes := next(filter(None, found), None):
                yield selection.pick(changes)
            else:
                lost += [first, last]
    yield from (selection.pick(piece) for part in log.recent for piece in part.pieces())
    if lost:
        yield (
            f"changes between views {lost[0]} and {lost[-1]} are left out: their files in the "
            f"results' folder `{FOLDER}` are missing or damaged; restore them, or give --out"
        )


def drop_segments(results: Path, stream: str, views: int | None = None) -> None:
    """Delete the files of any other stream, and those that go past this one's `views`."""
    with writing(results):
        for file in (results / FOLDER).glob("*-*-*-*.npys"):
            owner, _, last, _ = file.name.split("-", 3)
            if owner != stream or (views is not None and last.isdecimal() and int(last) > views):
                file.unlink()
        with suppress(OSError):
            (results / FOLDER).rmdir()


def restrict_segments(results: Path, like: Path) -> None:
    """Make the files as private as `like`."""
    for file in (results / FOLDER).glob("*.npys"):
        restrict(file, like=like)


def _name(stream: str, first: int, last: int, digest: int) -> str:
    return f"{stream}-{first:06d}-{last:06d}-{digest:016x}.npys"


def _read(path: Path, digest: int) -> Changes | None:
    with suppress(OSError):
        if xxh3_64_intdigest(data := path.read_bytes()) == digest:
            file = io.BytesIO(data)
            return Changes(ids=np.load(file), events=np.load(file), steps=np.load(file))
    return None
