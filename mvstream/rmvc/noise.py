"""Tell clusters from noise, which a neighbour graph cuts into pieces just as readily.

The yardstick is a uniform box with the data's variances, which is easier to cut than a bell. Data
has structure if it has narrower bottlenecks than the box, closer neighbours, or a main axis that
splits more cleanly.
"""

import numpy as np

from mvstream.numerics.blocks import Floats, Ints, sample_indices
from mvstream.numerics.eigen import block_width, leading_subspace
from mvstream.numerics.graph import kernel_graph
from mvstream.numerics.kmeans import split_remainder
from mvstream.numerics.neighbours import nearest
from mvstream.rmvc.edges import directions, effective_dimensions
from mvstream.rmvc.joint import principal_scores

FEWEST_ROWS = 30
"""Fewer rows cannot be told from noise either way, and are clustered."""
SAMPLES = (400, 4000, 20_000)
"""Most structure shows in the first. The later ones find what is faint, rare or fine."""
LEADING = 8
"""The components tried first: faint structure is lost among all the others."""
MODES = 6
BOXES = 2
RESOLUTION = 2e-3
"""Eigenvalues are known no better than this."""


def is_noise(x: Floats, rows: Ints, rng: np.random.Generator) -> bool:
    """Whether some distinct rows of x show no more structure than a box."""
    if len(rows) < FEWEST_ROWS:
        return False
    for size in sorted({min(size, len(rows)) for size in SAMPLES}):
        sample = principal_scores(x[rows[sample_indices(len(rows), size, rng)]], x.shape[1], rng)
        for width in sorted({min(width, sample.shape[1]) for width in (LEADING, size // 3)}):
            if _differs_from_boxes(sample[:, :width], rng):
                return False
    return True


def _differs_from_boxes(x: Floats, rng: np.random.Generator) -> bool:
    """Three comparisons, each with a margin for chance."""
    n, dimensions = len(x), effective_dimensions(x)
    k = min(int(np.clip(n / 10 / dimensions**2, 10, 30)), n // 4)
    margin = np.exp(max((2 + 16 / dimensions) / np.sqrt(n), 0.2))
    modes, spacing = _lowest_modes(x, k, rng), _spacing(x, rng)
    [remainder] = split_remainder(np.sort(x[:, 0])[None].astype(np.float64), 1)
    if remainder < 0.25 * np.exp(-max(4 / np.sqrt(n), 0.1)):
        return True
    spacing *= np.exp(max(8 / np.sqrt(n) / dimensions, 0.25 / dimensions, 0.1))
    sides = x.std(axis=0) * 12**0.5
    boxes = ((rng.random(x.shape, np.float32) - 0.5) * sides for _ in range(BOXES))
    return all(
        spacing < _spacing(box, rng) or (margin * modes < _lowest_modes(box, k, rng)).any()
        for box in boxes
    )


def _lowest_modes(x: Floats, k: int, rng: np.random.Generator) -> Floats:
    graph = kernel_graph(directions(x), k, block_width(MODES), rng)
    values, _, _ = leading_subspace(graph.adjacency, x, MODES, rng)
    return 1 + RESOLUTION - values[1:]


def _spacing(x: Floats, rng: np.random.Generator) -> float:
    """The median distance to the third neighbour."""
    _, squares = nearest(x[:: len(x) // 4000 + 1], x, 4, rng, reach=len(x))
    return float(np.sqrt(np.sort(squares[:, -1])[len(squares) // 2]))
