"""The graph of a consensus kernel and its spectral embedding (section 4.3)."""

import numpy as np

from mvstream.imsc.settings import Settings
from mvstream.numerics.blocks import Floats, fill_rows, inner, product, unit_rows
from mvstream.numerics.eigen import Convergence, Operator, block_width, leading_subspace
from mvstream.numerics.graph import Graph, anchor_graph, kernel_graph, neighbour_graph
from mvstream.numerics.lowrank import orthonormalise

ANCHORS = 1000
ANCHORS_PER_CLUSTER = 8
ROWS_PER_ANCHOR = 8
"""With more rows than this for each anchor, the anchor graph replaces the neighbour graph."""


def coordinates(u: Floats, s: Floats, settings: Settings) -> Floats:
    """The rows of U S^½, which the graph is built on; the cosine graph takes them at length 1."""
    root = np.sqrt(s, dtype=np.float32)
    if settings.graph == "kernel":
        return u * root
    return fill_rows(lambda rows: unit_rows(u[rows] * root), (len(u), len(s)), 4 * len(s))


def consensus_graph(x: Floats, settings: Settings, rng: np.random.Generator) -> Graph:
    """The graph that the settings and the size of the data call for."""
    n, c = len(x), settings.clusters
    k = settings.neighbours or int(np.clip(3 * n // (4 * c), 3, 30))
    anchors = max(ANCHORS, ANCHORS_PER_CLUSTER * c)
    if settings.graph == "kernel":
        return kernel_graph(x, min(k, n - 1), block_width(c), rng)
    if n > ROWS_PER_ANCHOR * anchors:
        return anchor_graph(x, anchors, c, rng)
    return neighbour_graph(x, min(k, n - 1), block_width(c), rng)


def first_embedding(
    graph: Graph, count: int, rng: np.random.Generator
) -> tuple[Floats, Floats, Convergence]:
    """Eq. 17: the `count` least eigenvalues of the Laplacian, and their eigenvectors Y."""
    guess = np.column_stack([np.ones(len(graph.mass), np.float32), graph.points])
    guess *= np.sqrt(graph.degree)[:, None]
    values, y, convergence = leading_subspace(graph.adjacency, guess, count, rng)
    return 1 - values, y, convergence


def row_embedding(graph: Graph, y: Floats, n: int) -> Floats:
    """Y for the n rows, from Y for the graph's nodes."""
    on_nodes, c = y / np.sqrt(graph.mass)[:, None], y.shape[1]
    return orthonormalise(fill_rows(lambda rows: graph.to_rows(on_nodes, rows), (n, c), 5 * c))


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
    tolerance: float = 5e-3,
    rounds: int = 100,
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
    for _ in range(rounds):
        squared = float(np.sum(slope**2))
        if squared < tolerance**2 * y.shape[1]:
            break
        gradient = slope - product(y, inner(y, slope) / 2)  # the G whose R Y is `slope`
        for _ in range(20):
            trial = cayley_step(y, gradient, eta)
            value, trial_slope = evaluate(trial)
            if value <= objective[-1] - 1e-4 * eta * squared:
                break
            eta /= 2
        else:
            break
        moved, turned = trial - y, trial_slope - slope
        eta = min(float(np.sum(moved**2)) / (abs(float(np.sum(moved * turned))) + 1e-30), 1e3)
        y, slope = trial, trial_slope
        objective.append(value)
    residual = float(np.sqrt(np.sum(slope**2) / y.shape[1]))
    convergence = Convergence(len(objective) - 1, residual < tolerance, residual)
    return orthonormalise(y), objective, convergence
