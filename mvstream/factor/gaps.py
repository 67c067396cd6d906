"""Fill a row's unknown cells from its known ones."""

import numpy as np

from mvstream.frozen import frozen
from mvstream.numerics.blocks import Floats, Mask
from mvstream.numerics.lowrank import principal_axes

FACTORS = 16
"""The most principal components that cells are predicted from."""
ROUNDS = 10
"""Each round moves the filled cells towards their conditional mean. This many come close."""


@frozen(eq=False)
class GapFiller:
    """Probabilistic PCA of standardised rows (Tipping and Bishop 1999)."""

    axes: Floats
    """Each is shortened by the share of its variance that is noise."""
    residual: Floats
    """For each column, the variance that the axes leave."""

    def fill(self, z: Floats, unknown: Mask, rng: np.random.Generator | None) -> Floats:
        """The rows with their unknown cells, which are 0, at their conditional means.

        With `rng` they are drawn around those, so that rows with the same gaps do not look alike.
        """
        for _ in range(ROUNDS):
            z = np.where(unknown, z @ self.axes @ self.axes.T, z)
        if rng is None:
            return z
        return z + unknown * np.sqrt(self.residual) * rng.standard_normal(z.shape, np.float32)


def fit_gap_filler(z: Floats, unknown: Mask, rng: np.random.Generator) -> GapFiller:
    """From standardised rows whose unknown cells are 0."""
    d, seen = z.shape[1], np.maximum(1 - unknown.mean(axis=0), 1 / len(z))
    _, variances, axes = principal_axes(z, min(FACTORS, d // 2), rng)
    total = np.sum(z * z, axis=0) / len(z)
    noise = (total.sum() - variances.sum()) / max(d - len(variances), 1)
    axes = axes * np.sqrt(np.maximum(1 - noise / variances, 0))
    residual = np.maximum(total - axes**2 @ variances, 0) / seen
    return GapFiller(axes.astype(np.float32), residual.astype(np.float32))
