"""The scaling of a wide view that is mostly zero, such as words or genes: tf-idf and unit rows."""

from typing import Any

import numpy as np

from mvstream.factor.scaled import Scaled
from mvstream.frozen import frozen
from mvstream.numerics.blocks import Floats, Ints, evenly

SPARSE_COLUMNS = 50
SPARSE_FILL = 0.2
"""With that many columns, and a typical row under this share filled, a view is sparse."""
VAST_COLUMNS, VAST_FILL = 5000, 0.5
"""The same for so many columns, such as genes, that the sparse way is much the faster."""
FILL_ROWS = 512
"""Enough rows to tell the typical fill."""
VOCABULARY = 50_000
"""Only this many columns, the most often filled, are kept. Rarer ones link few rows."""


@frozen(eq=False)
class SparseScaling:
    """x ↦ sign(x) log(1 + |x| / typical) · idf, then rows of length 1. An empty row is blank."""

    places: Ints
    """For each column of the view, its place among those kept, counted from 1; else 0."""
    idf: Floats
    """By those places."""
    typical: float
    raw: bool
    """If so, values are only divided by `typical`, and an empty row is a measurement."""

    def transform(self, block: Any, rng: np.random.Generator | None = None) -> Scaled:
        """Scale some rows. An unknown cell is 0, and nothing is drawn."""
        from scipy.sparse import csr_array

        x, gaps = _without_gaps(block)
        n, entries = x.shape[0], np.diff(x.indptr)
        at, row = self.places[x.indices], np.repeat(np.arange(n), entries)
        values = x.data / self.typical
        size = np.bincount(row, np.abs(values), n).astype(np.float64)
        if not self.raw:
            values = np.copysign(np.log1p(np.abs(values)), values) * self.idf[at]
            values /= np.maximum(np.sqrt(np.bincount(row, values**2)), np.finfo(float).tiny)[row]
        weighted = csr_array((values.astype(np.float32), at, x.indptr), shape=(n, len(self.idf)))
        present = gaps < x.shape[1]
        blank = present & (entries == 0) & (not self.raw)
        return Scaled(weighted[:, 1:], gaps, present & ~blank, blank, size)


def is_mostly_zero(sample: Any) -> bool:
    """Whether rows like these are wide and mostly zero, however they are stored."""
    if sample.shape[1] < SPARSE_COLUMNS:
        return False
    entries = (evenly(sample, FILL_ROWS) != 0).sum(axis=1)
    entries = np.sort(entries[entries > 0])
    fill = SPARSE_FILL if sample.shape[1] < VAST_COLUMNS else VAST_FILL
    return not len(entries) or bool(entries[len(entries) // 2] < fill * sample.shape[1])


def fit_sparse(sample: Any, raw: bool) -> SparseScaling | None:
    """The scaling for rows like these, or None if no column varies."""
    x, _ = _without_gaps(sample)
    n = x.shape[0] if raw else np.count_nonzero(np.diff(x.indptr))
    frequency = np.bincount(x.indices)
    columns = np.flatnonzero(frequency)
    if len(full := columns[frequency[columns] == x.shape[0]]):
        constant = np.ptp(x[:, full].toarray(), axis=0) == 0
        columns = np.setdiff1d(columns, full[constant], assume_unique=True)
    if not len(columns):
        return None
    columns = np.sort(columns[np.argsort(-frequency[columns], kind="stable")[:VOCABULARY]])
    frequency = frequency[columns]
    idf = np.log((1 + n) / (1 + frequency)) if (frequency < n).any() else np.ones(len(columns))
    places = np.zeros(x.shape[1], np.int32)
    places[columns] = np.arange(1, len(columns) + 1)
    typical = float(np.median(np.abs(x.data[places[x.indices] > 0])))
    return SparseScaling(places, np.pad(idf, (1, 0)), typical, raw)


def as_csr(block: Any) -> Any:
    """A float64 CSR copy."""
    from scipy.sparse import csr_array

    if not isinstance(block, np.ndarray):
        return block.astype(np.float64)
    filled = np.flatnonzero(block != 0)  # several times faster than scipy's own conversion
    starts = np.searchsorted(filled, np.arange(len(block) + 1) * block.shape[1])
    entries = block.reshape(-1)[filled].astype(np.float64), filled % block.shape[1], starts
    return csr_array(entries, shape=block.shape)


def _without_gaps(block: Any) -> tuple[Any, Ints]:
    """A float64 CSR copy that stores neither zeros nor NaN, and each row's count of NaN."""
    x = as_csr(block)
    unknown = np.flatnonzero(np.isnan(x.data))
    gaps = np.bincount(np.searchsorted(x.indptr, unknown, side="right") - 1, minlength=x.shape[0])
    x.data[unknown] = 0
    x.eliminate_zeros()
    return x, gaps
