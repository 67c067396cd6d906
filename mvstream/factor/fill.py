"""Fill the rows that one factor lacks, by ridge regression on another that has them.

A factor's columns are a kernel's features, so the regression follows curved clusters. It is as
accurate as the neighbours of IMSC's Eq. 25, and several times faster.
"""

import numpy as np

from mvstream.frozen import frozen
from mvstream.numerics.blocks import Floats, Mask, evenly, inner, product, unit_rows
from mvstream.numerics.neighbours import nearest

RIDGE = 0.1
"""As a share of the guide's mean variance: directions much weaker than that are mostly noise."""
FITTING_ROWS = 8192
"""Enough instances to regress one kernel on another."""
MOST_DONORS = 512
"""The instances that a row is compared with, to tell whether the regression covers it."""
PROBES = 256
"""The donors whose own neighbours show how near a row's should be."""
USUAL = 0.9
"""The share of those whose nearest neighbour is within the usual distance."""
COVERED, UNCOVERED = 1.2, 2.0
"""Over that distance squared: up to the first a row is filled in full, from the second not at all.
Otherwise a view of only some clusters would pull every other instance towards them."""


@frozen(eq=False)
class Filler:
    """Fitted on the instances that both factors have."""

    slopes: Floats
    donors: Floats
    """Some of their unit rows in the guide."""
    usual: float
    """The squared distance within which a donor usually finds another."""

    def fill(self, guide: Floats) -> tuple[Floats, Floats]:
        """The rows that these of the guide suggest; and from 1 to 0, how well donors cover each."""
        cover = np.zeros(len(guide), np.float32)
        if len(self.donors):
            remoteness = _squares(unit_rows(guide), self.donors, 1) / np.float32(self.usual)
            cover = np.clip((UNCOVERED - remoteness) / (UNCOVERED - COVERED), 0, 1)
        return product(guide, self.slopes), cover


def ridge_slopes(guide: Floats, values: Floats, ridge: float = RIDGE) -> Floats:
    """The B for which guide · B is nearest the values."""
    gram = inner(guide, guide)
    gram += (ridge * gram.trace() / max(len(gram), 1) + 1e-20) * np.eye(len(gram))
    return np.linalg.solve(gram, inner(guide, values)).astype(np.float32)


def fit_filler(guide: Floats, values: Floats, sound: Mask | slice = slice(None)) -> Filler:
    """From the rows of the same instances in two factors. Only the `sound` pairs set the slopes."""
    donors, usual = unit_rows(evenly(guide, MOST_DONORS)), 0.0
    if len(donors) > 1:
        squares = np.sort(_squares(evenly(donors, PROBES), donors, 2))
        usual = float(squares[int(USUAL * len(squares))])
    return Filler(ridge_slopes(guide[sound], values[sound]), donors, usual + 1e-4)


def _squares(x: Floats, points: Floats, k: int) -> Floats:
    """The squared distance from each row to its kth nearest point."""
    return nearest(x, points, k, np.random.default_rng(0))[1][:, -1]
