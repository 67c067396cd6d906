"""Whether two kernels describe the same instances."""

import numpy as np

from mvstream.frozen import frozen
from mvstream.numerics.blocks import Floats, inner, squared_norms, unit_rows
from mvstream.numerics.columns import column_means
from mvstream.numerics.lowrank import NEGLIGIBLE

DIRECTIONS = 128
"""The leading directions that are compared. Later ones hardly change the alignment."""
FEWEST = 40
"""With fewer common instances the test has no power."""
SIGNIFICANCE = 4.5
"""In standard deviations of a normal variable: chance passes it about 3 times in a million."""


@frozen()
class Agreement:
    """`alignment` is 0 on average for unrelated kernels and 1 for equal ones."""

    alignment: float
    deviations: float | None
    """How far that is beyond chance; None if there are too few common instances to tell."""

    @property
    def related(self) -> bool:
        """Whether shuffled rows would hardly ever align as well."""
        return self.deviations is not None and self.deviations > SIGNIFICANCE


def agreement(first: Floats, second: Floats) -> Agreement:
    """Centred kernel alignment without the diagonal, of two factors' rows for the same instances.

    Its distribution under shuffling is matched in three moments by a χ², and that to a normal by
    Wilson and Hilferty.
    """
    n = len(first)
    if n < 2:
        return Agreement(0.0, None)
    a, b = _centred(first[:, :DIRECTIONS]), _centred(second[:, :DIRECTIONS])
    gram_a, gram_b = inner(a, a), inner(b, b)
    excess = _product(inner(a, b), a, b)
    scale = np.sqrt(_product(gram_a, a, a) * _product(gram_b, b, b))
    if not scale > 1e-6:
        return Agreement(0.0, None)

    deviation = scale * np.sqrt(2 / (n * (n - 1)))
    cubes = np.sum(gram_a @ gram_a * gram_a) * np.sum(gram_b @ gram_b * gram_b)
    skew = min(8 * cubes / (n * deviation) ** 3, 8**0.5)
    z = 6 / skew * (np.cbrt(1 + skew / 2 * excess / deviation) - 1) + skew / 6
    return Agreement(float(np.clip(excess / scale, -1, 1)), float(z) if n >= FEWEST else None)


def repetition(past: Floats, view: Floats) -> float:
    """The alignment of the past's kernel with the part of a view's that the past predicts.

    The view's noise is not in that part. So this is near 1 if the view sets instances apart as the
    past did, and lower if it tells some apart better, and some worse.
    """
    past = past - column_means(past)
    gram, cross = inner(past, past), inner(past, view)
    ridge = (NEGLIGIBLE * gram.max() + 1e-30) * np.eye(len(gram))
    predicted = cross.T @ np.linalg.solve(gram + ridge, cross)
    return float(np.sum(cross**2) / (np.linalg.norm(gram) * np.linalg.norm(predicted) + 1e-30))


def _centred(h: Floats) -> Floats:
    """Unit rows, so that a few far ones cannot decide the test, then centred."""
    h = unit_rows(h - column_means(h))
    return h - column_means(h)


def _product(cross: Floats, a: Floats, b: Floats) -> np.float64:
    """Σ_{i≠j} K_ij L_ij less its mean under shuffling, for K = AAᵀ, L = BBᵀ and cross = AᵀB."""
    n, k, m = len(a), squared_norms(a).astype(np.float64), squared_norms(b)
    total = np.sum(cross**2) - k @ m - k.sum() * m.sum() / (n * (n - 1))
    return total if a is not b else np.maximum(total, 0)
