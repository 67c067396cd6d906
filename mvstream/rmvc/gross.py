"""Find the rows that are gross by the standard of their own view, before there is a graph.

Each measure is a distance over the fence for such distances, so a row above 1 is gross.
"""

from typing import Any

import numpy as np

from mvstream.numerics.blocks import Floats, Ints, Mask, map_blocks, sample_indices, squared_norms
from mvstream.numerics.neighbours import nearest
from mvstream.numerics.prepare import Prepared

LANDMARKS = 256
NEARBY = 3
"""Isolation is the distance to the third nearest landmark: a landmark is nearest to itself."""
OUTLYING = 4.0
"""An outlier's α is at most its view's median over this."""
LOOSEST = 3.0
"""The allowance stops here, so that outliers which form a cluster are still flagged."""


def isolation_and_remoteness(view: Prepared, rng: np.random.Generator) -> tuple[Floats, Floats]:
    """How far each row is from other rows, and from the middle of the view; 0 if it is absent.

    Scaling gives all sparse rows one length and puts them about equally far apart, so their raw
    size stands for both.
    """
    measures = np.zeros((2, len(view.present)), np.float32)
    if view.sparse:
        sizes = map_blocks(lambda rows: _sizes(view.matrix[rows]), len(view.present), view.width)
        measures[:] = over_fence(np.concatenate(sizes), 4)
        return measures[0], measures[1]

    landmarks = view.sample[sample_indices(len(view.sample), LANDMARKS, rng)]
    middle = np.sort(landmarks, axis=0)[len(landmarks) // 2]
    landmarks = np.stack(list({row.tobytes(): row for row in landmarks}.values()))
    nearby = min(NEARBY, len(landmarks))

    def measure(rows: slice) -> None:
        x = view.block(rows)
        squares = nearest(x, landmarks, nearby, rng)[1][:, -1], squared_norms(x - middle)
        measures[:, rows][:, view.present[rows]] = np.sqrt(squares)

    map_blocks(measure, len(view.present), max(view.width, LANDMARKS))
    return over_fence(measures[0], 2), over_fence(measures[1], 4)


def outlier_scores(alpha: Floats, labels: Ints) -> Floats:
    """1 / α over its fence, after an allowance for a cluster that is loose as a whole."""
    logs = -np.log(alpha)
    looseness = np.bincount(labels, logs) / np.maximum(np.bincount(labels), 1) - logs.mean()
    return over_fence(
        np.exp(logs - np.clip(looseness, 0, np.log(LOOSEST))[labels]), OUTLYING, reach=3
    )


def over_fence(distances: Floats, least: float, reach: float = 1.5) -> Floats:
    """Distances over their fence, which is at least `least` medians.

    It is Tukey's for their logarithms: `reach` interquartile ranges above the upper quartile.
    """
    ranked = np.sort(distances[distances > 0])
    if not len(ranked):
        return distances
    lower, median, upper = ranked[np.arange(1, 4) * len(ranked) // 4]
    return distances / max(least * median, upper * (upper / lower) ** reach)


def typical(values: Floats, counted: Mask) -> Floats:
    """Each column's median over the rows counted, or 0 if there are none."""
    chosen = (column[rows] for column, rows in zip(values.T, counted.T, strict=True))
    return np.array([np.sort(x)[len(x) // 2] if len(x) else 0 for x in chosen], np.float32)


def _sizes(block: Any) -> Floats:
    """Each row's sum of absolute values, without NaN."""
    block = abs(block.astype(np.float64))
    np.nan_to_num(block if isinstance(block, np.ndarray) else block.data, copy=False)
    return block.sum(axis=1)
