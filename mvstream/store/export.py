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
from mvstream.store.atomic import replacing
from mvstream.store.checkpoint import Checkpoint, refuse_checkpoint
from mvstream.store.results import labels_csv
from mvstream.view import public_ids


def export_labels(checkpoint: Checkpoint, source: Path, path: Path) -> None:
    """Write the format that the suffix names. All but CSV keep the ids exact."""
    suffix = path.suffix.lower()
    if suffix not in _WRITERS:
        raise SettingsError(
            f"{path}: cannot write {suffix} files; name a .csv, .parquet, .npz or .h5 file"
        )
    refuse_checkpoint(path)
    with replacing(path, like=source) as file:
        _WRITERS[suffix](file, checkpoint)


def _csv(file: BinaryIO, checkpoint: Checkpoint) -> None:
    file.writelines(labels_csv(checkpoint.state))


def _npz(file: BinaryIO, checkpoint: Checkpoint) -> None:
    np.savez(file, ids=public_ids(checkpoint.state.ids), **_arrays(checkpoint))


def _hdf5(file: BinaryIO, checkpoint: Checkpoint) -> None:
    ids = checkpoint.state.ids
    image = io.BytesIO()  # the HDF5 library does not recover from a full disk
    with h5py.File(image, "w") as root:
        utf8 = h5py.string_dtype("utf-8", ids.itemsize)
        root["ids"] = ids.view(utf8) if ids.dtype.kind == "S" else ids
        root.update(_arrays(checkpoint))
    file.write(image.getbuffer())


def _parquet(file: BinaryIO, checkpoint: Checkpoint) -> None:
    """The columns of the CSV. DuckDB writes only to a path, so they pass through a private one."""
    import duckdb

    ids, clustering = public_ids(checkpoint.state.ids), checkpoint.clustering
    if ids.dtype.kind == "U":
        ids = ids.astype(object)  # DuckDB would make an enum of the texts, 25 times more slowly
    columns = {"id": ids, "label": clustering.labels, "confidence": clustering.confidence}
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


_WRITERS: dict[str, Callable[[BinaryIO, Checkpoint], None]] = {
    "": _csv,
    ".csv": _csv,
    ".txt": _csv,
    ".parquet": _parquet,
    ".npz": _npz,
    ".h5": _hdf5,
    ".hdf5": _hdf5,
}


def _arrays(checkpoint: Checkpoint) -> dict[str, Any]:
    return {
        name: vars(checkpoint.clustering)[name] for name in ("embedding", "labels", "confidence")
    }
