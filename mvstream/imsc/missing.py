"""Rows that a kernel lacks, rebuilt from their neighbours as published (section 4.5)."""

from dataclasses import replace

import numpy as np

from mvstream.imsc.state import BaseKernel
from mvstream.numerics.blocks import Floats, Mask, evenly, row_blocks, unit_rows
from mvstream.numerics.neighbours import nearest
from mvstream.numerics.tall import Tall, shared, tall_rows
from mvstream.numerics.vectors import places_of

NEIGHBOURS = 10
"""The paper's k."""
REFERENCES, REACH = 4000, 500
"""Neighbours are sought among that many common instances, and a row is compared with this many."""
LONGER_BLOCKS = 4
"""Blocks are this many times their usual length, which repays setting up the search for each."""


def complete(kernel: BaseKernel, guide: BaseKernel) -> BaseKernel:
    """The kernel with the rows that only the guide has filled."""
    return replace(kernel, u=filled(kernel.u, kernel.evidence > 0, guide))


def filled(values: Tall, known: Mask, guide: BaseKernel) -> Tall:
    """The values, with the rows that are not known rebuilt from their neighbours in the guide."""
    guided = guide.evidence > 0
    wanted, common = guided & ~known, evenly(places_of(guided & known), REFERENCES)
    if not wanted.any() or not len(common):
        return values
    root, theirs = guide.root, values[common]
    points = unit_rows(guide.u[common] * root)
    old, u, marks = map(shared, (values, guide.u, wanted))

    def rebuild(block: slice) -> Floats:
        result, rows = old[block].copy(), np.flatnonzero(marks[block])
        if not len(rows):
            return result
        x, k = unit_rows(u[rows + block.start] * root), min(NEIGHBOURS, len(points))
        index, _ = nearest(x, points, k, np.random.default_rng(0), REACH)
        for part in row_blocks(len(rows), NEIGHBOURS * x.shape[1]):
            weights = barycentric_weights(x[part], points[index[part]])
            result[rows[part]] = (weights[:, None] @ theirs[index[part]])[:, 0]
        return result

    return tall_rows(rebuild, values.shape, max(values.shape[1], len(root)) // LONGER_BLOCKS)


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
