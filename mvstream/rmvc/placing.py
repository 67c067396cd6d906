"""Give every instance its label, its row of U and its weights α, from those of the sample.

An instance outside the sample minimises its own terms of Eq. 7, with the rows u_q of its neighbours
in the sample held fixed. Its edges share one β, so only their weighted mean ū and their variance s²
matter. By Jensen's inequality, that minimises an upper bound on those terms:

    Σ_v √(γ1_v + ‖x̂_iv − u_i‖²) + λ m √(γ2 + s² + ‖u_i − ū‖²)
"""

import numpy as np

from mvstream.frozen import frozen
from mvstream.graph.nodes import Nodes, place_rows
from mvstream.numerics.blocks import Floats, Ints, Mask, map_blocks, squared_norms
from mvstream.rmvc.points import Kernels, Space
from mvstream.rmvc.sample import first_rows
from mvstream.rmvc.solver import Solution, residuals, weighted_sum

ROUNDS = 2
"""Of Eq. 8 for each row. It starts at its neighbours' mean, which is near the minimum."""


@frozen(eq=False)
class Placement:
    """For all n instances."""

    labels: Ints
    z: Floats
    """(n, d), the rows of U in the basis."""
    alpha: Floats
    """(n, m)."""


@frozen(eq=False)
class Fit:
    """Eq. 7, solved on a sample."""

    sample: Nodes
    kernels: Kernels
    charge: Floats
    """(n, m), for all instances: see `gross_charge`."""
    solution: Solution


def place_instances(space: Space, fit: Fit, nodes: Nodes, labels: Ints, fusion: float) -> Placement:
    """`labels` are those of the `nodes`, which need not be the sample's. `fusion` is λ."""
    present, solution = space.joint.present, fit.solution
    (n, m), width = present.shape, solution.z.shape[1]
    if len(fit.sample.rows) == n:
        nothing = np.zeros((len(labels), 0), np.float32)
        found = place_rows(nodes, space.points, n, labels, nothing)
        return Placement(found.labels, solution.z, solution.alpha)

    found = place_rows(nodes, space.points, n, labels, _moments_at(nodes, fit), by_cores=True)
    moments = found.values[:]
    z, alpha = moments[:, :width], np.empty((m, n), np.float32).T

    def settle(rows: slice) -> None:
        mean = z[rows].copy()
        variance = np.maximum(moments[rows, width] - squared_norms(mean), 0)
        z[rows], alpha[rows] = settle_rows(
            fit.kernels.rows(rows),
            present[rows],
            fit.charge[rows],
            mean,
            variance,
            solution,
            fusion,
        )

    map_blocks(settle, n, 2 * m * width)
    z[fit.sample.rows], alpha[fit.sample.rows] = solution.z, solution.alpha
    return Placement(found.labels, z, alpha)


def settle_rows(
    y: Floats,
    present: Mask,
    charge: Floats,
    mean: Floats,
    variance: Floats,
    solution: Solution,
    fusion: float,
) -> tuple[Floats, Floats]:
    """u and α after a few rounds of Eq. 8, for kernel rows y and their neighbours' ū and s²."""
    floor, pull = solution.gamma1 * (1 + charge), np.float32(fusion * len(y))
    z, alpha = mean, present / np.sqrt(floor + residuals(y, mean))
    for _ in range(ROUNDS):
        tie = pull / np.sqrt(np.float32(solution.gamma2) + variance + squared_norms(z - mean))
        z = weighted_sum(y, alpha) + tie[:, None] * mean
        z /= (alpha.sum(axis=1) + tie + 1e-20)[:, None]
        alpha = present / np.sqrt(floor + residuals(y, z))
    return z, alpha


def _moments_at(nodes: Nodes, fit: Fit) -> Floats:
    """Around each node, the means of u and of ‖u‖² over the sample; (nodes, d + 1)."""
    z = fit.solution.z[first_rows(fit.sample)]
    moments = np.column_stack([z, squared_norms(z)])
    if nodes is fit.sample:
        return moments
    index, weights = fit.sample.links(nodes.graph.points)
    return np.einsum("ij,ijk->ik", weights, moments[index])
