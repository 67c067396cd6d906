"""A whole `rmvc` run, beside other methods that find the number of clusters."""

import sys
from collections.abc import Iterator
from pathlib import Path

from benchmarks import data
from benchmarks.process import CONFIGS, MVSTREAM, measure, our_scores, peer
from benchmarks.tables import markdown

PEERS = (
    ("leiden", "PCA to 50, FAISS inverted file, Leiden", 1_000_000),
    ("hdbscan", "PCA to 50, scikit-learn `HDBSCAN`", 20_000),
)
SIZES = (20_000, 100_000, 1_000_000)
_API = "import mvstream, numpy, sys; mvstream.RMVC().fit(map(numpy.load, sys.argv[1:]))"


def tables(folder: Path) -> str:
    rows = [*_rows("digits", *data.load(folder, "digits"))]
    for n in SIZES:
        truth = data.classes(n, 20)
        views = [data.gaussian_view(truth, 64, seed) for seed in range(3)]
        rows += _rows(f"{n:,} × 64 × 3 views, 20 clusters", views, truth)
    return markdown(("data", "method", "cost", "ARI", "our speed-up"), rows)


def _rows(title: str, views: list[data.Array], truth: data.Array) -> Iterator[list[object]]:
    files, runs = data.save_views(views), 3 if len(truth) <= 100_000 else 1
    command = MVSTREAM, "rmvc", *files, "-o", "rmvc.csv"
    ours = measure(*command, runs=3)
    yield [title, "**mvstream rmvc**", ours, our_scores(truth, Path("rmvc.csv")).ari, ""]
    if len(truth) <= 20_000:
        yield ["", "`RMVC().fit`", measure(sys.executable, "-c", _API, *files), "", ""]
        cost = measure(*command, "--config", CONFIGS / "rmvc-paper.toml", runs=1)
        yield ["", "`rmvc-paper.toml`", cost, our_scores(truth, Path("rmvc.csv")).ari, ""]
    for name, method, most in PEERS:
        if len(truth) <= most:
            cost, quality = peer(name, 0, files, truth, runs)
            yield ["", method, cost, quality.ari, f"{cost.seconds / ours.seconds:.1f}×"]
