"""Kernels held as factors, K = H Hᵀ, and their algebra in the factors' joint span (IMSC 4.2)."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from mvstream.numerics.blocks import Floats, inner, product, sample_indices
from mvstream.numerics.tall import joint_gram, joint_product

NEGLIGIBLE = 1e-5
"""Eigenvalues under this share of the largest are float32 rounding."""
SINGULAR, WELL_CONDITIONED = 1e-6, 1e-2
"""Ratios of a Gram matrix's least eigenvalue to its largest: below the first, float32 cannot
resolve it, and below the second, one pass leaves the columns only roughly orthonormal."""
AXES_ROWS = 10_000
"""Enough rows for the principal axes of a few hundred columns."""
SPARE_AXES = 16
POWER_STEPS = 4
"""A randomised SVD with these is close enough, although the spectra of words fall slowly."""
EXACT_COLUMNS = 320
"""Up to this many columns or rows, or four for each axis, their Gram matrix is the faster way."""
COLUMNS_PER_AXIS = 10
"""For a tall matrix it is, up to this many columns for each axis that is iterated."""
ITERATED_SHARE = 0.3
"""If under this share of a matrix's eigenvectors are sought, iteration is faster than a solver."""
JITTER = 1e-14
"""As a share of its trace, keeps a singular Gram matrix positive in float64."""


def leading_eigenpairs(
    matrix: Floats, rank: int, floor: float = 0.0
) -> tuple[NDArray[np.float64], Floats]:
    """The largest eigenvalues of a small symmetric matrix, falling, and their eigenvectors.

    At most `rank` are kept, none under `floor`: with floor = √τ this is Theorem 2 (Eq. 9).
    """
    values, vectors = np.linalg.eigh(matrix.astype(np.float64, copy=False))
    values, vectors = values[::-1][:rank], vectors[:, ::-1][:, :rank]
    kept = (values > NEGLIGIBLE * values.max(initial=0)) & (values >= floor)
    return values[kept], vectors[:, kept]


def iterated_eigenpairs(
    gram: Floats, rank: int, rng: np.random.Generator
) -> tuple[NDArray[np.float64], Floats]:
    """Nearly the `leading_eigenpairs` of a Gram matrix, by subspace iteration if they are few."""
    if rank + SPARE_AXES > ITERATED_SHARE * len(gram):
        return leading_eigenpairs(gram, rank)
    basis = rng.standard_normal((len(gram), rank + SPARE_AXES))
    for _ in range(POWER_STEPS + 1):
        basis = gram @ basis
        overlaps = basis.T @ basis  # its Cholesky factor gives a QR, many times faster than LAPACK
        overlaps += (JITTER * overlaps.trace() + 1e-300) * np.eye(len(overlaps))
        basis = basis @ np.linalg.inv(np.linalg.cholesky(overlaps)).T
    values, turn = leading_eigenpairs(basis.T @ gram @ basis, rank)
    return values, basis @ turn


def orthonormalise(x: Any) -> Any:
    """The nearest matrix with orthonormal columns, X (XᵀX)^-½. X may lie in a file."""
    held = isinstance(x, np.ndarray)
    values, vectors = np.linalg.eigh(inner(x, x) if held else joint_gram([x]))
    if values[0] <= SINGULAR * values[-1]:
        return np.linalg.qr(x)[0]
    turn = vectors / np.sqrt(values) @ vectors.T
    x = product(x, turn) if held else joint_product([x], turn)
    return x if values[0] > WELL_CONDITIONED * values[-1] else orthonormalise(x)


def principal_axes(
    x: Any, rank: int, rng: np.random.Generator, steps: int = POWER_STEPS
) -> tuple[Floats, Floats, Floats]:
    """PCA of a float32 array or CSR matrix: its mean, variances, and axes as columns.

    Input that is both tall and wide takes a randomised SVD (Halko, Martinsson and Tropp 2011)
    of so many `steps`, centred implicitly.
    """
    n, d = x.shape
    mean = np.asarray(x.mean(axis=0, dtype=np.float64), np.float32)
    narrow = d <= min(n, COLUMNS_PER_AXIS * (rank + SPARE_AXES))
    if isinstance(x, np.ndarray) and (narrow or min(n, d) <= max(4 * rank, EXACT_COLUMNS)):
        centred = x - mean
        if n < d:
            return mean, *_axes_of_rows(centred.T, n, rank, rng)
        variances, axes = iterated_eigenpairs(inner(centred, centred) / n, rank, rng)
        return mean, variances, axes.astype(np.float32)

    def backward(left: Floats) -> Floats:
        left = left - left.mean(axis=0)
        return inner(x, left).astype(np.float32) if isinstance(x, np.ndarray) else x.T @ left

    left = rng.standard_normal((n, min(rank + SPARE_AXES, n)), np.float32)
    for _ in range(steps):
        left = product(x, backward(left))
        left -= left.mean(axis=0)
        values, vectors = leading_eigenpairs(inner(left, left), left.shape[1])
        left = product(left, vectors / np.sqrt(values))
    return mean, *_axes_of_rows(backward(left), n, rank, rng)


def _axes_of_rows(
    turned: Floats, n: int, rank: int, rng: np.random.Generator
) -> tuple[Floats, Floats]:
    """Variances and axes from Xᵀ Q, where Q's orthonormal columns span those of the centred X."""
    values, vectors = iterated_eigenpairs(inner(turned, turned), rank, rng)
    return values / n, product(turned, vectors / np.sqrt(values))


def principal_scores(x: Floats, rank: int, rng: np.random.Generator) -> Floats:
    """The rows of x on the principal axes of a sample of them."""
    mean, _, axes = principal_axes(x[sample_indices(len(x), AXES_ROWS, rng)], rank, rng)
    scores = product(x, axes)
    scores -= mean @ axes
    return scores
