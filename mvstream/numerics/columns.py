"""Reductions down the rows of a matrix. numpy's own are slow when the rows are short."""

from typing import Any

import numpy as np

from mvstream.numerics.blocks import Floats

FOLDED_ROWS = 32
"""So many rows are laid side by side, which makes a row long enough for vector instructions."""


def column_sums(x: Floats) -> Floats:
    """Σ_i x_i, in the precision of x."""
    return np.ones(len(x), x.dtype) @ x


def column_means(x: Floats) -> Floats:
    """The mean row, in the precision of x."""
    return column_sums(x) / len(x)


def extremes(x: Any) -> tuple[Any, Any]:
    """Each column's least and greatest value, passing over NaN."""
    whole, d = len(x) - len(x) % FOLDED_ROWS, x.shape[1]
    if not (whole and 0 < d < FOLDED_ROWS and x.flags.c_contiguous):
        return np.fmin.reduce(x), np.fmax.reduce(x)
    folded = x[:whole].reshape(-1, FOLDED_ROWS * d)
    low, high = (
        pick.reduce(np.vstack([pick.reduce(folded).reshape(-1, d), x[whole:]]))
        for pick in (np.fmin, np.fmax)
    )
    return low, high
