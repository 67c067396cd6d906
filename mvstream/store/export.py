"""Write the current labels to a file of the user's choice."""

import errno
import io
import shutil
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any, BinaryIO

import h5py
import numpy as np

from mvstream.errors import SettingsError
from mvstream.imsc.state import State
from mvstream.store.atomic import replacing
from mvstream.store.checkpoint import refuse_checkpoint
from mvstream.store.results import label_columns, labels_csv
from mvstream.view import public_ids


def export_labels(state: State, source: Path, path: Path, detailed: bool) -> None:
    """Write the format that the suffix names. All but CSV keep the ids exact."""
    suffix = path.suffix.lower()
    if suffix not in _WRITERS:
        raise SettingsError(
            f"{path}: cannot write {suffix} files; name a .csv, .parquet, .npz or .h5 file"
        )
    refuse_checkpoint(path)
    with replacing(path, like=source) as file:
        _WRITERS[suffix](file, state, detailed)


def _arrays(state: State, detailed: bool) -> dict[str, Any]:
    assert state.clustering is not None
    columns = label_columns(state, detailed)
    return {"embedding": state.clustering.embedding, "labels": columns.pop("label"), **columns}


def _csv(file: BinaryIO, state: State, detailed: bool) -> None:
    file.writelines(labels_csv(state, detailed))


def _npz(file: BinaryIO, state: State, detailed: bool) -> None:
    np.savez(file, ids=public_ids(state.ids), **_arrays(state, detailed))


def _hdf5(file: BinaryIO, state: State, detailed: bool) -> None:
    ids = state.ids
    image = io.BytesIO()  # the HDF5 library does not recover from a full disk
    with h5py.File(image, "w") as root:
        utf8 = h5py.string_dtype("utf-8", ids.itemsize)
        root["ids"] = ids.view(utf8) if ids.dtype.kind == "S" else ids
        root.update(_arrays(state, detailed))
    file.write(image.getbuffer())


def _parquet(file: BinaryIO, state: State, detailed: bool) -> None:
    """The columns of the CSV. DuckDB writes only to a path, so they pass through a private one."""
    import duckdb

    ids = public_ids(state.ids)
    if ids.dtype.kind == "U":
        ids = ids.astype(object)  # DuckDB would make an enum of the texts, 25 times more slowly
    columns = {"id": ids} | label_columns(state, detailed)
    with tempfile.TemporaryDirectory() as folder, duckdb.connect() as database:
        table = Path(folder, "labels.parquet")
        database.execute("SET enable_progress_bar = false")
        database.register("labels", columns)
        try:
            database.table("labels").write_parquet(str(table))
        except duckdb.IOException as error:
            raise OSError(errno.EIO, str(error)) from error
        with table.open("rb") as written:
            shutil.copyfileobj(written, file)


_WRITERS: dict[str, Callable[[BinaryIO, State, bool], None]] = {
    "": _csv,
    ".csv": _csv,
    ".txt": _csv,
    ".parquet": _parquet,
    ".npz": _npz,
    ".h5": _hdf5,
    ".hdf5": _hdf5,
}
