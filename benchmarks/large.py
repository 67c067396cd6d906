"""The tables of docs/scale.md: a million rows beside k-means, twenty million, and Dask."""

import os
import statistics
from collections.abc import Iterator
from pathlib import Path

import h5py
import numpy as np

from benchmarks import data
from benchmarks.process import MVSTREAM, Cost, measure, our_scores, peer, start, update
from benchmarks.tables import markdown

ROUNDS = 5
"""Rival commands take turns so many times, so that a slow spell of the machine hits them all."""
LARGE_ROWS, LARGE_COLUMNS, WRITTEN_ROWS = 20_000_000, 16, 1_000_000


def tables() -> str:
    truth = data.classes(1_000_000, 10)
    files = data.save_views(data.gaussian_view(truth, 64, seed) for seed in range(3))
    start(files[:2], 10)
    million = [*beside_kmeans(files, truth), *by_threads(files[2]), on_dask(files[2])]
    large = [row for n in (LARGE_ROWS // 4, LARGE_ROWS) for row in every_command(n)]
    return "\n\n".join(
        [
            markdown(("1,000,000 × 64, third view", "cost", "result"), million),
            markdown(("rows", "command", "cost"), large),
        ]
    )


def beside_kmeans(files: list[str], truth: data.Array) -> Iterator[list[object]]:
    turns = [
        (update(files[-1], runs=1), *peer("faiss_kmeans", 10, files, truth, runs=1))
        for _ in range(ROUNDS)
    ]
    ours, theirs = (statistics.median_low(turn[side] for turn in turns) for side in (0, 1))
    speed = f"{theirs.seconds / ours.seconds:.2f}× the peer's speed"
    yield ["mvstream", ours, f"ACC {our_scores(truth).acc:.3f}, {speed}"]
    yield ["FAISS k-means on all three views", theirs, f"ACC {turns[-1][2].acc:.3f}"]


def by_threads(view: str) -> Iterator[list[object]]:
    turns = [[update(view, "--threads", n, runs=1) for n in (1, 2)] for _ in range(ROUNDS)]
    one, two = map(statistics.median_low, zip(*turns, strict=True))
    yield ["one thread", one, ""]
    yield ["two threads", two, f"{serial_share(one, two):.0%} serial"]


def serial_share(one: Cost, two: Cost) -> float:
    """The s of Amdahl's law, T₂ = T₁ (s + (1 − s) / 2), from the times on one thread and on two."""
    return 2 * two.seconds / one.seconds - 1


def on_dask(view: str) -> list[object]:
    from distributed import LocalCluster

    loopback = {"dashboard": False, "dashboard_address": "127.0.0.1:0"}
    usual = dict(os.environ)
    with LocalCluster(
        n_workers=2,
        threads_per_worker=1,
        host="127.0.0.1",
        dashboard_address=None,
        scheduler_kwargs=loopback,
    ) as cluster:
        os.environ.clear()  # Dask sets its workers' variables here, such as OMP_NUM_THREADS=1
        os.environ.update(usual)
        cost = update(view, "--scheduler", cluster.scheduler_address)
    return ["Dask, two worker processes", cost, "the memory is the command's"]


def every_command(n: int) -> Iterator[list[object]]:
    write_large_views(n)
    for title, arguments in commands():
        if arguments[0] == "update":
            for earlier in Path("large.h5.d").glob("state-*"):  # each takes 7 GB
                earlier.unlink()
        yield [f"{n:,}", title, measure(MVSTREAM, *arguments, runs=1)]


def commands() -> list[tuple[str, list[object]]]:
    state = "large.h5"
    return [
        ("`init` with one view", ["init", state, "large0.h5", "-k", 10, "--force"]),
        ("second view: ids shuffled, 1% new, 1% absent", ["update", state, "large2.h5"]),
        ("third view: ids in order", ["update", state, "large1.h5"]),
        ("`status`", ["status", state]),
        ("`labels`", ["labels", state]),
        *(
            (f"`labels -o` {suffix}", ["labels", state, "--details", "-o", f"labels.{suffix}"])
            for suffix in ("parquet", "npz", "h5")
        ),
        ("`predict`", ["predict", state, "large1.h5", "--like", 3]),
        ("`report`", ["report", state, "-o", os.devnull]),
    ]


def write_large_views(n: int) -> None:
    """Three views with integer ids that are in no order. The last has its rows in another."""
    rng, everyone = np.random.default_rng(0), n + n // 100
    truth, ids = data.classes(everyone, 10), 7 * rng.permutation(everyone)
    for number, rows in enumerate([np.arange(n), np.arange(n), rng.permutation(everyone)[:n]]):
        centres = 0.8 * rng.standard_normal((10, LARGE_COLUMNS), np.float32)
        with h5py.File(f"large{number}.h5", "w") as file:
            file["ids"] = ids[rows]
            view = file.create_dataset("X", (n, LARGE_COLUMNS), np.float32)
            for at in range(0, n, WRITTEN_ROWS):
                own = truth[rows[at : at + WRITTEN_ROWS]]
                noise = rng.standard_normal((len(own), LARGE_COLUMNS), np.float32)
                view[at : at + WRITTEN_ROWS] = centres[own] + noise
