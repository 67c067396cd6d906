"""The neighbour graph: the edges ε and their weights w in Eq. 7."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from mvstream.numerics.blocks import (
    Floats,
    Ints,
    Mask,
    fill_rows,
    map_blocks,
    product,
    squared_norms,
    unit_rows,
)
from mvstream.numerics.neighbours import nearest_others
from mvstream.numerics.sparse import sum_entries

SHARPNESS = 2.0
SCALE_NEIGHBOUR = 7
FAINTEST = 12.0
"""No weight is under e to the minus this, so that every row stays linked."""
COPY_WEIGHT = 0.25
"""About that of an ordinary edge."""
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
        return np.add(np.bincount(self.p, self.weight, n), np.bincount(self.q, self.weight, n))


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


def first_copies(x: Floats, rng: np.random.Generator) -> Ints:
    """For each row, the first row that equals it but for rounding."""
    shadows = product(x, rng.standard_normal((x.shape[1], 4)) * 2**16)
    keys = np.rint(shadows).astype(np.int64) @ rng.integers(1 << 62, size=4)
    _, first, inverse = np.unique(keys, return_index=True, return_inverse=True)
    return first[inverse]


def joint_edges(x: Floats, k: int, rng: np.random.Generator) -> Edges:
    """Each row's k nearest, weighted exp(−2 d² / σ_p σ_q) with σ the distance to a near one."""
    n = len(x)
    index, squares = nearest_others(x, min(k, n - 1), rng)
    squares += 1e-9
    sigma = np.sqrt(squares[:, min(SCALE_NEIGHBOUR, k, max(n // 4, 1)) - 1])
    p, place = np.nonzero((index > np.arange(n)[:, None]) | ~_returned(index))
    q = index[p, place]
    exponent = SHARPNESS * squares[p, place] / (sigma[p] * sigma[q])
    return Edges(p, q, np.exp(-np.minimum(exponent, FAINTEST)))


def mutual_edges(views: Sequence[Floats], present: Mask, k: int, rng: np.random.Generator) -> Edges:
    """The paper's graph, Σ_v W^v: in each view, the pairs among each other's k nearest."""
    ends = [np.zeros((2, 0), np.int64)]
    for x, has in zip(views, present.T, strict=True):
        rows = np.flatnonzero(has)
        if len(rows) > 1:
            index, _ = nearest_others(x[rows], min(k, len(rows) - 1), rng)
            p, place = np.nonzero((index > np.arange(len(rows))[:, None]) & _returned(index))
            ends.append(rows[np.stack([p, index[p, place]])])
    p, q = np.hstack(ends)
    return Edges(*sum_entries(p, q, np.ones(len(p), np.float32), len(present)))


def with_copies(edges: Edges, first: Ints) -> Edges:
    """From edges between the distinct rows to edges between all: a copy is tied to its first."""
    is_first = first == np.arange(len(first))
    distinct, copies = np.flatnonzero(is_first), np.flatnonzero(~is_first)
    return Edges(
        np.concatenate([distinct[edges.p], first[copies]], dtype=np.int32),
        np.concatenate([distinct[edges.q], copies], dtype=np.int32),
        np.concatenate([edges.weight, np.full(len(copies), COPY_WEIGHT)], dtype=np.float32),
    )


def _returned(index: Ints) -> Mask:
    """Whether each of a row's neighbours has that row among its own."""
    numbers = np.arange(len(index), dtype=index.dtype)[:, None, None]

    def block(rows: slice) -> Mask:
        return np.any(index.take(index[rows], axis=0) == numbers[rows], axis=2)

    return np.concatenate(map_blocks(block, len(index), index.shape[1] ** 2))
