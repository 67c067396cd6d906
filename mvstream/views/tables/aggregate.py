"""Sum up groups of rows, passing over missing values.

Importing pandas for this would take 0.4 s, which is most of a small update.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from mvstream.views.tables.grid import Places


def aggregate(values: NDArray[Any], starts: Places, how: str) -> NDArray[np.float64]:
    """One row for each run of rows that begins at one of `starts`; NaN where a run has no value."""
    values = values.astype(np.float64, copy=False)
    present = ~np.isnan(values)
    counts = np.add.reduceat(present, starts, dtype=np.intp)
    groups = np.repeat(np.arange(len(starts)), np.diff(starts, append=len(values)))

    def total(terms: NDArray[Any]) -> NDArray[np.float64]:
        return np.where(counts, np.add.reduceat(np.where(present, terms, 0), starts), np.nan)

    def picked(table: NDArray[Any], rows: Places) -> NDArray[np.float64]:
        return np.where(counts, np.take_along_axis(table, rows.clip(0, len(table) - 1), 0), np.nan)

    with np.errstate(invalid="ignore", divide="ignore", over="ignore"):
        match how:
            case "sum":
                return total(values)
            case "mean":
                return total(values) / counts
            case "std":
                deviations = values - (total(values) / counts)[groups]
                return np.sqrt(total(deviations**2) / (counts - 1))
            case "min" | "max":
                return (np.fmin if how == "min" else np.fmax).reduceat(values, starts)
            case "first" | "last":
                pick, absent = (np.minimum, len(values)) if how == "first" else (np.maximum, 0)
                rows = np.where(present, np.arange(len(values))[:, None], absent)
                return picked(values, pick.reduceat(rows, starts))
            case _:  # the median; NaN sorts to the end of each group
                ranked = np.column_stack([x[np.lexsort((x, groups))] for x in values.T])
                low, high = (starts[:, None] + (counts - step) // 2 for step in (1, 0))
                return (picked(ranked, low) + picked(ranked, high)) / 2
