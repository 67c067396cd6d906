"""A 2-D map that keeps neighbours together, for looking at."""

import numpy as np

from mvstream.numerics.blocks import Floats, squared_norms
from mvstream.numerics.neighbours import nearest_others


def neighbour_map(x: Floats, rng: np.random.Generator, rounds: int = 250) -> Floats:
    """(n, 2): neighbours attract and random pairs repel, as in LargeVis (Tang et al. 2016).

    It starts from the first two principal components. Distances between groups mean little.
    """
    n = len(x)
    x = x - x.mean(axis=0)
    axes = np.linalg.eigh(x.T @ x)[1][:, ::-1]
    start = x @ axes[:, 0] + 1j * (x @ axes[:, 1] if x.shape[1] > 1 else 0)
    z = 4 * start / (np.sqrt(squared_norms(x).mean()) + 1e-20)
    z = (z + 0.05 * rng.standard_normal(2 * n).view(complex)).astype(np.complex64)
    near, _ = nearest_others(x, min(12, n - 1), rng)
    for step in np.linspace(1, 0.02, rounds, dtype=np.float32):
        towards, away = z[near] - z[:, None], z[:, None] - z[rng.integers(n, size=(n, 16))]
        pull = towards / (1 + np.abs(towards) ** 2)
        squares = np.abs(away) ** 2
        push = away / ((0.05 + squares) * (1 + squares))
        z = z + step * (pull.mean(axis=1) + push.sum(axis=1) * (0.1 if step > 0.7 else 0.4))
    return np.column_stack([z.real, z.imag])
