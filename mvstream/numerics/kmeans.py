"""Lloyd's k-means, for anchors, search cells and starting labels."""

import numpy as np

from mvstream.numerics.blocks import Floats, Ints, map_blocks, squared_norms


def nearest_centre(x: Floats, centres: Floats) -> Ints:
    """argmin_j ‖x_i − c_j‖."""
    half, turned = squared_norms(centres) / 2, np.ascontiguousarray(centres.T)

    def assign(rows: slice) -> Ints:
        closeness = x[rows] @ turned
        closeness -= half
        return closeness.argmax(axis=1)

    return np.concatenate(map_blocks(assign, len(x), len(centres)))


def group_sums(x: Floats, labels: Ints, count: int) -> Floats:
    """The sum of the rows with each label, (count, d)."""
    sizes = np.bincount(labels, minlength=count)
    sums = np.zeros((count, x.shape[1]), x.dtype)
    starts = np.cumsum(sizes) - sizes
    sums[sizes > 0] = np.add.reduceat(x[np.argsort(labels, kind="stable")], starts[sizes > 0])
    return sums


def lloyd(
    x: Floats, centres: Floats, rounds: int, mass: Floats | None = None
) -> tuple[Floats, Ints]:
    """Centres after at most `rounds` of Lloyd's algorithm, and the labels that they are means of.

    A centre that loses all its rows stays where it is.
    """
    weighted = x if mass is None else x * mass[:, None]
    labels = np.full(len(x), -1)
    for _ in range(rounds):
        labels, before = nearest_centre(x, centres), labels
        if np.array_equal(labels, before):
            break
        sizes = np.bincount(labels, mass, len(centres))[:, None]
        means = group_sums(weighted, labels, len(centres)) / np.maximum(sizes, 1e-30)
        centres = np.where(sizes > 0, means, centres).astype(x.dtype)
    return centres, labels


def spread_centres(x: Floats, count: int, rng: np.random.Generator, mass: Floats) -> Floats:
    """Greedy k-means++ seeds (Arthur and Vassilvitskii 2007)."""
    norms, trials = squared_norms(x), 2 + int(np.log(count))
    gaps = np.full(len(x), 4 * norms.max() + 1)
    chosen = []
    for _ in range(count):
        odds = np.cumsum(gaps * mass, dtype=np.float64)
        tried = np.searchsorted(odds, rng.random(trials) * odds[-1])
        after = np.clip(norms[tried, None] + norms - 2 * x[tried] @ x.T, 0, gaps)
        best = (after @ mass).argmin()
        gaps = after[best]
        chosen.append(tried[best])
    return x[chosen]


def split_remainder(ranked: Floats, fewest: int) -> Floats:
    """The share of each sorted row's variance left by its best split in two parts of `fewest` up.

    That is 36% for normal values, and 25% for uniform ones.
    """
    n = ranked.shape[1]
    ranked, sizes = ranked - ranked.mean(axis=1, keepdims=True), np.arange(fewest, n - fewest + 1)
    between = np.cumsum(ranked, axis=1)[:, sizes - 1] ** 2 * (n / (sizes * (n - sizes)))
    return 1 - between.max(axis=1) / (squared_norms(ranked) + 1e-300)
