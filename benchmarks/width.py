"""Every command, format and interface, on a small and a large generated stream."""

import shlex
import sys
from collections.abc import Iterator
from pathlib import Path

import h5py
import numpy as np
import pandas as pd
from scipy.io import savemat

from benchmarks import data
from benchmarks.process import CONFIGS, MVSTREAM, Cost, measure, reset, start, update
from benchmarks.tables import markdown

SIZES = (3000, 300_000)
COLUMNS, CLUSTERS = 40, 12
WIDE = 200, 20_000
LOG_ROWS, LOG_IDS = 1_000_000, 5000
_API = (
    "import mvstream, numpy as np; "
    "mvstream.IMSC.load('model.h5').partial_fit(np.load('view2.npy')).save('model.h5')"
)


def tables(_folder: Path) -> str:
    small, large = (dict(_cases(n)) for n in SIZES)
    header = ("case", *(f"{n:,} rows" for n in SIZES))
    by_size = markdown(header, [(case, small[case], large[case]) for case in small])
    return f"{by_size}\n\n{markdown(('case', 'cost'), list(_other_tables()))}"


def _other_tables() -> Iterator[tuple[str, Cost]]:
    """A wide table, and a long log."""
    truth = data.classes(WIDE[0], CLUSTERS)
    views = [data.gaussian_view(truth, WIDE[1], seed, 0.6) for seed in range(3)]
    files = data.save_views(views)
    start(files[:2], CLUSTERS)
    _save_tables(views[2])
    for title, file in (("NPY", files[2]), ("CSV", "view.csv"), ("Parquet", "view.parquet")):
        yield f"`update`, {WIDE[0]} × {WIDE[1]:,}, {title}", update(file)

    rng = np.random.default_rng(0)
    ids = rng.integers(LOG_IDS, size=LOG_ROWS)
    log = pd.DataFrame(data.gaussian_view(ids % CLUSTERS, 4, 0, 1).round(3)).add_prefix("x")
    log["id"] = np.char.add("pump-", ids.astype(str))
    log["time"] = np.datetime64("2026-03-13T00:00:00") + np.sort(
        rng.integers(864_000, size=LOG_ROWS)
    )
    for title, form in (("ISO 8601", None), ("day-first", "%d.%m.%Y %H:%M:%S")):
        log.to_csv("log.csv", index=False, date_format=form)
        options = (
            "--time-column",
            "time",
            "--every",
            "1d",
            "-k",
            CLUSTERS,
            "--final-only",
            "--force",
        )
        cost = measure(MVSTREAM, "init", "new.h5", "log.csv", *options)
        yield f"`init`, a CSV log of {LOG_ROWS:,} rows in ten days, {title} times", cost


def _save_tables(view: data.Array) -> None:
    table = pd.DataFrame(view).add_prefix("x")
    table.to_csv("view.csv", index=False)
    table.to_parquet("view.parquet")


def _cases(n: int) -> Iterator[tuple[str, Cost]]:
    truth = data.classes(n, CLUSTERS)
    views = [data.gaussian_view(truth, COLUMNS, seed, 0.6) for seed in range(3)]
    files = data.save_views(views)
    np.save("truth.npy", truth)
    yield "`--help`", measure(MVSTREAM, "--help")
    yield "`init`, two views", measure(MVSTREAM, "init", "new.h5", *files[:2], "-k", 12, "--force")
    start(files[:2], CLUSTERS)
    for title, file in _formats(views[2]):
        yield f"`update`, {title}", update(file)
    piped = f"cat view2.npy | {shlex.quote(MVSTREAM)} update model.h5 -"
    yield "`update`, NPY on stdin", measure("sh", "-c", piped, before=reset)
    yield "Python: `load`, `partial_fit`, `save`", measure(sys.executable, "-c", _API, before=reset)
    yield "`update -k`", update("-k", 20)
    yield "`rollback`", measure(MVSTREAM, "rollback", "model.h5", before=_updated)
    _updated()
    for title, *arguments in [
        ("`update`, a duplicate", "update", "model.h5", files[2]),
        ("`status`", "status", "model.h5"),
        ("`labels`", "labels", "model.h5"),
        ("`labels --details`", "labels", "model.h5", "--details"),
        ("`explain`", "explain", "model.h5"),
        ("`changes`", "changes", "model.h5"),
        ("`predict`", "predict", "model.h5", files[2]),
        ("`rmvc`, three views", "rmvc", *files),
        ("`score`", "score", "model.results/labels-000003.csv", "truth.npy"),
        ("`inspect`, CSV", "inspect", "view.csv"),
        ("`report`", "report", "model.h5", "-o", "report.html"),
    ]:
        yield title, measure(MVSTREAM, *arguments)

    start(files[:2], CLUSTERS, "--config", CONFIGS / "imsc-paper.toml")
    yield "`update`, `imsc-paper.toml`", update(files[2])
    names = np.array([f"machine-{number:07d}" for number in range(n)])
    for number, view in enumerate(views):
        rows = np.random.default_rng(number).permutation(n)[: n * 9 // 10]
        np.savez(f"named{number}.npz", X=view[rows], ids=names[rows])
    start(["named0.npz", "named1.npz"], CLUSTERS)
    yield "`update`, text ids, shuffled, 10% missing", update("named2.npz")
    files = data.save_views(data.count_view(truth, 1_000_000, seed) for seed in range(3))
    start(files[:2], CLUSTERS)
    yield "`update`, sparse, a million columns, 50 entries a row", update(files[2])


def _updated() -> None:
    update("view2.npy", runs=1)


def _formats(view: data.Array) -> list[tuple[str, str]]:
    np.savez("view.npz", X=view)
    np.savez_compressed("packed.npz", X=view)
    savemat("view.mat", {"X": view})
    for name, compression in (("view.h5", None), ("packed.h5", "gzip")):
        with h5py.File(name, "w") as file:
            file.create_dataset("X", data=view, compression=compression)
    with h5py.File("view.h5ad", "w") as file:
        file.attrs["encoding-type"] = "anndata"
        file["X"] = view
        file["obs/_index"] = np.arange(len(view)).astype(str).astype(object)
        file["obs"].attrs.update({"_index": "_index", "encoding-type": "dataframe"})
    _save_tables(view)
    return [
        ("NPY", "view2.npy"),
        ("NPZ", "view.npz"),
        ("compressed NPZ", "packed.npz"),
        ("HDF5", "view.h5"),
        ("gzip HDF5", "packed.h5"),
        ("AnnData", "view.h5ad"),
        ("MATLAB v5", "view.mat"),
        ("CSV", "view.csv"),
        ("Parquet", "view.parquet"),
    ]
