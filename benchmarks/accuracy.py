"""Default settings on each labelled set: with the true count over seeds and orders, and without."""

import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks import data
from benchmarks.pool import each
from benchmarks.tables import markdown
from mvstream import IMSC, RMVC
from mvstream.numerics.scores import scores

RUNS = 3
PEERS = ("best_peer_acc", "best_peer_nmi", "release_acc", "release_nmi")
HEADER = (
    *("set", "ACC", "NMI", "ACC range", "best peer ACC", "NMI", "0.1.0 ACC", "NMI"),
    *("no count: `init` ARI", "count near", "`rmvc` ARI", "count near"),
)


def fitted(views: Sequence[Any], truth: data.Array, seed: int, settings: Any = None) -> IMSC:
    """The model after all views, clustered after each as a stream is."""
    model = IMSC(int(truth.max()) + 1, random_state=seed, settings=settings)
    with warnings.catch_warnings(action="ignore", category=UserWarning):
        return model.fit(views)


def tables(folder: Path) -> str:
    """The `check` sets appear only in means, so that nothing is chosen by them."""
    references = data.references(folder)
    rows = {}
    results = each(_set, [(folder, name) for name in references])
    for (name, reference), ours in zip(references.items(), results, strict=True):
        rows[name] = [*ours[:3], *(float(reference[key]) for key in PEERS), *ours[3:]]
    table = np.array(list(rows.values()))
    develop = np.array([reference["use"] == "develop" for reference in references.values()])
    shown = [[name, *row] for (name, row), ours in zip(rows.items(), develop, strict=True) if ours]
    for title, chosen in ("develop", develop), ("check", ~develop), ("all", develop | True):
        shown.append([f"**{title}, {chosen.sum()} sets**", *table[chosen].mean(axis=0)])
    behind = int(np.sum(table[:, 3] - table[:, 0] > 0.1))
    return f"{markdown(HEADER, shown)}\n\nSets more than .10 ACC behind the best peer: {behind}."


def _set(folder: Path, name: str) -> list[float]:
    views, truth = data.load(folder, name)
    runs = []
    for seed in range(RUNS):
        order = np.random.default_rng(seed).permutation(len(views)) if seed else range(len(views))
        result = scores(fitted([views[at] for at in order], truth, seed).labels_, truth)
        runs.append((result.acc, result.nmi))
    figures, classes = [*np.mean(runs, axis=0), np.ptp(runs, axis=0)[0]], truth.max() + 1
    for model in IMSC("auto"), RMVC():
        with warnings.catch_warnings(action="ignore", category=UserWarning):
            labels = model.fit_predict(views)
        near = abs(len(set(labels)) - classes) <= max(classes / 5, 1)
        figures += [scores(labels, truth).ari, float(near)]
    return figures
