"""Compare two labellings of the same instances."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from mvstream.frozen import frozen
from mvstream.numerics.blocks import Ints


@frozen()
class Scores:
    """Each is 1 for equal partitions. NMI is normalised by the mean of the two entropies."""

    acc: float
    nmi: float
    ari: float
    purity: float


def contingency(first: Ints, second: Ints, shape: tuple[int, int]) -> Ints:
    """The number of instances with each pair of labels."""
    pairs = first.astype(np.int64) * shape[1] + second
    return np.bincount(pairs, minlength=shape[0] * shape[1]).reshape(shape)


def scores(labels: NDArray[Any], truth: NDArray[Any]) -> Scores:
    """Score labels against the true classes. Both may be of any sortable type."""
    from scipy.optimize import linear_sum_assignment

    found, classes = (np.unique(each, return_inverse=True)[1].ravel() for each in (labels, truth))
    table = contingency(found, classes, (found.max() + 1, classes.max() + 1))
    margins = table.sum(axis=1), table.sum(axis=0)
    n = len(found)

    entropies = _entropy(margins[0]) + _entropy(margins[1])
    information = max(entropies - _entropy(table), 0.0)

    pairs = _pairs(margins[0]), _pairs(margins[1])
    expected = pairs[0] * pairs[1] / max(n * (n - 1) / 2, 1)
    most = sum(pairs) / 2
    return Scores(
        acc=float(table[linear_sum_assignment(table, maximize=True)].sum() / n),
        nmi=min(2 * information / entropies, 1.0) if entropies else 1.0,
        ari=(_pairs(table) - expected) / (most - expected) if most != expected else 1.0,
        purity=float(table.max(axis=1).sum() / n),
    )


def _entropy(counts: Ints) -> float:
    shares = counts[counts > 0] / counts.sum()
    return float(-(shares * np.log(shares)).sum())


def _pairs(counts: Ints) -> float:
    return float((counts * (counts - 1.0)).sum() / 2)
