"""Rows that one kernel lacks, filled from another that has them (section 4.5)."""

from dataclasses import replace

import numpy as np

from mvstream.imsc.state import BaseKernel
from mvstream.numerics.blocks import Floats, Ints, fill_rows, sample_indices, unit_rows
from mvstream.numerics.neighbours import nearest

NEIGHBOURS = 10
REFERENCES = 4000
"""Neighbours are sought among at most this many of the instances that both sides have."""


def barycentric_weights(x: Floats, around: Floats, alpha: float = 1.0) -> Floats:
    """Eq. 25: the w (b, k), summing to 1, that best rebuild x (b, d) from `around` (b, k, d).

    The ridge α is in units of the mean squared distance to the neighbours.
    """
    offsets = around - x[:, None]
    gram = offsets @ offsets.transpose(0, 2, 1)
    diagonal = np.einsum("ijj->ij", gram)
    diagonal += alpha / 2 * diagonal.mean(axis=1, keepdims=True) + 1e-9
    weights = np.linalg.solve(gram, np.ones((*diagonal.shape, 1), gram.dtype))[..., 0]
    return weights / weights.sum(axis=1, keepdims=True)


def reconstruct(
    values: Floats, guide: BaseKernel, rows: Ints, common: Ints, rng: np.random.Generator
) -> Floats:
    """`values` at `rows`, from those at each row's neighbours among `common` in the guide."""
    common = common[sample_indices(len(common), REFERENCES, rng)]
    x, points = (
        unit_rows(guide.u[at] * np.sqrt(guide.s, dtype=np.float32)) for at in (rows, common)
    )
    index, _ = nearest(x, points, min(NEIGHBOURS, len(common)), rng, reach=500)
    known = values[common]

    def fill(block: slice) -> Floats:
        weights = barycentric_weights(x[block], points[index[block]])
        return (weights[:, None] @ known[index[block]])[:, 0]

    return fill_rows(fill, (len(rows), values.shape[1]), NEIGHBOURS * x.shape[1])


def complete(kernel: BaseKernel, guide: BaseKernel, rng: np.random.Generator) -> BaseKernel:
    """The kernel with the rows that the guide knows far better moved towards its reading of them.

    A row that the kernel lacks is filled. A row that it has seen in few of its views is mixed with
    the filled one, so that a late instance is not held for ever to the first guess about it.
    """
    ours, theirs = kernel.evidence, guide.evidence
    share = np.float32(guide.mass / (kernel.mass + guide.mass))
    deserved = theirs / np.maximum(ours + theirs, 1e-30)
    weak = (ours == 0) & (theirs > 0) | (deserved > 2 * share)
    common = np.flatnonzero((ours > 0) & (theirs > 0) & ~weak)
    rows = np.flatnonzero(weak)
    if not len(rows) or not len(common):
        return kernel
    mix = np.where(ours[rows] > 0, (deserved[rows] - share) / max(1 - share, 1e-6), 1)[:, None]
    u = kernel.u.copy()
    u[rows] += mix * (reconstruct(kernel.u, guide, rows, common, rng) - u[rows])
    return replace(kernel, u=u)
