"""A few raw rows of a view, dense or sparse. scipy is imported only for sparse ones."""

from typing import Any, TypeAlias

import numpy as np

from mvstream.numerics.blocks import Floats, Ints, Mask
from mvstream.numerics.rows import take_rows
from mvstream.view import Matrix, is_sparse

Rows: TypeAlias = Any
"""A numpy array or a CSR array."""

LEAST_KEPT_DETAIL = 1e-4
"""float32 will do for a column if it rounds values by less than this share of their range."""
_TAIL, _TAILS_APART = 0.1, 2.563
"""A normal distribution's 10% and 90% quantiles are this many deviations apart."""


def csr(*parts: Any, **options: Any) -> Rows:
    """scipy's `csr_array`."""
    from scipy.sparse import csr_array

    return csr_array(*parts, **options)


def gather(matrix: Matrix, wanted: Ints, sparse: bool = False) -> Rows:
    """The wanted rows in their order, as `computable` ones, and sparse if that is asked for."""
    return take_rows(matrix, wanted, (lambda rows: csr(computable(rows))) if sparse else computable)


def computable(rows: Rows) -> Rows:
    """In a type that scipy takes too: not half floats, booleans or another byte order."""
    return rows.astype(np.result_type(rows.dtype, np.float32), copy=False)


def with_columns(rows: Rows, sources: Ints) -> Rows:
    """The columns at `sources`, with zeros where that is −1."""
    if np.array_equal(sources, np.arange(rows.shape[1])):
        return rows
    if not is_sparse(rows):
        return np.where(sources < 0, 0, rows[:, sources])
    padded = csr((rows.data, rows.indices, rows.indptr), shape=(rows.shape[0], rows.shape[1] + 1))
    picked = padded[:, np.where(sources < 0, rows.shape[1], sources)]
    picked.sort_indices()
    return picked


def stored_as(model: Rows, rows: Rows) -> Rows:
    """The rows, as sparse or as dense as the model is."""
    if is_sparse(model) == is_sparse(rows):
        return rows
    return rows.toarray() if is_sparse(rows) else csr(rows)


def dense(rows: Rows) -> Floats:
    """As an array of float64."""
    return (rows.toarray() if is_sparse(rows) else rows).astype(np.float64)


def dense_columns(rows: Rows, columns: Ints) -> Floats:
    """Some columns, given rising, as float64. scipy would take memory for every column there is."""
    if not is_sparse(rows):
        return dense(rows[:, columns])
    places = np.minimum(np.searchsorted(columns, rows.indices), len(columns) - 1)
    wanted = np.flatnonzero(columns[places] == rows.indices)
    block = np.zeros((rows.shape[0], len(columns)))
    block[np.searchsorted(rows.indptr, wanted, "right") - 1, places[wanted]] = rows.data[wanted]
    return block


def measured(rows: Rows) -> Mask:
    """Which rows have a value. A row of NaN stands for an instance that is absent."""
    if not is_sparse(rows):
        return ~np.isnan(rows).all(axis=1)
    gaps = np.r_[0, np.cumsum(np.isnan(rows.data))][rows.indptr]
    return np.diff(gaps) < rows.shape[1]


def narrowest(values: Floats) -> Any:
    """The values in the smallest type that keeps their detail."""
    if not values.size:
        return values.astype(np.float32)
    with np.errstate(over="ignore", invalid="ignore"):
        for kind in (np.uint8, np.int16):
            if all(np.array_equal(some.astype(kind), some) for some in (values[:1], values)):
                return values.astype(kind)
        single = values.astype(np.float32, copy=False)
        if single is values:
            return single
        span = np.fmax.reduce(values) - np.fmin.reduce(values)
        error = np.fmax.reduce(np.abs(single - values))
        lost = np.isinf(error) | ((error > LEAST_KEPT_DETAIL * span) & (span > 0))
    return values if lost.any() else single


def quantiles(values: Floats, *shares: float) -> Floats:
    """(len(shares), d), passing over NaN. `np.nanquantile` would loop over the columns."""
    last = np.maximum(np.count_nonzero(~np.isnan(values), axis=0) - 1, 0)
    places, ranked = np.array(shares)[:, None] * last, np.sort(values, axis=0)
    low, high = (
        np.take_along_axis(ranked, side(places).astype(int), 0) for side in (np.floor, np.ceil)
    )
    return low + (high - low) * (places % 1)


def centre_and_spread(values: Floats) -> tuple[Floats, Floats]:
    """Each column's median, and a standard deviation that a few wild values do not sway.

    A column that nearly always has one value gets its mean distance from that value.
    """
    low, centre, high = quantiles(values, _TAIL, 0.5, 1 - _TAIL)
    mean_distance = np.nan_to_num(np.abs(values - centre)).mean(axis=0)
    return centre, np.where(high > low, (high - low) / _TAILS_APART, mean_distance)
