"""The labelled sets, Fashion-MNIST, and generated views."""

import csv
import gzip
import os
from pathlib import Path
from typing import Any

import h5py
import numpy as np
from numpy.typing import NDArray
from scipy import sparse

Array = NDArray[Any]
FASHION = Path(os.environ.get("FASHION_MNIST", "/usr/share/datasets/fashion-mnist"))


def names(folder: Path) -> list[str]:
    """The sets in a folder: NAME.h5, each with `views/*` and `labels`."""
    return sorted(path.stem for path in folder.glob("*.h5"))


def load(folder: Path, name: str) -> tuple[list[Array], Array]:
    """A set's views, and its classes numbered from 0."""
    with h5py.File(folder / f"{name}.h5") as file:
        views = [view[:] for _, view in sorted(file["views"].items())]
        return views, np.unique(file["labels"][:], return_inverse=True)[1]


def fashion(by_columns: bool = False) -> tuple[list[Array], Array]:
    """The 70,000 images, each cut into 7 strips of 4 pixel rows, or columns."""

    def read(kind: str, offset: int) -> Array:
        files = (FASHION / f"{part}-{kind}-ubyte.gz" for part in ("train", "t10k"))
        parts = [np.frombuffer(gzip.decompress(f.read_bytes()), "u1", offset=offset) for f in files]
        return np.concatenate(parts)

    images = read("images-idx3", 16).reshape(-1, 28, 28)
    strips = np.split((images.mT if by_columns else images).reshape(-1, 784), 7, axis=1)
    return [strip.copy() for strip in strips], read("labels-idx1", 8)


def classes(n: int, count: int) -> Array:
    """The true classes of generated instances."""
    return np.random.default_rng(n).integers(count, size=n)


def gaussian_view(truth: Array, columns: int, seed: int, signal: float = 0.4) -> Array:
    """Unit normal noise about class centres whose coordinates have deviation `signal`."""
    rng = np.random.default_rng(seed)
    centres = signal * rng.standard_normal((truth.max() + 1, columns), np.float32)
    return centres[truth] + rng.standard_normal((len(truth), columns), np.float32)


def count_view(truth: Array, columns: int, seed: int, words: int = 50) -> Any:
    """Documents of Zipf-distributed words, a third of them from their class's own ranking."""
    rng = np.random.default_rng(seed)
    ranks = (columns ** rng.random((len(truth), words))).astype(np.int64) - 1
    shift = rng.integers(columns, size=truth.max() + 1)[truth, None]
    chosen = (ranks + shift * (np.arange(words) % 3 == 0)) % columns
    entries = np.ones(chosen.size, np.float32), (np.arange(chosen.size) // words, chosen.ravel())
    return sparse.csr_array(entries, shape=(len(truth), columns))


def save_views(views: Any, prefix: str = "view") -> list[str]:
    """Write each view as NPY, or sparse NPZ, and return the file names."""
    files = []
    for number, view in enumerate(views):
        files.append(f"{prefix}{number}.{'npz' if sparse.issparse(view) else 'npy'}")
        if sparse.issparse(view):
            sparse.save_npz(files[-1], view, compressed=False)
        else:
            np.save(files[-1], view)
    return files


def references(folder: Path) -> dict[str, dict[str, str]]:
    """By set: whether it is for `develop` or `check`, and what the peers score on it."""
    with (folder / "scores.csv").open() as file:
        return {row["set"]: row for row in csv.DictReader(file)}
