"""Low-rank factors H of a view's kernel, K ≈ H Hᵀ, fitted on a sample and applied by row blocks."""

from collections.abc import Callable
from typing import Any

import numpy as np

from mvstream.numerics.blocks import (
    Floats,
    fill_rows,
    map_blocks,
    product,
    sample_indices,
    scatter,
    squared_norms,
)
from mvstream.numerics.kmeans import lloyd
from mvstream.numerics.lowrank import leading_eigenpairs, principal_axes
from mvstream.numerics.prepare import Prepared

LANDMARKS = 128
WIDE = 512
VOCABULARY = 50_000
"""Only this many columns of a sparse view, the most often filled, shape its kernel."""


def nystroem_factor(view: Prepared, rank: int, rng: np.random.Generator) -> Floats:
    """The square root of the centred Gaussian kernel, by Nyström's method.

    Each row's length is replaced by its square root too, so that central and remote instances
    count more alike.
    The landmarks are k-means centres, of which half as many do as well as random rows. They cannot
    span a wide view, so that is first cut to its principal components.
    """
    sample, count = view.sample, max(LANDMARKS, 3 * rank // 2)
    basis = None
    if min(sample.shape) > WIDE:
        basis = principal_axes(sample, max(rank, 128), rng)[2]
        sample = product(sample, basis)
    rows = sample[sample_indices(len(sample), 256, rng)]
    if not np.ptp(rows, axis=0).any():
        rows[0] = sample[squared_norms(sample - rows[0]).argmax()]
    landmarks, _ = lloyd(sample, sample[sample_indices(len(sample), count, rng)], 2)
    gaussian = gaussian_kernel(landmarks, median_distance(rows))
    values, vectors = leading_eigenpairs(gaussian(landmarks), count)
    whitener = (vectors / np.sqrt(values)).astype(np.float32)
    shape = len(sample), len(values)
    features = fill_rows(lambda rows: gaussian(sample[rows]) @ whitener, shape, count)
    mean, variances, axes = principal_axes(features, rank, rng)
    axes = axes * square_root_scaling(variances)
    projection, offset = whitener @ axes, mean @ axes

    def factor(x: Floats) -> Floats:
        h = gaussian(x if basis is None else x @ basis) @ projection
        h -= offset
        h *= (squared_norms(h)[:, None] + 1e-12) ** -0.25
        return h

    return map_view(view, factor, len(offset), count)


def linear_factor(view: Prepared, rank: int, rng: np.random.Generator) -> Floats:
    """The square root of a sparse view's centred linear kernel.

    Its mean diagonal is m / (m + 30) for m entries a row: a row of two or three entries is mostly
    chance, and a view of such rows would otherwise drown one that tells more.
    """
    entries = view.sample.nnz / view.sample.shape[0]
    frequency = np.bincount(view.sample.indices, minlength=view.sample.shape[1])
    columns = np.sort(np.argsort(-frequency, kind="stable")[:VOCABULARY])
    mean, variances, some = principal_axes(view.sample[:, columns], rank, rng)
    some = some * square_root_scaling(variances) * (entries / (entries + 30)) ** 0.5
    axes, offset = scatter(some, columns, len(frequency)), mean @ some
    return map_view(view, lambda x: x @ axes - offset, len(offset), rank)


def fourier_factor(view: Prepared, rank: int, rng: np.random.Generator) -> Floats:
    """The Gaussian kernel by random Fourier features (IMSC Eq. 5 and 6).

    Frequencies have standard deviation 1/σ, as the kernel demands; the paper says variance.
    """
    count = rank // 2
    bandwidth = median_distance(view.sample[sample_indices(view.sample.shape[0], 512, rng)])
    frequencies = rng.standard_normal((view.sample.shape[1], count), np.float32) / bandwidth

    def features(x: Any) -> Floats:
        phases = x @ frequencies
        return np.hstack([np.cos(phases), np.sin(phases)]) / count**0.5

    return map_view(view, features, 2 * count, rank)


def square_root_scaling(variances: Floats) -> Floats:
    """Factors that turn each variance into its square root, the roots summing to 1.

    This keeps a few strong directions from drowning the rest, in a view and between views.
    """
    return (variances**-0.25 / np.sqrt(np.sqrt(variances).sum())).astype(np.float32)


def gaussian_kernel(landmarks: Floats, bandwidth: float) -> Callable[[Floats], Floats]:
    """x ↦ exp(−‖x − l‖² / 2σ²) for each landmark l."""
    ones = np.ones(len(landmarks), np.float32)
    right = np.vstack([landmarks.T, -squared_norms(landmarks) / 2, -ones / 2]) / bandwidth**2

    def kernel(x: Floats) -> Floats:
        exponent = np.column_stack([x, np.ones(len(x), np.float32), squared_norms(x)]) @ right
        np.clip(exponent, -30, 0, out=exponent)  # lower ones give slow subnormal products
        return np.exp(exponent, out=exponent)

    return kernel


def median_distance(x: Any) -> float:
    """The median distance between rows that differ."""
    x = x.astype(np.float64)
    gram = x @ x.T if isinstance(x, np.ndarray) else (x @ x.T).toarray()
    sums = gram.diagonal()[:, None] + gram.diagonal()
    squares = sums - 2 * gram
    squares = np.sort(squares[squares > 1e-10 * sums])
    return float(np.sqrt(squares[len(squares) // 2])) if len(squares) else 1.0


def map_view(view: Prepared, features: Callable[[Any], Floats], rank: int, width: int) -> Floats:
    """`features` of each scaled row, (n, rank), and zeros for the rows that are absent."""
    out = np.zeros((len(view.present), rank), np.float32)

    def work(rows: slice) -> None:
        present = view.present[rows]
        out[rows][slice(None) if present.all() else present] = features(view.block(rows))

    map_blocks(work, len(out), max(width, view.width))
    return out
