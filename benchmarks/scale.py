"""How one `update` grows with rows, columns, clusters and views, and how near its floor it is."""

import json
import os
import time
from collections.abc import Iterator
from pathlib import Path

import h5py
import numpy as np

from benchmarks import data, large
from benchmarks.process import MVSTREAM, Cost, measure, our_scores, start, update
from benchmarks.tables import markdown
from mvstream.factor.fit import WIDE
from mvstream.factor.kernels import LANDMARKS
from mvstream.imsc.settings import Settings
from mvstream.numerics.blocks import product

SHAPES = [
    ("100,000 × 64, 10 clusters", 100_000, 64, 10),
    ("1,000,000 × 64, 10 clusters", 1_000_000, 64, 10),
    ("AwA's shape: 30,475 × 2,000, 50 clusters", 30_475, 2000, 50),
    ("Sun397's shape: 39,700 × 2,000, 397 clusters", 39_700, 2000, 397),
]


def tables(_folder: Path) -> str:
    header = ("third view", "cost", "ACC", "floor: I/O + products", "seconds by stage")
    return "\n\n".join(
        [
            markdown(header, [_shape(*shape) for shape in SHAPES]),
            markdown(("case", "cost", "checkpoint"), [*_long_stream(), *_missing_rows(), _huge()]),
            markdown(("case", "cost", "ACC"), [_further_views(), _most_clusters()]),
            large.tables(),
        ]
    )


def _shape(title: str, n: int, columns: int, clusters: int) -> list[object]:
    truth = data.classes(n, clusters)
    files = data.save_views(data.gaussian_view(truth, columns, seed) for seed in range(3))
    start(files[:2], clusters)
    cost = update(files[2], runs=5 if clusters < 100 else 3)
    last = json.loads(Path("model.results/history.jsonl").read_text().splitlines()[-1])
    stages = ", ".join(f"{stage} {seconds:.2f}" for stage, seconds in last["stages"].items())
    floor = f"{_io_floor(files[2]):.2f} + {_product_floor(n, columns, clusters):.2f} s"
    return [title, cost, our_scores(truth).acc, floor, stages]


def _io_floor(view: str) -> float:
    """Read the view and the checkpoint once, and write and sync as much as the new checkpoint."""
    began = time.perf_counter()
    np.fromfile(view, np.uint8)
    content = np.fromfile("model.h5", np.uint8)
    with Path("floor").open("wb") as file:
        file.write(content.data)
        os.fsync(file.fileno())
    return time.perf_counter() - began


def _product_floor(n: int, columns: int, clusters: int) -> float:
    """The products that touch every row, at the best rate of a large square one."""
    rank = Settings(clusters=clusters).kept_rank()
    landmarks = max(LANDMARKS, 3 * rank // 2)
    kept = max(rank, 128) if columns > WIDE else columns
    factor = columns * kept * (columns > WIDE) + (kept + rank) * landmarks
    fusion, anchors, embedding = 4 * rank**2, rank * max(1000, 8 * clusters) // 10, 2 * clusters**2
    tall, times = np.ones((16_384, 512), np.float32), []
    for _ in range(5):
        began = time.perf_counter()
        product(tall, tall[:512])
        times.append(time.perf_counter() - began)
    return n * (factor + fusion + anchors + embedding) * min(times) / (tall.size * 512)


def _size() -> str:
    with h5py.File("model.h5") as file:
        history = sum(array.id.get_storage_size() for array in file["history"].values())
    total = Path("model.h5").stat().st_size
    return f"{(total - history) / 1e6:.2f} MB + {history / 1e6:.2f} MB of history"


def _long_stream() -> Iterator[list[object]]:
    truth = data.classes(5000, 10)
    files = data.save_views(data.gaussian_view(truth, 16, seed, 0.8) for seed in range(500))
    for number in (5, 20, 200, 500):
        start(files[: number - 1], 10)
        yield [f"5,000 × 16, view {number}", update(files[number - 1], runs=7), _size()]


def _further_views() -> list[object]:
    truth = data.classes(2000, 10)
    files = data.save_views(data.gaussian_view(truth, 64, seed) for seed in range(51))
    start(files[:10], 10)
    one, all_of_them = update(files[10], runs=5), update(*files[10:])
    each = Cost((all_of_them.seconds - one.seconds) / 40, all_of_them.megabytes)
    return ["each of 40 further views of 2,000 × 64 in one `update`", each, our_scores(truth).acc]


def _most_clusters() -> list[object]:
    truth = np.arange(10_000) % 2000
    files = data.save_views([data.gaussian_view(truth, 64, 0, 1.0)])
    cost = measure(MVSTREAM, "init", "model.h5", *files, "-k", 2000, "--force")
    return ["`init` of 10,000 × 64 with `-k 2000`", cost, our_scores(truth).acc]


def _missing_rows() -> Iterator[list[object]]:
    truth = data.classes(100_000, 10)
    *first, last = (data.gaussian_view(truth, 64, seed) for seed in range(3))
    start(data.save_views(first), 10)
    for title, count in (("complete", 100_000), ("30% missing", 70_000)):
        ids = np.random.default_rng(0).permutation(100_000)[:count]
        np.savez("some.npz", X=last[ids], ids=ids)
        yield [f"100,000 × 64 with ids, {title}", update("some.npz", runs=5), _size()]


def _huge() -> list[object]:
    truth = data.classes(500_000, 10)
    start(data.save_views(data.gaussian_view(truth, 16, seed, 0.8) for seed in range(2)), 10)
    centres = np.random.default_rng(0).standard_normal((10, 2000), np.float32)
    with h5py.File("huge.h5", "w") as file:
        view = file.create_dataset("X", (len(truth), 2000), np.float32)
        for at in range(0, len(truth), 20_000):
            noise = np.random.default_rng(at).standard_normal((20_000, 2000), np.float32)
            view[at : at + 20_000] = 0.2 * centres[truth[at : at + 20_000]] + noise
    return ["a 4 GB HDF5 view, 500,000 × 2,000", update("huge.h5"), _size()]
