"""Lloyd's k-means, for landmarks, anchors and search cells."""

import numpy as np

from mvstream.numerics.blocks import Floats, Ints, map_blocks, sample_indices, squared_norms

FEW_GROUPS = 48
"""Up to this many groups, a matrix product sums them faster than sorting does."""
FAR_SEEDS = 0.1
"""The share of centres that start far from the others, as k-means++ would start them."""


def nearest_centre(x: Floats, centres: Floats) -> Ints:
    """argmin_j ‖x_i − c_j‖."""
    half, turned = squared_norms(centres) / 2, np.ascontiguousarray(centres.T)

    def assign(rows: slice) -> Ints:
        closeness = x[rows] @ turned
        closeness -= half
        return closeness.argmax(axis=1)

    return np.concatenate(map_blocks(assign, len(x), len(centres)))


def by_label(labels: Ints, count: int) -> Ints:
    """The stable order that sorts labels below `count`. In a small type, numpy sorts by radix."""
    return np.argsort(labels.astype(np.min_scalar_type(count)), kind="stable")


def group_sums(x: Floats, labels: Ints, count: int) -> Floats:
    """The sum of the rows with each label, (count, d)."""
    if count <= FEW_GROUPS:
        return (labels == np.arange(count)[:, None]).astype(x.dtype) @ x
    sizes = np.bincount(labels, minlength=count)
    sums = np.zeros((count, x.shape[1]), x.dtype)
    starts = np.cumsum(sizes) - sizes
    sums[sizes > 0] = np.add.reduceat(x.take(by_label(labels, count), axis=0), starts[sizes > 0])
    return sums


def group_means(x: Floats, labels: Ints, count: int, mass: Floats | None = None) -> Floats:
    """The weighted mean of the rows with each label, or 0 if there are none; (count, d)."""
    sums = group_sums(x if mass is None else x * mass[:, None], labels, count)
    return (sums / np.maximum(np.bincount(labels, mass, count), 1e-30)[:, None]).astype(x.dtype)


def lloyd(
    x: Floats, centres: Floats, rounds: int, nearest: Ints | None = None
) -> tuple[Floats, Ints]:
    """Centres after at most `rounds` of Lloyd's algorithm, and the labels that they are means of.

    A centre that loses all its rows stays where it is. `nearest` is each row's nearest centre at
    the start, if that is known.
    """
    labels = np.full(len(x), -1)
    for turn in range(rounds):
        before = labels
        labels = nearest_centre(x, centres) if turn or nearest is None else nearest
        if np.array_equal(labels, before):
            break
        kept = np.bincount(labels, minlength=len(centres))[:, None] > 0
        centres = np.where(kept, group_means(x, labels, len(centres)), centres)
    return centres, labels


def covering_centres(
    x: Floats, count: int, rounds: int, rng: np.random.Generator
) -> tuple[Floats, Ints]:
    """k-means centres and their sizes. Some start at rows far from the rest, for small groups."""
    if len(x) <= count:
        return x, np.ones(len(x), np.intp)
    spare = int(FAR_SEEDS * count)
    seeds = x[sample_indices(len(x), count - spare, rng)]
    cells = nearest_centre(x, seeds)
    gaps = squared_norms(x - seeds[cells])
    far = x[np.argsort(-(gaps**2) / rng.exponential(size=len(gaps)))[:spare]]
    if spare:
        among_far = nearest_centre(x, far)
        cells = np.where(squared_norms(x - far[among_far]) < gaps, len(seeds) + among_far, cells)
    centres, cells = lloyd(x, np.vstack([seeds, far]), rounds, cells)
    return centres, np.bincount(cells, minlength=len(centres))


def split_remainder(ranked: Floats, fewest: int) -> Floats:
    """The share of each sorted row's variance left by its best split in two parts of `fewest` up.

    That is 36% for normal values, and 25% for uniform ones.
    """
    n = ranked.shape[1]
    sizes = np.arange(fewest, n - fewest + 1)
    weights = n / (sizes * (n - sizes))

    def remainder(rows: slice) -> Floats:
        centred = ranked[rows] - ranked[rows].mean(axis=1, keepdims=True)
        between = np.cumsum(centred, axis=1)[:, fewest - 1 : n - fewest] ** 2
        between *= weights
        return 1 - between.max(axis=1) / (squared_norms(centred) + 1e-300)

    return np.concatenate(map_blocks(remainder, len(ranked), 8 * n))
