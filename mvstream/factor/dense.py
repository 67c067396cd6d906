"""The scaling of a dense view: standardised columns, after the care that each kind of value
needs."""

from dataclasses import field, replace
from typing import Any, Literal

import numpy as np

from mvstream.factor.codes import missing_codes, zero_is_far
from mvstream.factor.columns import (
    are_coarse,
    are_counts,
    category_weights,
    log_knees,
    telling_weights,
    two_mode_weights,
)
from mvstream.factor.gaps import GapFiller, fit_gap_filler
from mvstream.factor.scaled import Scaled, as_array
from mvstream.frozen import frozen
from mvstream.numerics.blocks import Floats, Ints, evenly, squared_norms
from mvstream.numerics.columns import column_sums, extremes

FAR = 3.0
"""Beyond this many deviations a value grows only as its logarithm, so that no one cell decides."""
RAW_FAR = 300.0
"""The same for values that are taken raw: it only keeps float32 from overflowing."""
TAIL = 0.01
"""The share of a column at either end that may be wild."""
FENCE = 3.0
"""Moments are those of values held within this many times the range of the rest."""
MOMENT_VALUES = 250_000
"""Means and deviations are taken from about this many cells."""
SHAPE_ROWS = 256
"""Enough rows to tell a column's quantiles and skewness."""
WEIGHING_ROWS = 1024
"""Enough rows for a few telling columns to stand out among thousands."""
MODERATE = 1e30
"""Deviations from its reciprocal up to this are safe to divide by in float32."""

Kind = Literal["auto", "counts", "plain", "raw"]


@frozen(eq=False)
class DenseScaling:
    """x ↦ weight · (bend(x) − centre) / deviation, on the columns that vary."""

    columns: Ints
    codes: tuple[float, ...]
    """Values that mean "no measurement"."""
    zero_is_blank: bool
    """Whether a row of zeros means that."""
    by_depth: bool
    """Whether rows are divided by their totals, which then become one more column."""
    logged: Ints
    knees: Floats
    """The `logged` columns become log(1 + x / knee)."""
    centre: Floats
    factor: Floats
    weights: Floats | None
    far: float
    coarse: Ints = field(default_factory=lambda: np.empty(0, np.intp))
    """Columns of small counts. Each value is spread over the step above it."""
    filler: GapFiller | None = None

    def transform(self, block: Any, rng: np.random.Generator | None = None) -> Scaled:
        """Scale some rows. Without `rng`, counts and unknown cells get their expected values."""
        raw = as_array(block)
        blank = ~raw.any(axis=1) if self.zero_is_blank else np.zeros(len(raw), bool)
        x = raw if len(self.columns) == raw.shape[1] else raw[:, self.columns]
        if self.codes:
            coded = np.isin(x, self.codes)
            blank |= coded.all(axis=1)
            x = np.where(coded, np.nan, x)
        with np.errstate(over="ignore"):
            z = self.bend(x, rng) - self.centre
            z *= self.factor
        odd = np.flatnonzero(~(np.abs(z) <= self.far))
        values = z.take(odd)
        unknown = odd[np.isnan(values)]
        gaps = np.bincount(unknown // z.shape[1], minlength=len(z))
        values = np.nan_to_num(values)
        size = np.full(len(z), self.far)
        np.maximum.at(size, odd // z.shape[1], np.minimum(np.abs(values), MODERATE))
        z.put(odd, np.sign(values) * (self.far + np.log1p(np.maximum(abs(values) - self.far, 0))))
        z = z.astype(np.float32, copy=False)
        if self.weights is not None:
            z *= self.weights
        if self.filler and len(unknown):
            cells = np.zeros(z.shape, bool)
            cells.put(unknown, True)
            z[gaps > 0] = self.filler.fill(z[gaps > 0], cells[gaps > 0], rng)
        return Scaled(z, gaps, (gaps < z.shape[1]) & ~blank, blank, size, unknown)

    def bend(self, x: Any, rng: np.random.Generator | None = None) -> Any:
        """Rows over their totals and skewed columns logged, where the view needs that."""
        if not self.by_depth and not len(self.logged):
            return x
        x = x.astype(self.centre.dtype)
        if self.by_depth:
            total = np.nansum(np.abs(x), axis=1, keepdims=True)
            known = np.where(np.isnan(x).all(axis=1, keepdims=True), np.nan, total)
            x = np.hstack([x / np.where(total > 0, total, 1), known])
        x[:, self.coarse] += rng.random((len(x), len(self.coarse)), np.float32) if rng else 0.5
        skewed = x[:, self.logged]
        x[:, self.logged] = np.copysign(np.log(1 + np.abs(skewed) / self.knees), skewed)
        return x


def fit_dense(
    sample: Any, kind: Kind, categories: Ints | None, rng: np.random.Generator
) -> DenseScaling | None:
    """The scaling for rows like these, or None if no column varies.

    "plain" only standardises. "raw" keeps the proportions of distances: all columns get one factor.
    """
    raw = as_array(evenly(sample, max(MOMENT_VALUES // sample.shape[1], SHAPE_ROWS)))
    if len(raw) < sample.shape[0] and not varying_columns(raw).any():
        raw = as_array(sample)  # the rows that differ are rare
    x = raw.astype(np.float64)
    careful = kind in ("auto", "counts")
    codes = missing_codes(x) if careful else ()
    if codes:
        x[np.isin(x, codes)] = np.nan
    filled = x.any(axis=1)
    zero_is_blank = careful and not filled.all() and zero_is_far(evenly(x[filled], SHAPE_ROWS))
    x = x[filled] if zero_is_blank else x
    columns = np.flatnonzero(varying_columns(x))
    if not len(columns):
        return None
    x = x[:, columns]

    complete = np.nan_to_num(evenly(x, SHAPE_ROWS))
    by_depth = kind == "counts" or (careful and categories is None and are_counts(complete))
    by_depth = by_depth and _has_depth(complete)
    none, unit = np.empty(0, np.intp), np.ones(1)
    scaling = DenseScaling(
        columns, codes, zero_is_blank, by_depth, none, unit[:0], unit, unit, None, FAR
    )
    x = _fenced(scaling.bend(x))
    low, high = extremes(x)
    sizes = np.maximum(-low, high)
    if careful:
        some = evenly(x, SHAPE_ROWS) / sizes
        some = np.where(np.isnan(some), _moments(x)[0] / sizes, some)
        knees = log_knees(some, low >= 0) * sizes
        logged = np.flatnonzero(knees)
        coarse = logged[:0] if by_depth else logged[are_coarse(complete)[logged]]
        scaling = replace(scaling, logged=logged, knees=knees[logged], coarse=coarse)
        x = replace(scaling, by_depth=False).bend(x, rng)
    centre, deviation = _moments(x)
    if kind == "raw":
        deviation[:] = deviation.max()

    # Centre in the precision that the values came in, unless they are too far from 1 for it.
    moderate = all(np.all((v > 1 / MODERATE) & (v < MODERATE)) for v in (deviation, sizes))
    precision = np.result_type(raw.dtype, np.float32) if moderate else np.dtype(np.float64)
    scaling = replace(
        scaling,
        knees=scaling.knees.astype(precision),
        centre=centre.astype(precision),
        factor=(1 / deviation).astype(precision),
        far=RAW_FAR if kind == "raw" else FAR,
    )
    if not careful:
        return scaling
    rows = evenly(sample, max(MOMENT_VALUES // sample.shape[1], WEIGHING_ROWS))
    return _weighted(scaling, rows if rows.shape[0] >= len(raw) else raw, categories, rng)


def _weighted(
    scaling: DenseScaling, raw: Any, categories: Ints | None, rng: np.random.Generator
) -> DenseScaling:
    scaled = scaling.transform(raw, rng)
    z = scaled.values[scaled.measured]
    if categories is None or scaling.by_depth:
        weights = telling_weights(z, rng)
    else:
        weights = category_weights(z, categories[scaling.columns])
    weights = weights * two_mode_weights(evenly(z, 2 * SHAPE_ROWS))
    filler = None
    if scaled.gaps[scaled.measured].any():
        unknown = np.zeros(scaled.values.shape, bool)
        unknown.put(scaled.unknown, True)
        filler = fit_gap_filler(z * weights, unknown[scaled.measured], rng)
    return replace(scaling, weights=None if (weights == 1).all() else weights, filler=filler)


def varying_columns(x: Any) -> Any:
    """Which columns have two different values, passing over NaN."""
    return np.less(*extremes(x))


def _has_depth(x: Floats) -> bool:
    """Whether rows differ both in their totals and in how those are shared out."""
    total = x.sum(axis=1, keepdims=True)
    return bool(np.ptp(total) > 0 and np.ptp(x / np.where(total > 0, total, 1), axis=0).all())


def _fenced(x: Floats) -> Floats:
    """The values held within fences, so that one wild value cannot flatten a column."""
    ranked = np.sort(evenly(x, SHAPE_ROWS).T)
    last = np.maximum((~np.isnan(ranked)).sum(axis=1) - 1, 0)
    tail = np.ceil(TAIL * last).astype(np.intp)
    lower, upper = (ranked[np.arange(len(ranked)), at] for at in (tail, last - tail))
    reach = np.where(upper > lower, FENCE * (upper - lower), np.inf)
    return np.clip(x, np.nan_to_num(lower) - reach, np.nan_to_num(upper) + reach)


def _moments(x: Floats) -> tuple[Floats, Floats]:
    """Each column's mean and deviation, worked out on [0, 1] so that no square overflows."""
    low, high = extremes(x)
    x, span = x - low, high - low
    x /= span
    unknown = np.isnan(x)
    x[unknown], count = 0, len(x) - unknown.sum(axis=0)
    mean = column_sums(x) / count
    x -= mean
    x[unknown] = 0
    return low + mean * span, np.sqrt(squared_norms(x.T) / count) * span
