"""The two scalings of a view. Each is fitted on a sample, and returns a function on row blocks.

Without `reweigh`, distances keep their proportions: all columns get one common factor.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from mvstream.numerics.blocks import Floats
from mvstream.numerics.kmeans import split_remainder

FAR = 3.0
"""Beyond this many deviations a value grows only as its logarithm, so that no one cell decides."""


def standardiser(sample: Any, reweigh: bool) -> Callable[[Any], Floats]:
    """Fit x ↦ (x − mean) / deviation on the columns that vary.

    The moments are those of values held within fences, so one wild value cannot flatten a column.
    """
    x = sample.astype(np.float64)
    high, low = np.fmax.reduce(x), np.fmin.reduce(x)
    varying = np.flatnonzero(high > low)
    columns = slice(None) if len(varying) == x.shape[1] else varying
    x = x[:, columns]

    ranked = np.sort(x[:: len(x) // 512 + 1].T)
    last = np.maximum((~np.isnan(ranked)).sum(axis=1) - 1, 0)
    tail = (last + 99) // 100
    lower, upper = (ranked[np.arange(len(ranked)), at] for at in (tail, last - tail))
    fenced = upper > lower
    low = np.where(fenced, np.maximum(lower - 3 * (upper - lower), low[columns]), low[columns])
    high = np.where(fenced, np.minimum(upper + 3 * (upper - lower), high[columns]), high[columns])
    np.clip(x, low, high, out=x)
    x -= low
    x /= high - low
    mean, deviation = (np.nanmean, np.nanstd) if np.isnan(x).any() else (np.mean, np.std)
    centre, spread = low + mean(x, axis=0) * (high - low), deviation(x, axis=0) * (high - low)
    boost = np.ones(len(spread), np.float32)
    if reweigh:
        boost[:] = _two_mode_boost(x[:: len(x) // 512 + 1])
    else:
        spread[:] = spread.max(initial=0)
    boosted = np.flatnonzero(boost > 1)
    # Centre in the precision that the values came in, unless they are too far from 1 for it.
    moderate = np.all((spread > 1e-30) & (spread < 1e30))
    precision = np.result_type(sample.dtype, np.float32) if moderate else np.dtype(np.float64)
    centre, factor = centre.astype(precision), (1 / spread).astype(precision)
    far = FAR if reweigh else 100 * FAR

    def standardise(block: Any) -> Floats:
        with np.errstate(over="ignore"):
            z = as_array(block)[:, columns] - centre
            z *= factor
        odd = np.flatnonzero(~(np.abs(z) <= far))
        values = np.nan_to_num(z.take(odd))
        beyond = np.maximum(np.abs(values) - far, 0)
        z.put(odd, np.sign(values) * (far + np.log1p(beyond)))
        z[:, boosted] *= boost[boosted]
        return z.astype(np.float32, copy=False)

    return standardise


def _two_mode_boost(x: Floats) -> Floats:
    """1 to 6 for each column: above 1 if its values form two clear heaps.

    Such a column's deviation is mostly the gap between the heaps, so plain standardising would
    shrink just what tells groups apart. Flags and codes, being mostly ties, get no boost.
    """
    n = len(x)
    if n < 50:
        return np.ones(x.shape[1])
    ranked = np.sort(np.nan_to_num(x - np.nan_to_num(np.fmin.reduce(x))).T)
    left = split_remainder(ranked, n // 10)
    untied = (ranked[:, n // 5 :] > ranked[:, : -(n // 5)]).all(axis=1)
    return np.where(untied, (0.2 / np.clip(left, 0.06, 0.2)) ** 1.5, 1)


def tf_idf(sample: Any, reweigh: bool) -> Callable[[Any], Any]:
    """Fit x ↦ sign(x) log(1 + |x| / median |x|) · idf, then unit rows, on the columns that vary."""
    from scipy.sparse import csr_array

    n = sample.shape[0]
    frequency = np.bincount(sample.indices)
    columns = np.flatnonzero(frequency)
    if len(full := columns[frequency[columns] == n]):
        constant = np.ptp(sample[:, full].toarray(), axis=0) == 0
        columns = np.setdiff1d(columns, full[constant], assume_unique=True)
    frequency = frequency[columns]
    idf = np.log((1 + n) / (1 + frequency)) if (frequency < n).any() else np.ones(len(columns))
    place = np.zeros(sample.shape[1], np.int32)
    place[columns] = np.arange(1, len(columns) + 1)
    typical = np.median(np.abs(sample.data[place[sample.indices] > 0])) if len(columns) else 1.0
    idf = np.pad(idf, (1, 0))

    def weigh(block: Any) -> Any:
        x = as_csr(block)
        at = place[x.indices]
        values = x.data / typical
        if reweigh:
            values = np.copysign(np.log1p(np.abs(values)), values) * idf[at]
            row = np.repeat(np.arange(x.shape[0]), np.diff(x.indptr))
            values /= np.maximum(np.sqrt(np.bincount(row, values**2)), 1e-300)[row]
        weighted = csr_array(
            (values.astype(np.float32), at, x.indptr), shape=(x.shape[0], len(idf))
        )
        return weighted[:, 1:]

    return weigh


def as_array(block: Any) -> Any:
    """The block, dense."""
    return block if isinstance(block, np.ndarray) else block.toarray()


def as_csr(block: Any) -> Any:
    """A float64 CSR copy that stores neither zeros nor NaN."""
    from scipy.sparse import csr_array

    x = csr_array(block.astype(np.float64))
    x.data[np.isnan(x.data)] = 0
    x.eliminate_zeros()
    return x
