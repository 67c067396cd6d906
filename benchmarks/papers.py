"""Each paper's own protocol, in which settings are chosen on a grid with the true labels."""

import tomllib
import warnings
from itertools import product
from pathlib import Path

import numpy as np

from benchmarks import data
from benchmarks.accuracy import fitted
from benchmarks.pool import each
from benchmarks.process import CONFIGS
from benchmarks.tables import markdown
from mvstream import RMVC
from mvstream.numerics.scores import scores

RUNS = 3
LAMBDAS = (1.0, 1e2, 1e4)
"""The part of the paper's grid for λ2 that changes the kernels' rank. λ1 and γ stay as they are."""
IMSC_PAPER = {"digits": ".957 to .976", "hydraulic": ".879 to .945"}
RMVC_GRID = tuple(product(range(10, 41, 10), (10.0**power for power in range(-3, 4, 2))))
RMVC_PAPER = {  # Zhu, Zhu and Zheng 2018, Table 3: ACC, NMI
    "cornell": (0.4945, 0.3125),
    "texas": (0.6087, 0.3215),
    "washington": (0.6478, 0.3642),
    "wisconsin": (0.5964, 0.3538),
}


def tables(folder: Path) -> str:
    runs = each(_imsc, product([folder], IMSC_PAPER, LAMBDAS, range(RUNS)))
    means = np.reshape(runs, (len(IMSC_PAPER), len(LAMBDAS), RUNS)).mean(axis=2)
    stream = [[*paper, *row] for paper, row in zip(IMSC_PAPER.items(), means, strict=True)]
    ours = each(_rmvc, product([folder], RMVC_PAPER))
    batch = [
        [name, *paper, *row] for (name, paper), row in zip(RMVC_PAPER.items(), ours, strict=True)
    ]
    header = (
        *("set", "Table 3 ACC", "NMI", "largest class", "best of grid: ACC", "NMI"),
        *("the same on tf-idf rows: ACC", "NMI"),
    )
    lambdas = (f"λ2 = {value:g}" for value in LAMBDAS)
    return f"{markdown(('set', 'Table 6 ACC', *lambdas), stream)}\n\n{markdown(header, batch)}"


def _imsc(folder: Path, name: str, lambda2: float, seed: int) -> float:
    views, truth = data.load(folder, name)
    settings = tomllib.loads((CONFIGS / "imsc-paper.toml").read_text()) | {"lambda2": lambda2}
    return scores(fitted(views, truth, seed, settings).labels_, truth).acc


def _rmvc(folder: Path, name: str) -> list[float]:
    """The paper does not say how its views were scaled, so both ways are tried."""
    views, truth = data.load(folder, name)
    published = tomllib.loads((CONFIGS / "rmvc-paper.toml").read_text())
    figures = [np.bincount(truth).max() / len(truth)]
    for kernel in "linear", "prepared":
        grid = (published | {"kernel": kernel, "neighbours": k, "fusion": f} for k, f in RMVC_GRID)
        with warnings.catch_warnings(action="ignore", category=UserWarning):
            tried = [scores(RMVC(settings=each).fit_predict(views), truth) for each in grid]
        best = max(tried, key=lambda result: result.acc)
        figures += [best.acc, best.nmi]
    return figures
