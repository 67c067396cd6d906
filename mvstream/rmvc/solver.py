"""Minimise Eq. 7 by half-quadratic alternation (Eq. 8), with no n×n array.

The kernels and U are held in an orthonormal basis Q (n, d): U = Z Qᵀ, and row i of view v's kernel
H_v H_vᵀ is y_iv = h_iv (H_vᵀ Q). Distances between such coordinates are those between the rows,
exactly so if Q spans all the factors.
"""

from collections.abc import Callable

import numpy as np

from mvstream.frozen import frozen
from mvstream.graph.graph import Edges
from mvstream.numerics.blocks import Floats, Mask, map_blocks, squared_norms
from mvstream.numerics.sparse import SparseRows, sparse_layout
from mvstream.rmvc.joint import Joint
from mvstream.rmvc.outliers import typical
from mvstream.rmvc.settings import Settings

DESCENT_STEPS = 3
"""Conjugate gradient steps in a round. Any number lowers Eq. 7."""
EDGE_GAMMA = 0.01
"""γ2 is this share of the median squared edge length: β then contrasts strongly, and stays
finite."""
LEAST_GAMMAS = 1e-3, 1e-9
"""γ1 and γ2 are at least these shares of a kernel row's squared length, for data without noise."""
CHARGE, CHARGE_POWER = 16, 4
"""A row just at its fence is charged this many γ1, which makes it an outlier by α too. The power
leaves the rows well within the fence uncharged."""
MOST_GROSSNESS, USUAL_CHARGES = 20, 3
"""Grossness counts up to the first, and a charge starts at this many times the view's median."""


@frozen(eq=False)
class Solution:
    """Where the alternation stopped."""

    z: Floats
    alpha: Floats
    """(n, m)."""
    beta: Floats
    """For each edge."""
    gamma1: Floats
    gamma2: float
    objective: tuple[float, ...]
    converged: bool


def residuals(y: Floats, z: Floats) -> Floats:
    """‖x̂_iv − u_i‖², (n, m), for the kernel rows y of shape (m, n, d)."""
    return np.array([squared_norms(rows - z) for rows in y]).T


def weighted_sum(y: Floats, alpha: Floats) -> Floats:
    """Σ_v α_iv x̂_iv in the basis, (n, d)."""
    return np.einsum("vid,iv->id", y, alpha)


def minimise(
    y: Floats, present: Mask, charge: Floats, edges: Edges, settings: Settings
) -> Solution:
    """Start U at the mean of the kernel rows y, fix γ from that start, and alternate.

    The weights w are scaled to sum to m n / 2, so that λ means the same on every graph.
    """
    n, m = present.shape
    z = y.mean(axis=0)
    misses, size = residuals(y, z), float(np.vdot(y, y)) / (m * n)
    gamma1 = np.maximum(typical(misses, present), np.float32(LEAST_GAMMAS[0] * size))
    gaps = edge_gaps(z, edges)
    gamma2 = max(
        EDGE_GAMMA * float(typical(gaps[:, None], gaps[:, None] > 0)[0]), LEAST_GAMMAS[1] * size
    )
    floor = gamma1 * (1 + charge)
    pull = edges.weight * np.float32(settings.fusion * m * n / 2 / (edges.weight.sum() + 1e-20))
    adjacency = _adjacency(edges, n, z.shape[1])

    objective: list[float] = []
    while True:
        fit, spread = np.sqrt(floor + misses), np.sqrt(np.float32(gamma2) + gaps)  # Eq. 6
        total = (fit * present).sum(dtype=np.float64) + (pull * spread).sum(dtype=np.float64)
        objective.append(float(total) / n)
        alpha = present / fit
        converged = len(objective) > 1 and (
            (objective[-2] - objective[-1]) ** 2 <= settings.tolerance * objective[-2]
        )
        if converged or len(objective) > settings.rounds:
            return Solution(z, alpha, 1 / spread, gamma1, gamma2, tuple(objective), converged)
        links = Edges(edges.p, edges.q, pull / spread)
        diagonal = (alpha.sum(axis=1) + links.degrees(n) + 1e-20).astype(np.float32)
        z = descend(z, diagonal, adjacency(links.weight), weighted_sum(y, alpha))
        misses, gaps = residuals(y, z), edge_gaps(z, edges)


def gross_charge(joint: Joint) -> Floats:
    """What a row's squared residual gains, in units of γ1, for being much grosser than most.

    A gross row has been replaced, or flattened by the kernel, so its kernel row does not show how
    far off it was.
    """
    powers = np.minimum(joint.grossness, MOST_GROSSNESS) ** CHARGE_POWER
    return CHARGE * np.maximum(powers - USUAL_CHARGES * typical(powers, joint.present), 0)


def descend(z: Floats, diagonal: Floats, links: SparseRows, target: Floats) -> Floats:
    """Preconditioned conjugate gradients from z on (diagonal − links) Z = target (Eq. 11)."""
    diagonal = diagonal[:, None]
    residual = target - diagonal * z + links @ z
    direction, before = np.zeros_like(z), 1.0
    for _ in range(DESCENT_STEPS):
        scaled = residual / diagonal
        progress = float(np.vdot(residual, scaled))
        direction *= progress / before
        direction += scaled
        image = diagonal * direction - links @ direction
        curvature = float(np.vdot(direction, image))
        if min(progress, curvature) <= 0:
            break
        z = z + progress / curvature * direction
        residual -= progress / curvature * image
        before = progress
    return z


def edge_gaps(z: Floats, edges: Edges) -> Floats:
    """‖z_p − z_q‖² for each edge."""
    gaps = np.empty(len(edges.p), np.float32)

    def measure(part: slice) -> None:
        difference = z.take(edges.p[part], axis=0)
        difference -= z.take(edges.q[part], axis=0)
        gaps[part] = squared_norms(difference)

    map_blocks(measure, len(gaps), 2 * z.shape[1])
    return gaps


def _adjacency(edges: Edges, n: int, width: int) -> Callable[[Floats], SparseRows]:
    """From edge weights to the symmetric matrix of them. It is laid out once, for all the
    rounds."""
    rows, columns, edge = edges.both_ways()
    layout = sparse_layout(rows, columns, edge, n, width)
    return layout.filled
