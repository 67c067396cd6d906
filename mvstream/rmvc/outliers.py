"""From the solver's weights α to outlier scores."""

import numpy as np

from mvstream.factor.outliers import fence
from mvstream.numerics.blocks import Floats, Ints, Mask

OUTLYING = 4.0
"""An outlier's α is at most its view's median over this."""
FAR_OUT = 3.0
"""Tukey's reach for values that are far out, in interquartile ranges."""
LOOSEST = 3.0
"""The allowance for a loose cluster stops here, so that outliers which form one are still
flagged."""
FULL_SIZE = 0.25
"""A cluster under this share of the mean size gets a part of that allowance: it may be a few rows
that are wrong in the same way."""


def outlier_scores(alpha: Floats, labels: Ints) -> Floats:
    """1 / α over its fence, after an allowance for a cluster that is loose as a whole."""
    logs = -np.log(alpha)
    sizes = np.bincount(labels)
    looseness = np.bincount(labels, logs) / np.maximum(sizes, 1) - logs.mean()
    most = np.log(LOOSEST) * np.minimum(sizes / (FULL_SIZE * sizes.mean()), 1)
    residuals = np.exp(logs - np.clip(looseness, 0, most)[labels])
    return residuals / fence(residuals, OUTLYING, FAR_OUT)


def typical(values: Floats, counted: Mask) -> Floats:
    """Each column's median over the rows counted, or 0 if there are none."""
    chosen = (column[rows] for column, rows in zip(values.T, counted.T, strict=True))
    return np.array(
        [np.partition(x, len(x) // 2)[len(x) // 2] if len(x) else 0 for x in chosen], np.float32
    )
