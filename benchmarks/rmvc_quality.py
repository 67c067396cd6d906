"""The accuracy of `mvstream rmvc`: with no count given, with outliers, and beside its paper."""

import tomllib
from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.data import load, names
from benchmarks.tables import markdown
from mvstream.numerics.blocks import threads
from mvstream.numerics.scores import Scores, scores
from mvstream.rmvc.engine import cluster_views
from mvstream.rmvc.result import Result
from mvstream.rmvc.settings import Settings
from mvstream.view import View

SEEDS = range(3)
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
CORRUPTIONS: dict[str, Callable[[Any, np.random.Generator], Any]] = {
    "5σ": lambda x, rng: rng.normal(x.mean(axis=0), 5 * x.std(axis=0), x.shape),
    "uniform": lambda x, rng: rng.uniform(x.min(axis=0), x.max(axis=0), x.shape),
}
PAPER_CONFIG = Path(__file__).parents[1] / "configs" / "rmvc-paper.toml"
PAPER_GRID = tuple(product(range(10, 41, 5), (10.0**power for power in range(-3, 4))))
TABLE_3 = {  # Zhu, Zhu and Zheng 2018: ACC, NMI, purity, ARI
    "cornell": (0.4945, 0.3125, 0.6006, 0.1482),
    "texas": (0.6087, 0.3215, 0.7067, 0.2378),
    "washington": (0.6478, 0.3642, 0.7054, 0.3379),
    "wisconsin": (0.5964, 0.3538, 0.6304, 0.1791),
}


def tables(data: Path) -> str:
    """The three experiments as Markdown, on those of their sets that `data` holds."""
    with threads():
        return "\n\n".join([no_count(data), outliers(data), webkb(data)])


def no_count(data: Path) -> str:
    """Default settings on every set."""
    rows, means = [], []
    for name in names(data):
        views, truth = load(data, name)
        results = [_cluster(views, Settings(seed=seed)) for seed in SEEDS]
        means.append(np.mean([_figures(scores(r.labels, truth)) for r in results], axis=0))
        found = ", ".join(str(result.clusters) for result in results)
        rows.append([name, str(len(np.unique(truth))), found, *means[-1]])
    rows.append(["mean", "", "", *np.mean(means, axis=0)])
    header = ["set", "classes", "clusters found", "ACC", "NMI", "purity", "ARI"]
    return f"### No count given\n\nDefault settings; means over {len(SEEDS)} seeds.\n\n" + markdown(
        header, rows
    )


def outliers(data: Path) -> str:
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
    header = [
        "set",
        "clean ARI",
        *(f"{kind} {x}" for kind in CORRUPTIONS for x in ("ARI", "AUROC")),
    ]
    return (
        "### Outliers\n\nA tenth of the first view's rows are replaced, by Gaussian noise of five "
        "times each column's deviation or by uniform noise over each column's range. ARI is over "
        "all rows, with no count given; AUROC is that of `outlier_score`. Means over "
        f"{len(SEEDS)} seeds.\n\n"
        + markdown(header, [[name, *figures] for name, figures in means.items()])
    )


def webkb(data: Path) -> str:
    """The paper's Table 3, our defaults, and the published choices on the paper's grid."""
    published = Settings(**tomllib.loads(PAPER_CONFIG.read_text(encoding="utf-8")))
    rows = []
    for name in (name for name in names(data) if name in TABLE_3):
        views, truth = load(data, name)
        grid = [replace(published, neighbours=k, fusion=fusion) for k, fusion in PAPER_GRID]
        tried = [(_cluster(views, settings), settings) for settings in grid]
        best, chosen = max(tried, key=lambda pair: scores(pair[0].labels, truth).acc)
        ours = {
            "defaults, no labels": _cluster(views, Settings()),
            f"grid, chosen with labels: k = {chosen.neighbours}, λ = {chosen.fusion:g}": best,
        }
        rows.append([name, "the paper's Table 3", "", *TABLE_3[name]])
        for run, result in ours.items():
            figures = _figures(scores(result.labels, truth))
            rows.append(["", run, str(result.clusters), *figures])
    return (
        "### WebKB beside the paper\n\nThe grid rows run `configs/rmvc-paper.toml` over the "
        "paper's k = 10, 15, …, 40 and λ = 0.001, 0.01, …, 1000, and keep the run with the "
        "highest ACC. They are chosen with the true labels, so a user cannot expect them. No run "
        "is told the count, which is 5.\n\n"
        + markdown(["set", "run", "clusters", "ACC", "NMI", "purity", "ARI"], rows)
    )


def _cluster(views: Sequence[Any], settings: Settings) -> Result:
    return cluster_views([View(f"view {i}", x) for i, x in enumerate(views)], settings)


def _figures(score: Scores) -> list[float]:
    return [score.acc, score.nmi, score.purity, score.ari]
