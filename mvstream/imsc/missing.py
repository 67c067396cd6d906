"""Rows that a kernel lacks, rebuilt from their neighbours as published (section 4.5)."""

from dataclasses import replace

import numpy as np

from mvstream.imsc.state import BaseKernel
from mvstream.numerics.blocks import Floats, Mask, evenly, fill_rows, unit_rows
from mvstream.numerics.neighbours import nearest

NEIGHBOURS = 10
"""The paper's k."""
REFERENCES, REACH = 4000, 500
"""Neighbours are sought among that many common instances, and a row is compared with this many."""


def complete(kernel: BaseKernel, guide: BaseKernel) -> BaseKernel:
    """The kernel with the rows that only the guide has filled."""
    return replace(kernel, u=filled(kernel.u, kernel.evidence > 0, guide))


def filled(values: Floats, known: Mask, guide: BaseKernel) -> Floats:
    """The values, with the rows that are not known rebuilt from their neighbours in the guide."""
    rows, common = (np.flatnonzero(which & (guide.evidence > 0)) for which in (~known, known))
    if not len(rows) or not len(common):
        return values
    common = evenly(common, REFERENCES)
    x, points = (unit_rows(guide.u[at] * guide.root) for at in (rows, common))
    index, _ = nearest(x, points, min(NEIGHBOURS, len(common)), np.random.default_rng(0), REACH)
    values, theirs = values.copy(), values[common]

    def rebuild(block: slice) -> Floats:
        weights = barycentric_weights(x[block], points[index[block]])
        return (weights[:, None] @ theirs[index[block]])[:, 0]

    values[rows] = fill_rows(rebuild, (len(rows), values.shape[1]), NEIGHBOURS * x.shape[1])
    return values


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
