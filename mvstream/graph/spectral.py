"""A graph's spectral embedding, and the clusters that a rotation of it shows."""

import numpy as np

from mvstream.graph.graph import Graph
from mvstream.numerics.blocks import Floats, Ints, product, squared_norms, unit_rows
from mvstream.numerics.eigen import Convergence, leading_subspace, ritz_pairs
from mvstream.numerics.kmeans import covering_centres, group_sums, nearest_centre

CELLS, CELLS_PER_VECTOR = 192, 3
"""The larger of these is the size of the coarse problem. More cells gain nothing."""
SMOOTHING_STEPS = 3
"""Enough to let a node leave the cell that k-means put it in."""
COARSE_TOLERANCE = 0.25
"""A residual at which a vector still lies mostly among the leading ones."""
ROTATION_ROUNDS = 20
SETTLED = 5e-3
"""A rotation has settled once under this share of the rows change cluster in a round."""


def spectral_embedding(
    graph: Graph, count: int, rng: np.random.Generator
) -> tuple[Floats, Floats, Convergence]:
    """IMSC Eq. 17: the `count` least eigenvalues of the Laplacian, and their eigenvectors Y."""
    guess = np.column_stack([np.ones(len(graph.mass), np.float32), graph.points])
    guess *= np.sqrt(graph.degree)[:, None]
    values, y, convergence = leading_subspace(graph.adjacency, guess, count, rng)
    return 1 - values, y, convergence


def cells_of(graph: Graph, count: int, rng: np.random.Generator) -> Ints:
    """Each node's cell, among at most `count` from k-means, numbered without gaps."""
    if len(graph.mass) <= count:
        return np.arange(len(graph.mass))
    centres, _ = covering_centres(graph.points, count, 1, rng)
    return np.unique(nearest_centre(graph.points, centres), return_inverse=True)[1]


def coarse_embedding(
    graph: Graph, count: int, rng: np.random.Generator
) -> tuple[Floats, Convergence]:
    """Nearly the same Y, in a third of the time: solved for cells of nodes, then smoothed.

    The smoothing is power iteration, and a last rotation (Rayleigh and Ritz) orders the vectors.
    """
    n, wanted = len(graph.mass), max(CELLS, CELLS_PER_VECTOR * count)
    cells = cells_of(graph, wanted, rng)
    cells = cells if cells.max() >= count else np.arange(n) % wanted
    weights = graph.contracted(cells)
    scale = (weights.sum(axis=1) + 1e-30) ** -0.5
    vectors = np.linalg.eigh(weights * scale * scale[:, None])[1][:, ::-1][:, :count]
    y = (vectors * scale[:, None]).astype(np.float32)[cells] * np.sqrt(graph.degree)[:, None]
    steps = SMOOTHING_STEPS if n > wanted else 0
    for _ in range(steps):
        y = graph.adjacency(y)
    _, y, _, residuals = ritz_pairs(graph.adjacency, y)
    return y, Convergence(steps, bool(residuals.max() < COARSE_TOLERANCE), float(residuals.max()))


def spectral_rotation(y: Floats, mass: Floats) -> Ints:
    """Minimise ‖C − Y R‖ over indicators C and rotations R, in turn (IMSC Eq. 2).

    The start is the rows that a pivoted QR picks (Damle, Minden and Ying 2019).
    """
    rows = unit_rows(y)
    weighted, target = rows * mass[:, None], y[_pivots(y)]
    labels = np.full(len(y), -1)
    for _ in range(ROTATION_ROUNDS):
        left, _, right = np.linalg.svd(target)
        labels, before = product(rows, (left @ right).T).argmax(axis=1), labels
        if mass[labels != before].sum() <= SETTLED * mass.sum():
            break
        target = group_sums(weighted, labels, y.shape[1])
    return labels


def _pivots(y: Floats) -> list[int]:
    """The columns that a QR factorisation of Yᵀ with pivoting takes first."""
    left = squared_norms(y)
    basis = np.zeros((y.shape[1], y.shape[1]), y.dtype)
    pivots = []
    for j in range(y.shape[1]):
        pivots.append(int(left.argmax()))
        basis[j] = unit_rows((y[pivots[-1]] - basis @ y[pivots[-1]] @ basis)[None])
        left = left - (y @ basis[j]) ** 2
    return pivots
