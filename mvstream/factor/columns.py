"""Decide, from a sample, how each column of a dense view is bent and how much it counts."""

import numpy as np

from mvstream.numerics.blocks import Floats, Ints, Mask, product
from mvstream.numerics.kmeans import split_remainder
from mvstream.numerics.lowrank import principal_axes

SKEWED = 1.0
"""A column with a skewness above this is mostly its long tail, so it is logged."""
SYMMETRIC = 0.5
"""The logarithm is made stronger until the skewness is below this."""
KNEES = (2, 1 / 2, 1 / 8, 1 / 32)
"""The knees tried for log(1 + x / knee), as multiples of the column's mean, gentlest first."""
TIED = 0.2
"""A value that this share of a column has is a heap."""
COUNT_COLUMNS = 10
"""With fewer columns, a row's total is a measurement in its own right and not a depth."""
NEAR_CEILING = 0.05
"""Under this share of counts, other than 0, are past half the largest. Pixels and ratings crowd
there."""
MANY_COLUMNS = 50
"""With fewer columns, idle ones cannot hide those that tell."""
FACTORS = 10
"""The most principal components that a column is compared with."""
EDGE_MARGIN = 1.03
"""A component is real if its variance is this many times the largest that noise would have."""
CHANCE_MARGIN = 10
"""A column tells if the components explain this many times what they would by chance."""
WEIGHING_ROUNDS = 2
"""The second round sees the components more clearly, as the first has quietened the noise."""
SMALLEST_HEAP, FEWEST_IN_HEAP = 0.1, 5
"""A heap holds at least this share of the rows, and this many."""
ONE_HEAP, CLEAR_HEAPS = 0.2, 0.06
"""The variance that a column's best split leaves: more for any one heap, and this for two that are
8 deviations apart."""
MOST_HEAPED_COLUMNS = 2000
"""Among more columns than this, turning one up would change nothing."""
HEAP_POWER = 1.5
"""Clear heaps then get a weight of 6, which about restores the deviation within them to 1."""
RIDGE = 0.01
"""Keeps the regression of a category on the other columns solvable."""


def skewness(x: Floats) -> Floats:
    """The third standardised moment of each column of values of moderate size."""
    centred = x - x.mean(axis=0)
    squares = centred * centred
    return (squares * centred).mean(axis=0) / (squares.mean(axis=0) ** 1.5 + 1e-30)


def log_knees(x: Floats, positive: Mask) -> Floats:
    """The knee of the gentlest logarithm that makes each column symmetric; 0 if it needs none."""
    mean, knees = x.mean(axis=0), np.zeros(x.shape[1])
    columns = np.flatnonzero(positive & (mean > 0))
    relative = (x[:, columns] / mean[columns]).astype(np.float32)
    skewed = skewness(relative) > SKEWED
    for knee in KNEES:
        columns, relative = columns[skewed], relative[:, skewed]
        knees[columns] = knee * mean[columns]
        skewed = skewness(np.log(1 + relative / np.float32(knee))) > SYMMETRIC
    # No logarithm makes a heap of zeros symmetric. A stronger one would only cut it off.
    heaped = np.flatnonzero((knees > 0) & (np.mean(x == 0, axis=0) > TIED))
    ranked, zeros = np.sort(x[:, heaped].T), np.sum(x[:, heaped] == 0, axis=0)
    usual = ranked[np.arange(len(heaped)), (zeros + len(x)) // 2]
    knees[heaped] = np.maximum(knees[heaped], usual)
    return knees


def are_coarse(x: Floats) -> Mask:
    """The columns of small counts, whose ties would break a graph into cliques. Flags are not."""
    if x.shape[1] >= MANY_COLUMNS:  # rows of so many columns are never tied
        return np.zeros(x.shape[1], bool)
    whole = (x == np.rint(x)).all(axis=0) & (x == 1).any(axis=0) & (x > 1).any(axis=0)
    return whole & (np.mean(x <= 1, axis=0) > TIED)


def are_counts(x: Floats) -> bool:
    """Whether these are many columns of whole numbers from 0 up, most with a long tail."""
    if x.shape[1] < COUNT_COLUMNS or x.min() < 0 or not np.array_equal(x, np.rint(x)):
        return False
    if x.sum(axis=0).max() > x.sum() / 2:  # the total is then just that column, and no depth
        return False
    if np.sum(x > x.max() / 2) > NEAR_CEILING * np.count_nonzero(x):
        return False
    return bool(np.sort(skewness(x / x.max()))[x.shape[1] // 2] > SKEWED)


def telling_weights(z: Floats, rng: np.random.Generator) -> Floats:
    """1 for each standardised column, unless most of them are noise: those are then turned down.

    A column tells if it shares in the principal components that stand above the edge of the
    Marchenko–Pastur law. If none does, all is noise and nothing is favoured.
    """
    n, d = z.shape
    weights = np.ones(d, np.float32)
    if d < MANY_COLUMNS:
        return weights
    _, variances, axes = principal_axes(z, FACTORS, rng)
    real = int(np.sum(variances > EDGE_MARGIN * (1 + np.sqrt(d / n)) ** 2))
    if not real:
        return weights
    chance = CHANCE_MARGIN * real / n
    for turn in range(WEIGHING_ROUNDS):
        if turn:
            _, variances, axes = principal_axes(z * weights, real, rng)
        scores = product(z, weights[:, None] * axes[:, :real] / np.sqrt(variances[:real]))
        explained = np.sum((z.T @ scores / n) ** 2, axis=1)
        if not turn and np.sort(explained)[d // 2] > chance:
            break
        weights = (explained / (explained + chance)).astype(np.float32)
    return weights


def two_mode_weights(z: Floats) -> Floats:
    """1 for each standardised column, or more if its values form two clear heaps.

    Such a column's deviation is mostly the gap between the heaps, so standardising has shrunk just
    what tells groups apart. Flags and codes, being mostly ties, get no more.
    """
    n, heap = len(z), int(SMALLEST_HEAP * len(z))
    if heap < FEWEST_IN_HEAP or z.shape[1] > MOST_HEAPED_COLUMNS:
        return np.ones(z.shape[1], np.float32)
    ranked = np.sort(z.T).astype(np.float64)
    untied = (ranked[:, 2 * heap :] > ranked[:, : n - 2 * heap]).all(axis=1)
    left = np.clip(split_remainder(ranked, heap), CLEAR_HEAPS, ONE_HEAP)
    return np.where(untied, (ONE_HEAP / left) ** HEAP_POWER, 1).astype(np.float32)


def category_weights(z: Floats, categories: Ints) -> Floats:
    """1 for a number. A category counts as one column, as far as the other columns predict it.

    Its levels are always clear groups, so one that is related to nothing else, such as a site,
    would otherwise decide the clusters. If no column is a number and none is related, all count.
    """
    n, d = z.shape
    gram = (z.T @ z).astype(np.float64) / n
    precision = np.linalg.inv(gram + RIDGE * np.eye(d))
    levels, related = np.ones(d), np.ones(d)
    for category in np.unique(categories[categories >= 0]):
        own = categories == category
        left = np.trace(np.linalg.inv(precision[np.ix_(own, own)])) / own.sum()
        by_chance = min((d - own.sum()) / n, 1 - RIDGE)
        related[own], levels[own] = np.clip(1 - left / (1 - by_chance), 0, 1), own.sum()
    related = related / related.max() if related.any() else np.ones(d)
    return np.sqrt(related / levels).astype(np.float32)
