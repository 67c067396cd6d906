"""Write the current labels to a file of the user's choice."""

import zipfile
from collections.abc import Callable
from pathlib import Path
from typing import Any, BinaryIO

import h5py
import numpy as np

from mvstream.errors import SettingsError
from mvstream.imsc.state import State
from mvstream.numerics.blocks import row_blocks
from mvstream.numerics.tall import Tall
from mvstream.store import container
from mvstream.store.atomic import replacing
from mvstream.store.checkpoint import refuse_checkpoint
from mvstream.store.results import label_columns, labels_csv
from mvstream.view import public_ids

GROUP_ROWS = 1 << 20
"""The rows in each group of a Parquet file. It is pyarrow's own choice."""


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


def _arrays(state: State, detailed: bool) -> dict[str, Tall]:
    assert state.clustering is not None
    columns = label_columns(state, detailed)
    return {"embedding": state.clustering.embedding, "labels": columns.pop("label"), **columns}


def _csv(file: BinaryIO, state: State, detailed: bool) -> None:
    file.writelines(labels_csv(state, detailed))


def _npz(file: BinaryIO, state: State, detailed: bool) -> None:
    """As `np.savez` would write it, if that did not need each array whole."""
    with zipfile.ZipFile(file, "w") as archive:
        for name, array in {"ids": state.ids, **_arrays(state, detailed)}.items():
            text = array.dtype.kind == "S"
            dtype = np.dtype(f"U{array.dtype.itemsize}" if text else array.dtype)
            with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                header = {"descr": dtype.str, "fortran_order": False, "shape": array.shape}
                np.lib.format.write_array_header_1_0(member, header)
                for rows in row_blocks(len(array), array.nbytes // len(array)):
                    block = public_ids(array[rows]) if text else array[rows]
                    member.write(np.ascontiguousarray(block, dtype).tobytes())


def _hdf5(file: BinaryIO, state: State, detailed: bool) -> None:
    ids = state.ids
    ids = ids.view(h5py.string_dtype("utf-8", ids.itemsize)) if ids.dtype.kind == "S" else ids
    container.write(file, b"", {"ids": ids, **_arrays(state, detailed)}, lambda _: None)


def _parquet(file: BinaryIO, state: State, detailed: bool) -> None:
    """The columns of the CSV."""
    import pyarrow as pa
    from pyarrow import parquet

    columns = label_columns(state, detailed)

    def group(start: int) -> Any:
        rows = slice(start, start + GROUP_ROWS)
        ids = state.ids[rows]
        if ids.dtype.kind == "S":  # from the array itself, pyarrow would keep the padding
            ids = pa.array(ids.tolist(), pa.string())
        return pa.table({"id": ids} | {name: values[rows] for name, values in columns.items()})

    first = group(0)
    with parquet.ParquetWriter(file, first.schema, use_dictionary=["label"]) as writer:
        for start in range(0, len(state.ids), GROUP_ROWS):
            writer.write_table(group(start) if start else first)


_WRITERS: dict[str, Callable[[BinaryIO, State, bool], None]] = {
    "": _csv,
    ".csv": _csv,
    ".txt": _csv,
    ".parquet": _parquet,
    ".npz": _npz,
    ".h5": _hdf5,
    ".hdf5": _hdf5,
}
