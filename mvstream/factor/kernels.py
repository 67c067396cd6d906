"""Maps from scaled rows to a low-rank factor H of a view's kernel, K ≈ H Hᵀ."""

from typing import Any

import numpy as np

from mvstream.factor.outliers import fence
from mvstream.frozen import frozen
from mvstream.numerics.blocks import Floats, evenly, fill_rows, sample_indices, squared_norms
from mvstream.numerics.kmeans import covering_centres
from mvstream.numerics.lowrank import leading_eigenpairs, principal_axes
from mvstream.numerics.neighbours import nearest

LANDMARKS, LANDMARKS_PER_RANK, LANDMARK_ROUNDS = 128, 1.5, 2
"""The larger of the first two is the number of landmarks. After so many rounds of k-means, they do
as well as twice as many random rows."""
FENCE_ROWS = 1024
"""Enough rows for the quartiles of their distances from the landmarks."""
BANDWIDTH_ROWS = 256
"""Enough rows for the median of their distances."""
THIN_ROW = 30
"""A sparse view with e entries a row counts e / (e + this): a row of two is mostly chance."""
LOWEST_EXPONENT = -30
"""Lower ones give subnormal numbers, whose products are slow."""
ISOLATED = 2.0
"""An outlier is at least this many times as far from the landmarks as the median row."""
COMPANY = 3
"""A landmark that stands for this many rows is a group, however far out it lies."""


@frozen(eq=False)
class Linear:
    """x ↦ x · axes − offset."""

    axes: Floats
    offset: Floats

    def transform(self, x: Any) -> Floats:
        """The rows of H."""
        h = x @ self.axes
        h -= self.offset
        return h


@frozen(eq=False)
class Nystroem:
    """The square root of the centred Gaussian kernel, by Nyström's method.

    Each row's length is replaced by its square root too, so that central and remote instances
    count more alike.
    """

    landmarks: Floats
    """(d + 1, landmarks): each l / σ², above −‖l‖² / 2σ²."""
    bandwidth: float
    projection: Linear
    reach: float
    """A row farther than this from every landmark is an outlier."""

    def transform(self, x: Floats) -> Floats:
        """The rows of H."""
        return self.with_isolation(x)[0]

    def with_isolation(self, x: Floats) -> tuple[Floats, Floats]:
        """The rows of H, and each one's distance from the nearest landmark over `reach`."""
        exponent = _exponents(x, self.landmarks, self.bandwidth)
        nearest_square = np.maximum(-2 * exponent.max(axis=0), 0)
        h = self.projection.transform(_exp(exponent).T)
        h *= (squared_norms(h)[:, None] + 1e-12) ** -0.25
        return h, np.sqrt(nearest_square) * np.float32(self.bandwidth / self.reach)


@frozen(eq=False)
class Fourier:
    """The Gaussian kernel by random Fourier features (IMSC Eq. 5 and 6)."""

    frequencies: Floats

    def transform(self, x: Any) -> Floats:
        """The rows of H."""
        phases = x @ self.frequencies
        return np.hstack([np.cos(phases), np.sin(phases)]) / self.frequencies.shape[1] ** 0.5


def fit_nystroem(sample: Floats, rank: int, rng: np.random.Generator) -> Nystroem:
    """Landmarks and axes from the rows that are not outliers."""
    # In one or two columns, half of all distances are short, and the kernel would follow the noise.
    bandwidth = (1 + sample.shape[1] ** -2.0) * median_distance(sample, rng)
    centres, sizes = covering_centres(
        sample, max(LANDMARKS, int(LANDMARKS_PER_RANK * rank)), LANDMARK_ROUNDS, rng
    )
    centres, sizes = centres[sizes > 0], sizes[sizes > 0]
    second = min(2, len(centres))  # the nearest landmark may be the row itself
    usual = np.sqrt(nearest(evenly(sample, FENCE_ROWS), centres, second, rng)[1][:, -1])
    reach = fence(usual, ISOLATED)
    apart = np.sqrt(nearest(centres, centres, min(COMPANY, len(centres)), rng)[1][:, -1])
    kept = (sizes >= COMPANY) | (apart <= reach)
    centres = centres[kept] if kept.sum() > 1 else centres

    landmarks = np.vstack([centres.T, -squared_norms(centres) / 2]) / np.float32(bandwidth**2)
    values, vectors = leading_eigenpairs(_exp(_exponents(centres, landmarks, bandwidth)), len(kept))
    whitener = (vectors / np.sqrt(values)).astype(np.float32)
    features = fill_rows(
        lambda rows: _exp(_exponents(sample[rows], landmarks, bandwidth)).T @ whitener,
        (len(sample), len(values)),
        len(centres),
    )
    root = fit_square_root(features, rank, rng)
    return Nystroem(landmarks, bandwidth, Linear(whitener @ root.axes, root.offset), reach)


def fit_square_root(sample: Any, rank: int, rng: np.random.Generator) -> Linear:
    """The square root of the centred linear kernel, at unit mean diagonal.

    The root keeps a few strong directions from drowning the rest, in a view and between views. If
    the rank cuts the spectrum short, the last variance is taken for noise and subtracted from all.
    """
    mean, variances, axes = principal_axes(sample, rank + 1, rng)
    noise = variances[rank] if len(variances) > rank else 0
    variances, axes = variances[:rank], axes[:, :rank]
    roots = np.sqrt(np.maximum(variances - noise, 1e-6 * variances))
    axes = axes * np.sqrt(roots / roots.sum() / variances).astype(np.float32)
    return Linear(axes, mean @ axes)


def fit_sparse_root(sample: Any, rank: int, rng: np.random.Generator) -> Linear:
    """`fit_square_root`, turned down for a view whose rows have few entries."""
    entries = sample.nnz / sample.shape[0]
    root, weight = fit_square_root(sample, rank, rng), np.float32(entries / (entries + THIN_ROW))
    return Linear(root.axes * weight**0.5, root.offset * weight**0.5)


def fit_principal(sample: Any, rank: int, rng: np.random.Generator) -> Linear:
    """The centred linear kernel, at unit mean diagonal."""
    mean, variances, axes = principal_axes(sample, rank, rng)
    axes = axes / np.float32(np.sqrt(variances.sum()))
    return Linear(axes, mean @ axes)


def fit_fourier(sample: Any, rank: int, rng: np.random.Generator) -> Fourier:
    """Frequencies have standard deviation 1/σ, as the kernel demands; the paper says variance."""
    frequencies = rng.standard_normal((sample.shape[1], rank // 2), np.float32)
    return Fourier(frequencies / np.float32(median_distance(sample, rng)))


def median_distance(sample: Any, rng: np.random.Generator) -> float:
    """The median distance between rows that differ."""
    x = sample[sample_indices(sample.shape[0], BANDWIDTH_ROWS, rng)].astype(np.float64)
    dense = isinstance(x, np.ndarray)
    if dense and not np.ptp(x, axis=0).any():  # the rows that differ are rare
        x[0] = sample[squared_norms(sample - sample[0]).argmax()]
        x[-1] = sample[0]
    gram = x @ x.T if dense else (x @ x.T).toarray()
    sums = gram.diagonal()[:, None] + gram.diagonal()
    squares = sums - 2 * gram
    squares = np.sort(squares[squares > 1e-10 * sums])
    return float(np.sqrt(squares[len(squares) // 2])) if len(squares) else 1.0


def _exponents(x: Floats, landmarks: Floats, bandwidth: float) -> Floats:
    """−‖x − l‖² / 2σ², (landmarks, rows). That way round, a maximum over landmarks is fast."""
    left = np.empty((len(x), x.shape[1] + 2), np.float32)
    left[:, :-2], left[:, -2], left[:, -1] = x, 1, squared_norms(x)
    last = np.full((1, landmarks.shape[1]), -0.5 / bandwidth**2, np.float32)
    return np.vstack([landmarks, last]).T @ left.T


def _exp(exponents: Floats) -> Floats:
    np.clip(exponents, LOWEST_EXPONENT, 0, out=exponents)
    return np.exp(exponents, out=exponents)
