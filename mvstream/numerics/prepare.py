"""Put a view on a common scale, whatever its units, dtype and storage.

A view is *sparse* if it is wide and mostly zero, however the file stores it; it gets tf-idf and
unit rows. Any other view is *dense* and gets standardised columns. Both scalings are fitted on a
sample and applied to one row block at a time.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from mvstream.errors import BadInputError
from mvstream.numerics.blocks import Floats, Ints, Mask, map_blocks, sample_indices
from mvstream.view import Matrix, View

SPARSE_DENSITY = 0.2
SPARSE_COLUMNS = 50
SAMPLE_ROWS = 4096
SAMPLE_VALUES = 4_000_000
FAR = 3.0
"""Beyond this many deviations a value grows only as its logarithm, so that no one cell decides."""


@dataclass(frozen=True)
class Prepared:
    """A view with its scaling. Blocks are float32: CSR if `sparse`, else arrays."""

    matrix: Matrix
    scale: Callable[[Any], Any]
    sparse: bool
    sample: Any
    """Scaled rows drawn from those present, without the columns that tell nothing."""
    present: Mask
    """(n,). A row is absent if all of it is NaN or, in a sparse view, zero."""
    filled_cells: int
    """NaN cells in the rows present. They count as their column's mean, or as zero if sparse."""
    width: int
    """Values a row in a raw block."""

    @property
    def constant(self) -> bool:
        """Whether the view tells no instances apart."""
        return bool(self.sample.shape[1] == 0)

    def block(self, rows: slice) -> Any:
        """The scaled rows of a block that are present."""
        raw, present = self.matrix[rows], self.present[rows]
        return self.scale(raw if present.all() else raw[present])


def prepare(view: View, rng: np.random.Generator, reweigh: bool = True) -> Prepared:
    """Check a view and fit its scaling.

    Without `reweigh`, distances keep their proportions: all columns get one common factor.
    """
    matrix = view.matrix
    n, d = matrix.shape
    width = d
    if hasattr(matrix, "nnz") and matrix.nnz < SPARSE_DENSITY * n * d and d >= SPARSE_COLUMNS:
        width = matrix.nnz // n + 1
    counts = map_blocks(lambda rows: _count_cells(matrix[rows], rows.start, view.name), n, width)
    nans, nonzeros = np.concatenate(counts, axis=1)
    present = nans < d
    sparse = bool(d >= SPARSE_COLUMNS and 0 < nonzeros.sum() < SPARSE_DENSITY * present.sum() * d)
    if sparse and reweigh:
        present = nonzeros > 0
    rows = np.flatnonzero(present)
    if not len(rows):
        raise BadInputError(f"{view.name}: every value is NaN; check the program that wrote it")

    if sparse:
        size = SAMPLE_VALUES * len(rows) // int(nonzeros.sum())
    else:
        size = min(max(SAMPLE_ROWS, 4 * d), 4 * SAMPLE_VALUES // d)
    chosen = rows[sample_indices(len(rows), max(size, 256), rng)]
    raw = _take_rows(matrix, chosen, width, sparse)
    if sparse:
        scale = tf_idf(raw, reweigh)
    else:
        scale = standardiser(raw[:: max(len(raw) // max(SAMPLE_VALUES // 4 // d, 256), 1)], reweigh)
    return Prepared(matrix, scale, sparse, scale(raw), present, int(nans[rows].sum()), width)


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
    boost = _two_mode_boost(x[:: len(x) // 512 + 1]).astype(np.float32)
    boosted = np.flatnonzero((boost > 1) & reweigh)
    if not reweigh:
        spread[:] = spread.max(initial=0)
    # Centre in the precision that the values came in, unless they are too far from 1 for it.
    moderate = np.all((spread > 1e-30) & (spread < 1e30))
    precision = np.result_type(sample.dtype, np.float32) if moderate else np.dtype(np.float64)
    centre, factor = centre.astype(precision), (1 / spread).astype(precision)
    far = FAR if reweigh else 100 * FAR

    def standardise(block: Any) -> Floats:
        with np.errstate(over="ignore"):
            z = _dense(block)[:, columns] - centre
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
    shrink just what tells groups apart. The best split in two leaves 36% of a normal column's
    variance and 25% of a uniform one's. Flags and codes, being mostly ties, get no boost.
    """
    n = len(x)
    if n < 50:
        return np.ones(x.shape[1])
    ranked = np.sort(np.nan_to_num(x - np.nan_to_num(np.fmin.reduce(x))).T)
    ranked -= ranked.mean(axis=1, keepdims=True)
    sizes = np.arange(1, n)
    between = np.cumsum(ranked, axis=1)[:, :-1] ** 2 * (n / (sizes * (n - sizes)))
    left = 1 - between[:, n // 10 : -n // 10].max(axis=1) / ((ranked**2).sum(axis=1) + 1e-300)
    untied = (ranked[:, n // 5 :] > ranked[:, : -(n // 5)]).all(axis=1)
    return np.where(untied, (0.2 / np.clip(left, 0.06, 0.2)) ** 1.5, 1)


def tf_idf(sample: Any, reweigh: bool) -> Callable[[Any], Any]:
    """Fit x ↦ sign(x) log(1 + |x| / median |x|) · idf, then unit rows, on the columns that vary."""
    from scipy.sparse import csr_array

    n = sample.shape[0]
    columns, first, column, frequency = np.unique(
        sample.indices, return_index=True, return_inverse=True, return_counts=True
    )
    differs = np.bincount(column, sample.data != sample.data[first][column])
    varying = (frequency < n) | (differs > 0)
    if (frequency[varying] == n).all():
        frequency = np.zeros_like(frequency)
    columns, idf = columns[varying], np.log((1 + n) / (1 + frequency[varying]))
    typical = np.median(np.abs(sample.data[varying[column]])) if varying.any() else 1.0
    place = np.zeros(sample.shape[1], np.int32)
    place[columns] = np.arange(1, len(columns) + 1)
    idf = np.append(0, idf)

    def weigh(block: Any) -> Any:
        x = _compressed(block)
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


def _count_cells(block: Any, offset: int, name: str) -> Ints:
    """The NaN cells and the other non-zero cells in each row. Infinity is refused."""
    if isinstance(block, np.ndarray):
        nonzeros = (block != 0).sum(axis=1, dtype=np.int32)
        if np.isfinite(block).all():
            return np.stack([np.zeros_like(nonzeros), nonzeros])
        nans, infinite = np.isnan(block).sum(axis=1), np.nonzero(np.isinf(block))
    else:
        row = np.repeat(np.arange(block.shape[0]), np.diff(block.indptr))
        nonzeros = np.bincount(row[block.data != 0], minlength=block.shape[0])
        nans = np.bincount(row[np.isnan(block.data)], minlength=block.shape[0])
        infinite = row[np.isinf(block.data)], block.indices[np.isinf(block.data)]
    if len(infinite[0]):
        raise BadInputError(
            f"{name}: infinity at row {offset + infinite[0][0]}, column {infinite[1][0]} "
            "(counting from 0); write a finite value there, or NaN if it is unknown"
        )
    return np.stack([nans, nonzeros - nans])


def _take_rows(matrix: Matrix, chosen: Ints, width: int, sparse: bool) -> Any:
    """matrix[chosen] for rising `chosen`, read block by block."""

    def take(rows: slice) -> Any:
        start, stop = np.searchsorted(chosen, [rows.start, rows.stop])
        if start == stop:
            return None
        part = matrix[rows][chosen[start:stop] - rows.start]
        return _compressed(part) if sparse else _dense(part)

    parts = [part for part in map_blocks(take, matrix.shape[0], width) if part is not None]
    if not sparse:
        return np.concatenate(parts)
    from scipy.sparse import vstack

    return vstack(parts, format="csr")


def _dense(block: Any) -> Any:
    return block if isinstance(block, np.ndarray) else block.toarray()


def _compressed(block: Any) -> Any:
    """A float64 CSR copy that stores neither zeros nor NaN."""
    from scipy.sparse import csr_array

    x = csr_array(block.astype(np.float64))
    x.data[np.isnan(x.data)] = 0
    x.eliminate_zeros()
    return x
