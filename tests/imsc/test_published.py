"""The low-rank algebra against the paper's n × n formulas."""

import numpy as np
import pytest

from mvstream.imsc.published import alternating_consensus, mean_kernel
from tests.planted import dense, kernel_of


def random_kernels(seed, masses=(1, 1, 1)):
    rng = np.random.default_rng(seed)
    shared = rng.standard_normal((40, 2))
    scales = np.geomspace(1, 0.1, 5)
    return [
        kernel_of(np.hstack([shared, rng.standard_normal((40, 5)) * scales]), mass)
        for mass in masses
    ]


def theorem_2(target, tau):
    values, vectors = np.linalg.eigh(target)
    kept = values >= np.sqrt(tau)
    return vectors[:, kept] * values[kept] @ vectors[:, kept].T


@pytest.mark.parametrize("seed", range(4))
def test_first_consensus_is_equation_11(seed):
    kernels = random_kernels(seed)
    result = mean_kernel(kernels, rank=40, lambda2=6.0)
    expected = theorem_2(sum(map(dense, kernels)) / 3, 6.0 / 3)
    assert len(result.s) == np.linalg.matrix_rank(expected) < 17
    np.testing.assert_allclose(dense(result), expected, atol=1e-4)
    np.testing.assert_allclose(result.u.T @ result.u, np.eye(len(result.s)), atol=1e-4)


def test_running_mean_gives_each_view_its_share():
    kernels = random_kernels(0, masses=(1, 3, 0.5))
    running = mean_kernel([mean_kernel(kernels[:2], 40), kernels[2]], 40)
    expected = sum(kernel.mass * dense(kernel) for kernel in kernels) / 4.5
    np.testing.assert_allclose(dense(running), expected, atol=1e-4)


def test_rank_cap_keeps_the_largest_eigenvalues():
    kernels = random_kernels(1)
    expected = np.linalg.eigvalsh(sum(map(dense, kernels)) / 3)[::-1][:4]
    np.testing.assert_allclose(mean_kernel(kernels, 4).s, expected, rtol=1e-4)


@pytest.mark.parametrize(("lambda1", "lambda2"), [(1, 1), (0.1, 10), (10, 0.01), (2, 100)])
@pytest.mark.parametrize("seed", range(3))
def test_algorithm_1_matches_dense_and_descends(seed, lambda1, lambda2):
    *bases, new = random_kernels(seed)
    results, objective, convergence = alternating_consensus(bases, new, 40, lambda1, lambda2)

    olds = kernels = [dense(base) for base in bases]
    for _ in range(convergence.iterations):
        consensus = theorem_2((sum(kernels) + dense(new)) / 3, lambda2 / 3)
        kernels = [
            theorem_2((lambda1 * old + consensus) / (lambda1 + 1), lambda2 / (lambda1 + 1))
            for old in olds
        ]
    for result, expected in zip(results, [consensus, *kernels], strict=True):
        np.testing.assert_allclose(dense(result), expected, atol=1e-3)
    equation_7 = (
        sum(np.sum((consensus - kernel) ** 2) for kernel in [*kernels, dense(new)])
        + lambda1 * sum(np.sum((a - b) ** 2) for a, b in zip(kernels, olds, strict=True))
        + lambda2 * sum(np.linalg.matrix_rank(kernel) for kernel in [consensus, *kernels])
    )
    assert objective[-1] == pytest.approx(equation_7, rel=1e-4)
    assert len(objective) > 1
    assert np.all(np.diff(objective) <= 1e-9 * objective[0])
