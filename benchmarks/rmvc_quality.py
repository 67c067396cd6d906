"""The accuracy of `mvstream rmvc` when some rows are outliers."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.data import classes, gaussian_view, load, names
from benchmarks.tables import markdown
from mvstream.numerics.scores import scores
from mvstream.rmvc.engine import cluster_views
from mvstream.rmvc.result import Result
from mvstream.rmvc.settings import Settings
from mvstream.view import View

SEEDS = range(2)
OUTLIER_SETS = (
    "articularyword",
    "bbcsport",
    "digits",
    "leaves",
    "msrc",
    "newsgroups",
    "orl",
    "pendigits",
    "snareseq",
)
LARGE_ROWS = 100_000
CORRUPTIONS: dict[str, Callable[[Any, np.random.Generator], Any]] = {
    "5σ": lambda x, rng: rng.normal(x.mean(axis=0), 5 * x.std(axis=0), x.shape),
    "uniform": lambda x, rng: rng.uniform(x.min(axis=0), x.max(axis=0), x.shape),
}


def tables(data: Path) -> str:
    """A tenth of the first view's rows replaced by noise."""
    from sklearn.metrics import roc_auc_score

    def trial(views: Sequence[Any], truth: Any, seed: int) -> list[float]:
        figures = [scores(_cluster(views, Settings(seed=seed)).labels, truth).ari]
        rng, x = np.random.default_rng(seed), views[0].astype(np.float64)
        bad = rng.permutation(len(x)) < len(x) // 10
        for noise in CORRUPTIONS.values():
            spoiled = np.where(bad[:, None], noise(x, rng), x)
            result = _cluster([spoiled, *views[1:]], Settings(seed=seed))
            figures.append(scores(result.labels, truth).ari)
            figures.append(roc_auc_score(bad, result.outlier_score))
        return figures

    means = {}
    for name in (name for name in names(data) if name in OUTLIER_SETS):
        views, truth = load(data, name)
        means[name] = np.mean([trial(views, truth, seed) for seed in SEEDS], axis=0)
    if means:
        means["mean"] = np.mean(list(means.values()), axis=0)
    truth = classes(LARGE_ROWS, 20)
    views = [gaussian_view(truth, 64, seed) for seed in range(3)]
    means[f"generated, {LARGE_ROWS:,} × 64 × 3"] = trial(views, truth, 0)
    header = [
        "set",
        "clean ARI",
        *(f"{kind} {x}" for kind in CORRUPTIONS for x in ("ARI", "AUROC")),
    ]
    return markdown(header, [[name, *figures] for name, figures in means.items()])


def _cluster(views: Sequence[Any], settings: Settings) -> Result:
    return cluster_views([View(f"view {i}", x) for i, x in enumerate(views)], settings)
