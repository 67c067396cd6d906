"""Tell clusters from noise, which a neighbour graph cuts into pieces just as readily.

The yardstick is a uniform box with the data's variances, which is easier to cut than a bell. Data
has structure if it has narrower bottlenecks than the box, closer neighbours, or a main axis that
splits more cleanly. Each comparison has a margin for chance, set so that normal and uniform noise
of 1 to 600 columns passes as noise.
"""

import numpy as np

from mvstream.frozen import frozen
from mvstream.graph.build import distinct_rows, kernel_graph
from mvstream.graph.spectral import spectral_embedding
from mvstream.numerics.blocks import Floats, sample_indices, squared_norms, unit_rows
from mvstream.numerics.kmeans import split_remainder
from mvstream.numerics.lowrank import principal_scores
from mvstream.numerics.neighbours import nearest

FEWEST_ROWS = 30
"""Fewer rows cannot be told from noise either way, and are clustered."""
HEAP = 0.1
"""If over this share of the rows are identical, the data is not noise."""
SAMPLES = (400, 4000, 20_000)
"""Most structure shows in the first. The later ones find what is faint, rare or fine."""
LEADING = 8
"""The components tried first: faint structure is lost among all the others."""
MODES = 6
"""The Laplacian's lowest eigenvalues that are compared."""
BOXES = 2
"""The data must differ from this many boxes, as one may be unusually even."""
RESOLUTION = 2e-3
"""Eigenvalues are known no better than this."""
NEIGHBOURS = 10, 30
"""The edges from a row, at least and at most. A graph in few dimensions frays without more."""
FLAT = 4.0
"""Data with fewer effective dimensions than about this keeps its distances from the centre."""
UNIFORM_REMAINDER = 0.25
"""The share of a uniform variable's variance that its best split in two leaves."""
SPACING_NEIGHBOUR = 3
"""The neighbour whose distance measures how closely rows lie."""


@frozen(eq=False)
class Margin:
    """A factor by which a statistic must beat the box's: exp(max(error / √n, least))."""

    error: float
    least: float

    def at(self, n: int) -> float:
        """The factor for n rows."""
        return float(np.exp(max(self.error / np.sqrt(n), self.least)))


SPLIT_MARGIN = Margin(error=4, least=0.1)


def mode_margin(dimensions: float) -> Margin:
    """Eigenvalues vary more from sample to sample in few dimensions."""
    return Margin(error=2 + 16 / dimensions, least=0.2)


def spacing_margin(dimensions: float) -> Margin:
    """Spacing goes as density to the power −1 / dimensions, so its error shrinks with them."""
    return Margin(error=8 / dimensions, least=max(0.25 / dimensions, 0.1))


def is_noise(x: Floats, rng: np.random.Generator) -> bool:
    """Whether rows of linear scores show no more structure than a box."""
    first, copy_of = distinct_rows(x)
    if len(first) < FEWEST_ROWS or np.bincount(copy_of).max() > HEAP * len(x):
        return False
    for size in sorted({min(size, len(first)) for size in SAMPLES}):
        sample = principal_scores(x[first[sample_indices(len(first), size, rng)]], x.shape[1], rng)
        for width in sorted({min(width, sample.shape[1]) for width in (LEADING, size // 3)}):
            if _differs_from_boxes(sample[:, :width], rng):
                return False
    return True


def _differs_from_boxes(x: Floats, rng: np.random.Generator) -> bool:
    n, dimensions = len(x), _effective_dimensions(x)
    [remainder] = split_remainder(np.sort(x[:, 0])[None].astype(np.float64), 1)
    if remainder * SPLIT_MARGIN.at(n) < UNIFORM_REMAINDER:
        return True
    k = min(int(np.clip(n / NEIGHBOURS[0] / dimensions**2, *NEIGHBOURS)), n // 4)
    modes = _lowest_modes(x, k, rng) * mode_margin(dimensions).at(n)
    spacing = _spacing(x, rng) * spacing_margin(dimensions).at(n)
    sides = x.std(axis=0) * 12**0.5
    boxes = ((rng.random(x.shape, np.float32) - 0.5) * sides for _ in range(BOXES))
    return all(
        spacing < _spacing(box, rng) or (modes < _lowest_modes(box, k, rng)).any() for box in boxes
    )


def _effective_dimensions(x: Floats) -> float:
    """(Σ λ)² / Σ λ² for the variances λ of principal scores."""
    variances = squared_norms(x.T).astype(np.float64)
    return float(variances.sum() ** 2 / (variances**2).sum())


def _lowest_modes(x: Floats, k: int, rng: np.random.Generator) -> Floats:
    """The Laplacian's lowest eigenvalues after 0, for the rows' directions.

    In many dimensions length is mostly noise, and short rows would be everyone's neighbours. In
    few it matters, as with concentric circles, so a constant column lifts the rows off the origin.
    """
    lift = np.sqrt(squared_norms(x).mean()) * min(FLAT / _effective_dimensions(x), 2) ** 2
    directions = unit_rows(np.column_stack([x, np.full(len(x), lift, np.float32)]))
    return spectral_embedding(kernel_graph(directions, k, rng), MODES, rng)[0][1:] + RESOLUTION


def _spacing(x: Floats, rng: np.random.Generator) -> float:
    """The median distance to a near neighbour."""
    some = x[:: len(x) // SAMPLES[1] + 1]
    _, squares = nearest(some, x, SPACING_NEIGHBOUR + 1, rng, reach=len(x))
    return float(np.sqrt(np.sort(squares[:, -1])[len(squares) // 2]))
