"""Tell a real split between two groups from a cut through one."""

import numpy as np

from mvstream.frozen import frozen
from mvstream.numerics.blocks import Floats
from mvstream.numerics.columns import column_means

WINDOW = 1 / 6
"""Rows are counted within this share of the distance between the groups, either side of a point."""
BETWEEN = np.array([1 / 3, 1 / 2, 2 / 3])
"""Where on the way from one group to the other the valley is sought."""
DEEP = 0.6
"""The valley's density over the lower peak's. Normal groups 3 deviations apart have about this."""


@frozen(eq=False)
class Split:
    """Two groups, seen along the line through their means."""

    distance: float
    real: bool
    """Whether the density between them is clearly lower than at either."""


def examine_split(first: Floats, second: Floats) -> Split:
    """Compare the rows of two groups, neither of which is empty."""
    start = column_means(first)
    axis = column_means(second) - start
    square = float(axis @ axis)
    along = (np.append(first @ axis, second @ axis) - start @ axis) / max(square, 1e-20)
    counts = (np.abs(along - np.append([0, 1], BETWEEN)[:, None]) < WINDOW).sum(axis=1)
    peak, valley = counts[:2].min(), counts[2:].min()
    return Split(square**0.5, bool(valley + np.sqrt(valley) + 2 < DEEP * peak))
