"""Recognise values that stand for "no measurement", such as −9999 or a row of zeros."""

import numpy as np

from mvstream.numerics.blocks import Floats, Mask, evenly, squared_norms
from mvstream.numerics.columns import extremes

FAR_RANGES = 3.0
"""A code lies at least this many times the range of its column's other values outside them."""
FEWEST_ROWS = 3
"""A far value in fewer rows is taken for an accident, unless it is written in nines."""
FEWEST_VALUES = 5
"""A column of fewer other values is a flag or a category, whose levels may be far apart."""
FAR_ROW = 2.0
"""Zero is no measurement if it is this many times as far from the centre as nearly all rows."""
NEARLY_ALL = 0.95
"""The share of the rows that must be that near, so that a few wild ones do not decide."""
MOST_CANDIDATES = 8
"""The extreme values that are examined. A file uses one code, or very few."""
PROBED_ROWS = 256
"""These few rows are looked at first, as they nearly always show that an extreme is no code."""


def missing_codes(x: Floats) -> tuple[float, ...]:
    """The values that are far outside their columns, and too exact to have been measured.

    Such a value is written in nines, or recurs in several rows and columns. Zero is never one.
    """
    low, high = extremes(x)
    values, counts = np.unique(np.append(low, high), return_counts=True)
    usable = np.isfinite(values) & (values != 0)
    values, counts = values[usable], counts[usable]
    order = np.lexsort((-np.abs(values), -counts))[:MOST_CANDIDATES]
    candidates = sorted({*values[order].tolist(), *values[:1].tolist(), *values[-1:].tolist()})
    probe = evenly(x, PROBED_ROWS)

    def is_code(value: float) -> bool:
        holders = (low == value) | (high == value)
        others = np.where(probe[:, holders] == value, np.nan, probe[:, holders])
        return bool(np.mean(_within_reach(others, value)) < 0.5) and _is_code(x[:, holders], value)

    return tuple(filter(is_code, candidates))


def _within_reach(others: Floats, value: float) -> Mask:
    """The columns that have other values, from which this one is not far. More rows keep it so."""
    low, high = extremes(others)
    return np.maximum(low - value, value - high) / FAR_RANGES <= high - low


def _is_code(columns: Floats, value: float) -> bool:
    coded = columns == value
    recurs = columns.shape[1] > 1 and coded.any(axis=1).sum() >= FEWEST_ROWS
    digits = f"{abs(value):.7g}".replace(".", "")
    if not recurs and not (len(digits) > 1 and set(digits) == {"9"}):
        return False
    others = np.where(coded, np.nan, columns)
    has_others = ~np.isnan(others).all(axis=0)
    far = has_others & ~_within_reach(others, value)
    return far.sum() > has_others.sum() / 2 and len(np.unique(others[:, far])) > FEWEST_VALUES


def zero_is_far(x: Floats) -> bool:
    """Whether a row of zeros would lie far from these rows, none of which is all zero."""
    x = np.nan_to_num(x[~np.isnan(x).any(axis=1)]) if np.isnan(x).any() else x
    if len(x) < FEWEST_ROWS:
        return False
    x = x / np.maximum(np.abs(x).max(axis=0), np.finfo(float).tiny)
    varying = np.ptp(x, axis=0) > 0
    centre, deviation = x.mean(axis=0)[varying], x.std(axis=0)[varying]
    radii = np.sort(squared_norms((x[:, varying] - centre) / deviation))
    return bool(np.sum((centre / deviation) ** 2) > FAR_ROW**2 * radii[int(NEARLY_ALL * len(x))])
