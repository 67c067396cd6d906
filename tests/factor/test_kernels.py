"""Factors against the n × n kernels that they stand for."""

import numpy as np
import pytest
from scipy import sparse
from scipy.spatial.distance import pdist, squareform

from mvstream.factor.fit import fit_map
from mvstream.numerics.lowrank import principal_axes
from tests.planted import blobs, groups


def gaussian(x, widening=1.0):
    distances = pdist(x)
    return np.exp(-(squareform(distances) ** 2) / (2 * (widening * np.median(distances)) ** 2))


@pytest.mark.parametrize("store", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("filled", [1, 0.1])
def test_fourier_features_approach_the_gaussian_kernel_of_the_raw_view(store, filled):
    rng = np.random.default_rng(0)
    x = rng.standard_normal((100, 60)) * np.geomspace(1, 50, 60) * (rng.random((100, 60)) < filled)
    h = fit_map(store(x), 20_000, rng, kernel="fourier").transform(store(x))
    assert np.abs(h @ h.T - gaussian(x)).max() < 0.04


def test_nystroem_factor_is_the_root_of_the_centred_kernel():
    rng = np.random.default_rng(0)
    x = blobs(groups(4, 100), 0, columns=3, gap=2)
    view_map = fit_map(x, 10, rng)
    centring = np.eye(400) - 1 / 400
    values, vectors = np.linalg.eigh(
        centring @ gaussian(view_map.scaling.transform(x).values, 1 + 1 / 9) @ centring
    )
    root = vectors[:, -10:] * np.sqrt(values[-10:] - values[-11]) @ vectors[:, -10:].T
    root /= root.diagonal().mean()
    expected = root / np.outer(root.diagonal(), root.diagonal()) ** 0.25
    h = view_map.transform(x)
    assert np.abs(h @ h.T - expected).max() < 0.05


@pytest.mark.parametrize("store", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("columns", [20, 300])
def test_principal_axes_match_the_svd(store, columns):
    x = blobs(groups(6, 30), 0, columns).astype(np.float32) + 5
    mean, variances, axes = principal_axes(store(x), 5, np.random.default_rng(0))
    _, singular, right = np.linalg.svd(x - x.mean(axis=0))
    np.testing.assert_allclose(mean, x.mean(axis=0), atol=1e-4)
    np.testing.assert_allclose(variances, singular[:5] ** 2 / 180, rtol=1e-3)
    np.testing.assert_allclose(axes @ axes.T, right[:5].T @ right[:5], atol=1e-3)
