"""The leading eigenvectors of a normalised adjacency matrix."""

from collections.abc import Callable

import numpy as np

from mvstream.frozen import frozen
from mvstream.numerics.blocks import Floats, inner, product, squared_norms
from mvstream.numerics.lowrank import orthonormalise

Operator = Callable[[Floats], Floats]

TOLERANCE = 2e-3
"""The residual at which eigenvectors are good enough for labels, and near float32's best."""
MOST_ROUNDS = 12
GUESS_WEIGHT = 10
"""A start is the guess plus this many times less noise, which supplies what the guess lacks."""
FEWEST_SPARE, SPARE_SHARE = 6, 0.2
"""The vectors iterated on beyond those wanted. They widen the gap that sets the rate."""
LARGEST_GROWTH, MOST_DEGREE = 7, 24
"""A filter amplifies by at most e to the first, or float32 would lose the weaker vectors."""
CUT_RANGE = -0.5, 0.999
"""The damped interval is kept from vanishing, and from reaching the wanted eigenvalues."""


@frozen()
class Convergence:
    """How an iterative solver stopped."""

    iterations: int
    converged: bool
    residual: float


def leading_subspace(
    operator: Operator,
    guess: Floats,
    count: int,
    rng: np.random.Generator,
) -> tuple[Floats, Floats, Convergence]:
    """The `count` largest eigenvalues of a symmetric operator on [−1, 1], and their vectors.

    Chebyshev-filtered subspace iteration. As a block method it finds every copy of a repeated
    eigenvalue, which Lanczos does not, and well-separated clusters give just those.
    """
    n, width = len(guess), count + max(FEWEST_SPARE, int(SPARE_SHARE * count))
    if n <= 3 * width:
        x = np.eye(n, dtype=np.float32)
    else:
        x = rng.standard_normal((n, width), np.float32)
        guess = guess[:, :width]
        x[:, : guess.shape[1]] += (
            GUESS_WEIGHT * guess / (np.sqrt(squared_norms(guess.T) / n) + 1e-20)
        )
    for iteration in range(MOST_ROUNDS + 1):
        values, x, image, residuals = ritz_pairs(operator, x)
        residual = float(residuals[:count].max())
        if residual < TOLERANCE or iteration == MOST_ROUNDS:
            break
        x = _chebyshev(operator, x, image, float(values[-1]))
    return values[:count], x[:, :count], Convergence(iteration, residual < TOLERANCE, residual)


def ritz_pairs(operator: Operator, x: Floats) -> tuple[Floats, Floats, Floats, Floats]:
    """The best eigenvalues within x's span, falling; their vectors, images and residual norms.

    Each vector's largest entry is positive.
    """
    x = orthonormalise(x)
    image = operator(x)
    values, rotation = np.linalg.eigh(-inner(x, image))
    values = -values.astype(np.float32)
    x, image = product(x, rotation), product(image, rotation)
    signs = np.sign(x[np.abs(x).argmax(axis=0), np.arange(x.shape[1])])
    return values, x * signs, image * signs, np.sqrt(squared_norms((image - x * values).T))


def _chebyshev(operator: Operator, x: Floats, image: Floats, cut: float) -> Floats:
    """T_d of the operator applied to x, damping [−1, cut]; d is as high as float32 can bear."""
    cut = float(np.clip(cut, *CUT_RANGE))
    centre, radius = (cut - 1) / 2, (cut + 1) / 2
    degree = int(np.clip(LARGEST_GROWTH / np.arccosh((1 - centre) / radius), 2, MOST_DEGREE))
    current: Floats
    before, current = x, (image - centre * x) / radius
    for _ in range(degree - 1):
        following = operator(current)
        following -= centre * current
        following *= 2 / radius
        following -= before
        before, current = current, following
    return current / np.sqrt(squared_norms(current.T))
