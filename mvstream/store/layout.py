"""Where the files that belong to a checkpoint are."""

import os
from contextlib import suppress
from pathlib import Path


def real(path: Path) -> Path:
    """The file itself, if `path` is a symlink."""
    return Path(os.path.realpath(path)) if path.is_symlink() else path


def work_folder(path: Path) -> Path:
    """Holds the lock, the earlier states, the list of known files and the files of a run."""
    return Path(f"{real(path)}.d")


def temporary(path: Path) -> Path:
    """A new name in the work folder, for a file that the next run may delete."""
    return work_folder(path) / f".{os.urandom(8).hex()}.tmp"


def earlier_state(path: Path, commit: str) -> Path:
    """Where the checkpoint of that commit is kept once a later one has replaced it."""
    return work_folder(path) / f"state-{commit}.h5"


def before_last_view(path: Path, commit: str) -> Path:
    """Where the stream is kept as it was before that commit's last view, if no commit saved it."""
    return work_folder(path) / f"before-last-{commit}.h5"


def earlier_states(path: Path) -> dict[int, Path]:
    """The kept states by their count of commits, newest first."""
    files = work_folder(path).glob("state-*-*.h5")
    counts = {file: file.name.split("-")[1] for file in files}
    found = {int(count): file for file, count in counts.items() if count.isdecimal()}
    return dict(sorted(found.items(), reverse=True))


def results_folder(path: Path) -> Path:
    """`model.results` for `model.h5`. Any other suffix stays, or `m.1` and `m.2` would share it."""
    return Path(f"{path.with_suffix('') if path.suffix == '.h5' else path}.results")


def noted_results(path: Path) -> Path:
    """Names the last folder that --out gave, from the work folder."""
    return work_folder(path) / "out"


def result_folders(path: Path, out: Path | None = None) -> list[Path]:
    """The one that --out names now, the usual one, and the last that --out named."""
    folders = [out, results_folder(path)] if out else [results_folder(path)]
    with suppress(FileNotFoundError, PermissionError):
        folders.append(work_folder(path) / os.fsdecode(noted_results(path).read_bytes()))
    return [folder.resolve() for folder in folders]
