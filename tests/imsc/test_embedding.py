import numpy as np
import pytest

from mvstream.graph.build import kernel_graph
from mvstream.graph.spectral import coarse_embedding, spectral_embedding
from mvstream.imsc.smoothing import cayley_step, smoothed_embedding
from tests.planted import PAPER, blobs, groups, steps


def orthonormal(rng, n, c):
    return np.linalg.qr(rng.standard_normal((n, c)))[0].astype(np.float32)


@pytest.fixture
def graph():
    h = np.abs(blobs(groups(4, 40), 0, gap=1.5)).astype(np.float32)
    return kernel_graph(h, 10, np.random.default_rng(0))


def laplacian(graph):
    return np.eye(160) - graph.adjacency(np.eye(160, dtype=np.float32))


def test_first_embedding_minimises_equation_17(graph):
    values, y, convergence = spectral_embedding(graph, 4, np.random.default_rng(0))
    least = np.linalg.eigvalsh(laplacian(graph))[:4]
    assert convergence.converged
    np.testing.assert_allclose(values, least, atol=1e-4)
    assert np.trace(y.T @ laplacian(graph) @ y) == pytest.approx(least.sum(), abs=1e-4)


def test_the_coarse_embedding_spans_the_leading_eigenvectors():
    rng = np.random.default_rng(0)
    graph = kernel_graph(np.abs(blobs(groups(5, 200), 0, gap=3)).astype(np.float32), 20, rng)
    exact, coarse = spectral_embedding(graph, 5, rng)[1], coarse_embedding(graph, 8, rng)[0]
    assert np.linalg.svd(exact.T @ coarse)[1].min() > 0.98


@pytest.mark.parametrize("eta", [0.01, 0.5, 5])
def test_cayley_step_is_equation_23(eta):
    rng = np.random.default_rng(1)
    y, gradient = orthonormal(rng, 30, 3), rng.standard_normal((30, 3), np.float32)
    skew = eta / 2 * (gradient @ y.T - y @ gradient.T)
    expected = np.linalg.solve(np.eye(30) + skew, (np.eye(30) - skew) @ y)
    moved = cayley_step(y, gradient, eta)
    np.testing.assert_allclose(moved, expected, atol=1e-4)
    np.testing.assert_allclose(moved.T @ moved, np.eye(3), atol=1e-4)


@pytest.mark.parametrize("gamma", [0.01, 1, 100])
def test_smoothing_descends_to_a_stationary_point_of_equation_18(graph, gamma):
    rng = np.random.default_rng(2)
    start, previous = orthonormal(rng, 160, 4), orthonormal(rng, 160, 4)
    y, objective, _ = smoothed_embedding(graph.adjacency, start, previous, gamma)
    value = np.trace(y.T @ laplacian(graph) @ y) + gamma * np.sum((y - previous) ** 2)
    gradient = laplacian(graph) @ y + gamma * (y - previous)
    assert len(objective) > 2
    assert np.all(np.diff(objective) < 0)
    assert objective[-1] == pytest.approx(value, rel=1e-3)
    assert np.linalg.norm(gradient - y @ gradient.T @ y) < 0.02 * (1 + gamma)
    np.testing.assert_allclose(y.T @ y, np.eye(4), atol=1e-5)


@pytest.mark.parametrize("settings", [{}, {"gamma": 0.1}, PAPER])
@pytest.mark.parametrize("size", [30, 3000])
def test_the_embedding_is_orthonormal_at_every_step(settings, size):
    truth = groups(3, size)
    for state, _ in steps([blobs(truth, seed) for seed in range(4)], 3, **settings):
        y = state.clustering.embedding.astype(np.float64)
        np.testing.assert_allclose(y.T @ y, np.eye(3), atol=1e-4)
