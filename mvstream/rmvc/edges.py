"""The neighbour graph: the edges ε and their weights w in Eq. 7."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from mvstream.numerics.blocks import Floats, Ints, Mask, fill_rows, squared_norms, unit_rows
from mvstream.numerics.neighbours import nearest_others
from mvstream.numerics.sparse import sum_entries

SHARPNESS = 2.0
SCALE_NEIGHBOUR = 7
FLAT = 4.0
"""Data with fewer effective dimensions than about this keeps its distances from the centre."""


@dataclass(frozen=True)
class Edges:
    """Each edge once."""

    p: Ints
    q: Ints
    weight: Floats

    def degrees(self, n: int) -> Floats:
        """The weight at each of n nodes."""
        return np.bincount(self.p, self.weight, n) + np.bincount(self.q, self.weight, n)


def effective_dimensions(x: Floats) -> float:
    """(Σ λ)² / Σ λ² for the variances λ of principal scores."""
    variances = squared_norms(x.T).astype(np.float64)
    return float(variances.sum() ** 2 / (variances**2).sum())


def directions(x: Floats) -> Floats:
    """Principal scores as unit rows.

    In many dimensions length is mostly noise, and short rows would be everyone's neighbours. In
    few it matters, as with concentric circles, so a constant column lifts the rows off the origin.
    """
    lift = np.sqrt(squared_norms(x).mean()) * min(FLAT / effective_dimensions(x), 2) ** 2

    def lifted(rows: slice) -> Floats:
        column = np.full((rows.stop - rows.start, 1), lift, np.float32)
        return unit_rows(np.hstack([x[rows], column]))

    return fill_rows(lifted, (len(x), x.shape[1] + 1), x.shape[1])


def first_copies(x: Floats) -> Ints:
    """For each row, the first row that equals it but for rounding."""
    grid = np.rint(x[:, :16] * np.float32(2**17)).astype(np.int64)
    keys = grid @ np.random.default_rng(0).integers(1 << 62, size=grid.shape[1])
    _, first, inverse = np.unique(keys, return_index=True, return_inverse=True)
    return first[inverse]


def joint_edges(x: Floats, k: int, rng: np.random.Generator) -> Edges:
    """Each row's k nearest, weighted exp(−2 d² / σ_p σ_q) with σ the distance to a near one."""
    n = len(x)
    index, squares = nearest_others(x, min(k, n - 1), rng)
    squares += 1e-9
    sigma = np.sqrt(squares[:, min(SCALE_NEIGHBOUR, k, max(n // 4, 1)) - 1])
    weight = np.exp(-np.minimum(SHARPNESS * squares / (sigma[:, None] * sigma[index]), 12))
    rows = np.repeat(np.arange(n), index.shape[1])
    p, q, total = _merge(rows, index.ravel(), weight.ravel() + 4j, n)
    return Edges(p, q, (total.real * 4 / total.imag).astype(np.float32))


def mutual_edges(views: Sequence[Floats], present: Mask, k: int, rng: np.random.Generator) -> Edges:
    """The paper's graph, Σ_v W^v: in each view, the pairs among each other's k nearest."""
    n, ends = len(present), [np.zeros((2, 0), np.int64)]
    for x, has in zip(views, present.T, strict=True):
        rows = np.flatnonzero(has)
        if len(rows) > 1:
            index, _ = nearest_others(x[rows], min(k, len(rows) - 1), rng)
            ones = np.ones(index.size)
            p, q, count = _merge(np.repeat(rows, index.shape[1]), rows[index.ravel()], ones, n)
            ends.append(np.stack([p, q])[:, count == 2])
    p, q = np.hstack(ends)
    return Edges(*_merge(p, q, np.ones(len(p), np.float32), n))


def with_copies(edges: Edges, first: Ints) -> Edges:
    """From edges between the distinct rows to edges between all: a copy is tied to its first."""
    is_first = first == np.arange(len(first))
    distinct, copies = np.flatnonzero(is_first), np.flatnonzero(~is_first)
    return Edges(
        np.concatenate([distinct[edges.p], first[copies]], dtype=np.int32),
        np.concatenate([distinct[edges.q], copies], dtype=np.int32),
        np.concatenate([edges.weight, np.full(len(copies), 0.25)], dtype=np.float32),
    )


def _merge(p: Ints, q: Ints, weight: Floats, n: int) -> tuple[Ints, Ints, Floats]:
    return sum_entries(np.minimum(p, q), np.maximum(p, q), weight, n)
