"""Sum up groups of rows, passing over missing values.

Importing pandas for this would take 0.4 s, which is most of a small update.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mvstream.views.tables.grid import Places
from mvstream.views.tables.values import MEASURED, Block, Part, block_of, joined


def summed_up(
    parts: Sequence[Part], rows: Places, groups: Places, ways: Sequence[str]
) -> tuple[Places, Block]:
    """The distinct groups, and a row for each. Categories give their shares of its rows."""
    order = np.argsort(groups, kind="stable")
    distinct, starts, counts = np.unique(groups[order], return_index=True, return_counts=True)
    blocks = []
    if parts:
        block = block_of(parts, rows[order])
        measured = np.array(block.sources) == MEASURED
        numbers, indicators = block.where(measured), block.where(~measured)
        for how in ways:
            if how != "count" and numbers.names:
                names = [f"{name}_{how}" if len(ways) > 1 else name for name in numbers.names]
                blocks.append(
                    Block(_aggregate(numbers.values, starts, how), names, numbers.sources)
                )
        blocks.append(replace(indicators, values=_aggregate(indicators.values, starts, "mean")))
    if "count" in ways:
        blocks.append(Block(counts[:, None].astype(float), ["count"], [MEASURED]))
    return distinct, joined(blocks)


def _aggregate(values: NDArray[Any], starts: Places, how: str) -> NDArray[np.float64]:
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
