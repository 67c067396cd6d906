"""A 2-D map that keeps neighbours together, for looking at."""

import numpy as np

from mvstream.numerics.blocks import Floats, squared_norms
from mvstream.numerics.neighbours import nearest_others

ROUNDS = 250
NEIGHBOURS, STRANGERS = 12, 16
"""In each round, a point is pulled by its neighbours and pushed by this many others at random."""
SPREAD, JITTER = 4, 0.05
"""The size of the start, in units of the forces' range, and the noise that parts equal points."""
SOFTENING = 0.05
"""Keeps the push between points that coincide finite."""
LAST_STEP = 0.02
EARLY, EARLY_PUSH, PUSH = 0.7, 0.1, 0.4
"""While the step is above the first, the push is weak, so that groups gather before they spread."""


def neighbour_map(x: Floats, rng: np.random.Generator) -> Floats:
    """(n, 2): neighbours attract and random pairs repel, as in LargeVis (Tang et al. 2016).

    It starts from the first two principal components. Distances between groups mean little.
    """
    n = len(x)
    x = x - x.mean(axis=0)
    axes = np.linalg.eigh(x.T @ x)[1][:, ::-1]
    start = x @ axes[:, 0] + 1j * (x @ axes[:, 1] if x.shape[1] > 1 else 0)
    z = SPREAD * start / (np.sqrt(squared_norms(x).mean()) + 1e-20)
    z = (z + JITTER * rng.standard_normal(2 * n).view(complex)).astype(np.complex64)
    near, _ = nearest_others(x, min(NEIGHBOURS, n - 1), rng)
    for step in np.linspace(1, LAST_STEP, ROUNDS, dtype=np.float32):
        towards, away = z[near] - z[:, None], z[:, None] - z[rng.integers(n, size=(n, STRANGERS))]
        pull = towards / (1 + np.abs(towards) ** 2)
        squares = np.abs(away) ** 2
        push = away / ((SOFTENING + squares) * (1 + squares))
        z = z + step * (
            pull.mean(axis=1) + push.sum(axis=1) * (EARLY_PUSH if step > EARLY else PUSH)
        )
    return np.column_stack([z.real, z.imag])
