"""Folders that are one input: a Zarr store, or the output of 10x Genomics' Cell Ranger."""

import os
from pathlib import Path

from mvstream.views.formats.matrix_market import MATRIX_NAME

ZARR_FILES = ("zarr.json", ".zgroup", ".zarray")


def main_file(folder: Path) -> Path | None:
    """The file that marks a folder as one input, or None for any other path."""
    try:
        names = os.listdir(folder)  # noqa: PTH208
    except OSError:
        return None
    matrices = list(filter(MATRIX_NAME.fullmatch, names))
    found = [name for name in ZARR_FILES if name in names] or matrices * (len(matrices) == 1)
    return folder / found[0] if found else None
