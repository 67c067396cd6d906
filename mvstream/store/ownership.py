"""Keep a stream from deleting the results and the earlier states of another."""

from pathlib import Path

from mvstream.errors import SettingsError
from mvstream.store import layout
from mvstream.store.checkpoint import stream_of
from mvstream.store.history import History
from mvstream.store.results import Results


def refuse_to_start_over(path: Path, results: Results | None, force: str) -> None:
    """Refuse a new stream where another has left files. `force` is what overrides this."""
    if layout.earlier_states(path):
        raise SettingsError(
            f"{layout.work_folder(path)}: holds the earlier states of another checkpoint; move it "
            f"away, bring that stream back with `rollback`, or overwrite it with {force}"
        )
    if results and results.is_used():
        raise SettingsError(
            f"{results.folder}: holds the results of another checkpoint; move it away, choose "
            f"another name or --out, or overwrite it with {force}"
        )


def refuse_namesake(path: Path, results: Results | None) -> None:
    """`m` and `m.h5` both have `m.results`. Not even by force may one take it from the other."""
    other = path.with_suffix("") if path.suffix == ".h5" else Path(f"{path}.h5")
    if not results or not other.is_file() or other.resolve() == path.resolve():
        return
    if (owner := results.stream()) and owner == stream_of(other):
        raise SettingsError(
            f"{results.folder}: holds the results of another checkpoint, {other}; choose another "
            "name or --out"
        )


def refuse_foreign_files(path: Path, results: Results | None, history: History) -> None:
    """Refuse to continue a stream among the files of another, as after `mv other.h5 model.h5`."""
    own = (None, history.stream)
    if results and results.stream() not in own:
        raise SettingsError(
            f"{results.folder}: holds the results of another checkpoint; move it away, or choose "
            "another --out"
        )
    newest = next(iter(layout.earlier_states(path).values()), None)
    is_parent = newest == layout.earlier_state(path, history.parent)
    if newest and not is_parent and stream_of(newest) not in own:
        raise SettingsError(
            f"{layout.work_folder(path)}: holds the earlier states of another checkpoint; move it "
            "away or delete it"
        )
