"""Default settings and the true k on each labelled set, over seeds and view orders."""

import csv
import tomllib
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from scipy.optimize import linear_sum_assignment

from benchmarks import data
from benchmarks.process import CONFIGS
from benchmarks.tables import markdown
from mvstream import IMSC
from mvstream.numerics.scores import contingency, scores

RUNS = 5
PEERS = ("best_peer_acc", "best_peer_nmi", "sklearn_spectral_acc", "sklearn_spectral_nmi")


def fitted(views: Sequence[Any], truth: data.Array, seed: int, settings: Any = None) -> IMSC:
    """The model after all views, clustered after each as a stream is."""
    model = IMSC(int(truth.max()) + 1, random_state=seed, settings=settings)
    with warnings.catch_warnings(action="ignore", category=UserWarning):
        return model.fit(views)


def tables(folder: Path) -> str:
    paper = tomllib.loads((CONFIGS / "imsc-paper.toml").read_text())
    with (folder / "scores.csv").open() as file:
        peers = {row["set"]: [float(row[key]) for key in PEERS] for row in csv.DictReader(file)}
    rows = {}
    for name in data.names(folder):
        views, truth = data.load(folder, name)
        runs = np.array([_run(views, truth, seed) for seed in range(RUNS)])
        acc, nmi, *wrong = runs.mean(axis=0)
        published = scores(fitted(views, truth, 0, paper).labels_, truth).acc
        rows[name] = [acc, nmi, np.ptp(runs[:, 0]), *peers[name], published, *wrong]
    table = np.array(list(rows.values()))
    rows["**mean**"] = table.mean(axis=0)
    rows["1st, 3rd, … set"], rows["2nd, 4th, … set"] = (table[at::2].mean(axis=0) for at in (0, 1))
    header = (
        *("set", "ACC", "NMI", "ACC range", "best peer ACC", "NMI", "scikit-learn ACC", "NMI"),
        *("paper's config ACC", "wrong: least confident tenth", "the rest"),
    )
    return markdown(header, ([name, *row] for name, row in rows.items()))


def _run(views: list[data.Array], truth: data.Array, seed: int) -> list[float]:
    order = np.random.default_rng(seed).permutation(len(views)) if seed else range(len(views))
    model = fitted([views[at] for at in order], truth, seed)
    table = contingency(model.labels_, truth, (model.n_clusters, model.n_clusters))
    wrong = linear_sum_assignment(table, maximize=True)[1][model.labels_] != truth
    least, rest = np.split(wrong[np.argsort(model.confidence_, kind="stable")], [len(truth) // 10])
    result = scores(model.labels_, truth)
    return [result.acc, result.nmi, least.mean(), rest.mean()]
