"""How soon each kind of change is followed, and how often a steady instance is moved."""

import warnings
from collections import deque
from collections.abc import Callable, Iterator
from itertools import product
from pathlib import Path
from typing import TypeAlias

import numpy as np
import pandas as pd

from benchmarks.data import Array
from benchmarks.pool import each
from benchmarks.tables import markdown
from mvstream import IMSC
from mvstream.numerics.scores import contingency, scores

INSTANCES, COLUMNS, KINDS, VIEWS, MIDDLE, WINDOW = 400, 8, 4, 24, 14, 3
GAP = 4.0
"""Between two kinds, in deviations of one view's noise."""
FOLLOWED = 0.9
"""An event is followed once this share of the instances that it concerns have the right label."""
SEEDS = range(2)
EVENTS = ("steady", "movers", "regroup", "birth", "split", "merge")
Method: TypeAlias = Callable[[Array, int], Array]
"""From a view and the true count to labels."""


def tables(folder: Path) -> str:
    """The streams are generated, so the folder is not read."""
    cases = list(product(EVENTS, METHODS))
    runs = np.array(each(_run, [(*case, seed) for case in cases for seed in SEEDS]))
    means = runs.reshape(len(cases), len(SEEDS), -1).mean(axis=1)
    rows = [
        [*case, acc, "" if case[0] == "steady" else _delay(delay), f"{100 * moves:.2f}"]
        for case, (acc, delay, moves) in zip(cases, means, strict=True)
    ]
    return markdown(("event", "method", "ACC", "delay in views", "false moves, %"), rows)


def _delay(views: float) -> str:
    return f"{views:g}" if np.isfinite(views) else f"over {VIEWS - MIDDLE}"


def _kinds(event: str, rng: np.random.Generator) -> tuple[Array, Array]:
    """Each instance's kind before the event, and after it. Newcomers are at the end."""
    before = rng.integers(KINDS, size=INSTANCES)
    some = rng.random(INSTANCES)
    after = {
        "steady": before,
        "movers": np.where(some < 0.1, (before + 1) % KINDS, before),
        "regroup": rng.permutation(before),
        "birth": np.append(before, np.full(INSTANCES // 8, KINDS)),
        "split": np.where((before == 0) & (some < 0.5), KINDS, before),
        "merge": np.where(before == 1, 0, before),
    }
    return before, after[event]


def _run(event: str, name: str, seed: int) -> tuple[float, float, float]:
    """ACC from the third view after the event, the delay, and the false moves for each view."""
    rng, method = np.random.default_rng(seed), METHODS[name]()
    before, after = _kinds(event, rng)
    concerned = np.append(before != after[:INSTANCES], np.ones(len(after) - INSTANCES, bool))
    means = GAP / 2**0.5 * np.eye(KINDS + 1, COLUMNS)
    accuracies, followed, moves, last = [], [], [], None
    for view in range(VIEWS):
        kinds = before if view < MIDDLE else after
        labels = method(means[kinds] + rng.normal(size=(len(kinds), COLUMNS)), len(set(kinds)))
        right = _matched(labels, kinds) == kinds
        if view >= MIDDLE and concerned.any():
            followed.append(right[concerned].mean() >= FOLLOWED)
        if view >= MIDDLE + 2:
            accuracies.append(scores(labels, kinds).acc)
        if last is not None and view >= MIDDLE // 2 and not concerned[:INSTANCES].all():
            steady = ~concerned[:INSTANCES] | (view < MIDDLE)
            if view < MIDDLE or view >= MIDDLE + 3:
                moves.append(np.mean((last & ~right[:INSTANCES])[steady]))
        last = right[:INSTANCES]
    delay = followed.index(True) + 1 if any(followed) else np.inf
    return float(np.mean(accuracies)), delay, float(np.mean(moves))


def _matched(labels: Array, kinds: Array) -> Array:
    """Each label as the kind that it is paired with, one to one; −1 if it has none."""
    from scipy.optimize import linear_sum_assignment

    table = contingency(labels, kinds, (labels.max() + 1, kinds.max() + 1))
    names = np.full(len(table), -1)
    found, true = linear_sum_assignment(table, maximize=True)
    names[found] = true
    return names[labels]


def _ours() -> Method:
    model = IMSC("auto")

    def step(view: Array, count: int) -> Array:
        with warnings.catch_warnings(action="ignore", category=UserWarning):
            return model.partial_fit(pd.DataFrame(view), ids=np.arange(len(view))).labels_

    return step


def _windowed_kmeans() -> Method:
    from sklearn.cluster import KMeans

    window: deque[Array] = deque(maxlen=WINDOW)

    def step(view: Array, count: int) -> Array:
        window.append(view)
        padded = [np.vstack([old, view[len(old) :]]) for old in window]
        return KMeans(count, n_init=5, random_state=0).fit_predict(np.mean(padded, axis=0))

    return step


def _river(name: str) -> Callable[[], Method]:
    """river's clusterers take each row as a new point. They start again if the count changes."""

    def start() -> Method:
        from river import cluster

        models = {}

        def step(view: Array, count: int) -> Array:
            if count not in models:
                models[count] = (
                    cluster.STREAMKMeans(chunk_size=50, n_clusters=count, halflife=0.1, seed=0)
                    if name == "STREAMKMeans"
                    else cluster.KMeans(count, halflife=0.02, seed=0)
                )
            rows = list(_as_dicts(view))
            for row in rows:
                models[count].learn_one(row)
            return np.array([models[count].predict_one(row) for row in rows])

        return step

    return start


def _as_dicts(view: Array) -> Iterator[dict[int, float]]:
    return (dict(enumerate(row)) for row in view.tolist())


METHODS: dict[str, Callable[[], Method]] = {
    "**mvstream**, no count": _ours,
    f"k-means on the last {WINDOW} views": _windowed_kmeans,
    "river `KMeans`": _river("KMeans"),
    "river `STREAMKMeans`": _river("STREAMKMeans"),
}
