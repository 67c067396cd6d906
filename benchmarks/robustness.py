"""Missing instances and bad views, with default settings."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from benchmarks import data
from benchmarks.accuracy import fitted
from benchmarks.tables import markdown
from mvstream.numerics.scores import scores

RUNS = 5
SHARES = np.arange(8) / 10
Spoil = Callable[[list[data.Array], np.random.Generator], list[Any]]


def tables(folder: Path) -> str:
    sets = {name: data.load(folder, name) for name in ("digits", "leaves")}
    missing = [
        [f"{name}, {title}", *(np.mean(_accuracies(*sets[name], spoil(share))) for share in SHARES)]
        for title, spoil in (("each view at random", _at_random), ("the paper's Fig. 3", _figure_3))
        for name in sets
    ]
    bad = [
        [
            title,
            *(
                f"{np.mean(a):.3f} ({min(a):.3f})"
                for a in (_accuracies(*s, spoil) for s in sets.values())
            ),
        ]
        for title, spoil in _BAD.items()
    ]
    return "\n\n".join(
        [
            markdown(("ACC with rows missing", *(f"{share:.0%}" for share in SHARES)), missing),
            markdown(("mean ACC (worst)", *sets), bad),
        ]
    )


def _accuracies(views: list[data.Array], truth: data.Array, spoil: Spoil) -> list[float]:
    models = (fitted(spoil(views, np.random.default_rng(s)), truth, s) for s in range(RUNS))
    return [scores(model.labels_, truth[model.ids_]).acc for model in models]


def _at_random(share: float) -> Spoil:
    return lambda views, rng: [
        pd.DataFrame(v).sample(frac=1 - share, random_state=rng) for v in views
    ]


def _figure_3(share: float) -> Spoil:
    """Section 5.8: two views lack the same rows; each later one gains some and loses as many."""

    def spoil(views: list[data.Array], rng: np.random.Generator) -> list[Any]:
        n = len(views[0])
        waiting, present = np.split(rng.permutation(n), [round(share * n)])
        rows = [present, present]
        for new in np.array_split(waiting, len(views) - 2):
            # At least a tenth stay, or a view could not be matched to the model at all.
            kept = max(len(rows[-1]) - len(new), len(rows[-1]) // 10)
            rows.append(np.concatenate([rng.permutation(rows[-1])[:kept], new]))
        return [pd.DataFrame(view[ids], ids) for view, ids in zip(views, rows, strict=True)]

    return spoil


def _noise(views: list[data.Array], rng: np.random.Generator, count: int) -> list[data.Array]:
    return [rng.standard_normal(views[at % len(views)].shape) for at in range(count)]


def _shuffled(views: list[data.Array], rng: np.random.Generator, count: int) -> list[data.Array]:
    return [rng.permutation(views[at % len(views)]) for at in range(count)]


_BAD: dict[str, Spoil] = {
    "the real views alone": lambda v, _: v,
    "then noise views, two more than real ones": lambda v, r: v + _noise(v, r, len(v) + 2),
    "then shuffled views, two more than real ones": lambda v, r: v + _shuffled(v, r, len(v) + 2),
    "a shuffled and a noise view after each": lambda v, r: [
        view for real in v for view in (real, *_shuffled([real], r, 1), *_noise([real], r, 1))
    ],
    "two noise views first": lambda v, r: _noise(v, r, 2) + v,
    "shuffled views first, two more than real ones": lambda v, r: _shuffled(v, r, len(v) + 2) + v,
}
