"""The leading eigenvectors of a normalised adjacency matrix."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from mvstream.numerics.blocks import Floats, inner, product, squared_norms
from mvstream.numerics.lowrank import orthonormalise

Operator = Callable[[Floats], Floats]


@dataclass(frozen=True)
class Convergence:
    """How an iterative solver stopped."""

    iterations: int
    converged: bool
    residual: float


def block_width(count: int) -> int:
    """The vectors iterated on to find `count`: the spare ones widen the gap that sets the rate."""
    return count + max(6, count // 5)


def leading_subspace(
    operator: Operator,
    guess: Floats,
    count: int,
    rng: np.random.Generator,
    tolerance: float = 2e-3,
    rounds: int = 12,
) -> tuple[Floats, Floats, Convergence]:
    """The `count` largest eigenvalues of a symmetric operator on [−1, 1], and their vectors.

    Chebyshev-filtered subspace iteration. As a block method it finds every copy of a repeated
    eigenvalue, which Lanczos does not, and well-separated clusters give just those.
    """
    n, width = len(guess), block_width(count)
    if n <= 3 * width:
        x = np.eye(n, dtype=np.float32)
    else:
        x = rng.standard_normal((n, width), np.float32)
        guess = guess[:, :width]
        x[:, : guess.shape[1]] += 10 * guess / (np.sqrt(squared_norms(guess.T) / n) + 1e-20)
    for iteration in range(rounds + 1):
        x = orthonormalise(x)
        image = operator(x)
        values, rotation = np.linalg.eigh(-inner(x, image))
        values = -values.astype(np.float32)
        x, image = product(x, rotation), product(image, rotation)
        residual = float(np.sqrt(squared_norms((image - x * values)[:, :count].T).max()))
        if residual < tolerance or iteration == rounds:
            break
        x = _chebyshev(operator, x, image, float(values[-1]))
    x = x[:, :count]
    x = x * np.sign(x[np.abs(x).argmax(axis=0), np.arange(x.shape[1])])
    return values[:count], x, Convergence(iteration, residual < tolerance, residual)


def _chebyshev(operator: Operator, x: Floats, image: Floats, cut: float) -> Floats:
    """T_d of the operator applied to x, damping [−1, cut]; d is as high as float32 can bear."""
    cut = min(max(cut, -0.5), 0.999)
    centre, radius = (cut - 1) / 2, (cut + 1) / 2
    degree = int(np.clip(7 / np.arccosh((1 - centre) / radius), 2, 24))
    current: Floats
    before, current = x, (image - centre * x) / radius
    for _ in range(degree - 1):
        following = operator(current)
        following -= centre * current
        following *= 2 / radius
        following -= before
        before, current = current, following
    return current / np.sqrt(squared_norms(current.T))
