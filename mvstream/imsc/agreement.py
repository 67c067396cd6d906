"""Whether two kernels describe the same instances."""

from dataclasses import dataclass

import numpy as np

from mvstream.imsc.state import BaseKernel
from mvstream.numerics.blocks import Floats, inner, sample_indices, squared_norms, unit_rows

SAMPLE = 8192
FEWEST = 40
"""With fewer common instances the test has no power, and views are taken on trust."""
SIGNIFICANCE = 4.5
"""In standard deviations of a normal variable: chance passes it about 3 times in a million."""


@dataclass(frozen=True)
class Agreement:
    """`alignment` is 0 on average for unrelated kernels and 1 for equal ones."""

    alignment: float
    related: bool


def agreement(first: BaseKernel, second: BaseKernel, rng: np.random.Generator) -> Agreement:
    """Centred kernel alignment on the instances measured in both, without the diagonal.

    The kernels are related if shuffling one's rows would hardly ever align them as well. That null
    distribution is matched in three moments by a χ², and that to a normal by Wilson and Hilferty.
    """
    common = np.flatnonzero((first.evidence > 0) & (second.evidence > 0))
    n = min(len(common), SAMPLE)
    if n < 2:
        return Agreement(0.0, related=True)
    rows = common[sample_indices(len(common), n, rng)]
    a, b = (_centred(kernel.u[rows, :128], kernel.s[:128]) for kernel in (first, second))
    gram_a, gram_b = inner(a, a), inner(b, b)
    excess = _product(inner(a, b), a, b)
    scale = np.sqrt(_product(gram_a, a, a) * _product(gram_b, b, b))
    if not scale > 1e-6:
        return Agreement(0.0, related=True)

    deviation = scale * np.sqrt(2 / (n * (n - 1)))
    cubes = np.sum(gram_a @ gram_a * gram_a) * np.sum(gram_b @ gram_b * gram_b)
    skew = min(8 * cubes / (n * deviation) ** 3, 8**0.5)
    z = 6 / skew * (np.cbrt(1 + skew / 2 * excess / deviation) - 1) + skew / 6
    return Agreement(float(np.clip(excess / scale, -1, 1)), bool(z > SIGNIFICANCE or n < FEWEST))


def _centred(u: Floats, s: Floats) -> Floats:
    """Unit rows, so that a few far ones cannot decide the test, then centred."""
    h = u * np.sqrt(s, dtype=np.float32)
    h = unit_rows(h - h.mean(axis=0))
    return h - h.mean(axis=0)


def _product(cross: Floats, a: Floats, b: Floats) -> np.float64:
    """Σ_{i≠j} K_ij L_ij less its mean under shuffling, for K = AAᵀ, L = BBᵀ and cross = AᵀB."""
    n, k, m = len(a), squared_norms(a).astype(np.float64), squared_norms(b)
    total = np.sum(cross**2) - k @ m - k.sum() * m.sum() / (n * (n - 1))
    return total if a is not b else np.maximum(total, 0)
