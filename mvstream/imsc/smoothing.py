"""Pull the embedding towards the last one, as published (section 4.3)."""

import numpy as np

from mvstream.numerics.blocks import Floats, inner, product
from mvstream.numerics.eigen import Convergence, Operator
from mvstream.numerics.lowrank import orthonormalise

TOLERANCE = 5e-3
"""The search stops at this size of gradient for each column, well below what changes a label."""
MOST_ROUNDS = 100
ARMIJO = 1e-4
"""The usual share of the predicted descent that a step must achieve."""
MOST_HALVINGS = 20
LONGEST_STEP = 1e3


def cayley_step(y: Floats, gradient: Floats, eta: float) -> Floats:
    """Eq. 23 for R = G Yᵀ − Y Gᵀ, by the 2c × 2c solve of Eq. 24."""
    left, right = np.hstack([gradient, -y]), np.hstack([y, gradient])
    system = np.eye(left.shape[1]) + eta / 2 * inner(right, left)
    return y - eta * product(left, np.linalg.solve(system, inner(right, y)))


def smoothed_embedding(
    adjacency: Operator,
    start: Floats,
    previous: Floats,
    gamma: float,
) -> tuple[Floats, list[float], Convergence]:
    """Eq. 18 by the curvilinear search of Theorem 3; also the objective at each step.

    `start` is first turned towards `previous`, which Eq. 17's term does not notice. Step sizes are
    Barzilai and Borwein's, halved until Armijo's condition holds.
    """

    def evaluate(y: Floats) -> tuple[float, Floats]:
        laplacian, change = y - adjacency(y), y - previous
        value = np.sum(y * laplacian + gamma * change**2, dtype=np.float64)
        gradient = 2 * (laplacian + gamma * change)
        return float(value), gradient - product(y, inner(gradient, y))  # Eq. 22

    left, _, right = np.linalg.svd(inner(start, previous))
    y = product(start, left @ right)
    value, slope = evaluate(y)
    objective, eta = [value], 0.5 / (1 + gamma)
    for _ in range(MOST_ROUNDS):
        squared = float(np.sum(slope**2))
        if squared < TOLERANCE**2 * y.shape[1]:
            break
        gradient = slope - product(y, inner(y, slope) / 2)  # the G whose R Y is `slope`
        for _ in range(MOST_HALVINGS):
            trial = cayley_step(y, gradient, eta)
            value, trial_slope = evaluate(trial)
            if value <= objective[-1] - ARMIJO * eta * squared:
                break
            eta /= 2
        else:
            break
        moved, turned = trial - y, trial_slope - slope
        eta = min(
            float(np.sum(moved**2)) / (abs(float(np.sum(moved * turned))) + 1e-30), LONGEST_STEP
        )
        y, slope = trial, trial_slope
        objective.append(value)
    residual = float(np.sqrt(np.sum(slope**2) / y.shape[1]))
    convergence = Convergence(len(objective) - 1, residual < TOLERANCE, residual)
    return orthonormalise(y), objective, convergence
