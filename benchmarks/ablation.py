"""Turn off each rule in turn, on the `develop` sets and on a variant of each."""

import warnings
from contextlib import nullcontext
from pathlib import Path
from unittest.mock import patch

import numpy as np

from benchmarks import data
from benchmarks.pool import each
from benchmarks.tables import markdown
from mvstream import IMSC
from mvstream.numerics.scores import scores

MOST_ROWS, MOST_VIEWS = 2000, 6
RULES = {
    "rows of counts over their totals": ("factor.columns.COUNT_COLUMNS", np.inf),
    "skewed columns logged": ("factor.columns.KNEES", ()),
    "noise columns turned down": ("factor.columns.WEIGHING_ROUNDS", 0),
    "columns of two heaps turned up": ("factor.columns.HEAP_POWER", 0),
    "thin sparse views turned down": ("factor.kernels.THIN_ROW", 0),
    "instances watched for change": ("imsc.change.LEAST_PAST", 1e30),
    "a least distance between rows": ("graph.build.LEAST_SCALE", 0),
    "spare pieces, then merging": ("graph.partition.SPARE_SHARES", (0,)),
    "uneven sizes favoured": ("graph.partition.EVENNESS_POWER", 0),
    "dear cuts ruled out": ("graph.partition.DEARER", np.inf),
    "cliques give way": ("graph.partition.SMALL", 0),
    "moves by likelihood": ("graph.refine.SWEEPS", 0),
    "borders by a normal model": ("graph.refine.BORDER_ROUNDS", 0),
}
"""Each rule, and the value of a constant that turns it off."""


def tables(folder: Path) -> str:
    names = [name for name, row in data.references(folder).items() if row["use"] == "develop"]
    results = np.array(each(_set, [(folder, name) for name in names]))
    gains = results[:, :1] - results[:, 1:]
    rows = [
        [rule, f"{gain.mean():+.3f}", int(np.sum(gain > 0.01)), int(np.sum(gain < -0.01))]
        for rule, gain in zip(RULES, gains.T, strict=True)
    ]
    header = (f"rule; ACC with all is {results[:, 0].mean():.3f}", "gain", "sets helped", "hurt")
    return markdown(header, rows)


def _set(folder: Path, name: str) -> list[float]:
    """Mean ACC over a sample of the rows, and one in which classes are kept at rates from 1 to
    0.3."""
    views, truth = data.load(folder, name)
    rng, classes = np.random.default_rng(0), int(truth.max()) + 1
    rates = rng.permutation(np.geomspace(1, 0.3, classes))[truth]
    samples = [np.flatnonzero(rng.random(len(truth)) < rate)[:MOST_ROWS] for rate in (1, rates)]
    views = views[:: -(-len(views) // MOST_VIEWS)]
    offs = [patch(f"mvstream.{constant}", value) for constant, value in RULES.values()]
    figures = []
    for off in [nullcontext(), *offs]:
        with off, warnings.catch_warnings(action="ignore", category=UserWarning):
            models = [
                IMSC(classes).fit([v[rows] for v in views], final_only=True) for rows in samples
            ]
        pairs = zip(models, samples, strict=True)
        figures.append(np.mean([scores(model.labels_, truth[rows]).acc for model, rows in pairs]))
    return figures
