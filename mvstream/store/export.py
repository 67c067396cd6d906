"""Write the current labels to a file of the user's choice."""

import io
from pathlib import Path

import h5py
import numpy as np

from mvstream.errors import SettingsError
from mvstream.store.atomic import replacing
from mvstream.store.checkpoint import Checkpoint, refuse_checkpoint
from mvstream.store.results import labels_csv
from mvstream.view import public_ids

ARRAY_SUFFIXES = (".npz", ".h5", ".hdf5")


def export_labels(checkpoint: Checkpoint, source: Path, path: Path) -> None:
    """CSV, or by the suffix NPZ or HDF5, which keep ids exact and hold the embedding as well."""
    suffix = path.suffix.lower()
    if suffix not in (*ARRAY_SUFFIXES, ".csv", ".txt", ""):
        raise SettingsError(f"{path}: cannot write {suffix} files; name a .csv, .npz or .h5 file")
    refuse_checkpoint(path)
    ids = checkpoint.state.ids
    with replacing(path, like=source) as file:
        if suffix == ".npz":
            np.savez(file, ids=public_ids(ids), **vars(checkpoint.clustering))
        elif suffix in ARRAY_SUFFIXES:
            image = io.BytesIO()  # HDF5 does not survive a full disk
            with h5py.File(image, "w") as root:
                utf8 = h5py.string_dtype("utf-8", ids.itemsize)
                root["ids"] = ids.view(utf8) if ids.dtype.kind == "S" else ids
                root.update(vars(checkpoint.clustering))
            file.write(image.getbuffer())
        else:
            file.writelines(labels_csv(checkpoint.state))
