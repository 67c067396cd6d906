"""Keep clusters' numbers, and absent instances' labels, from one step to the next."""

import numpy as np

from mvstream.graph.partition import by_size
from mvstream.numerics.blocks import Ints, Mask
from mvstream.numerics.sparse import sum_entries
from mvstream.numerics.vectors import tally

FOLLOWED_SHARE = 0.2
"""An absent instance takes a new label only if this share of its cluster does: then the clusters
have changed around it."""


def numbers_in(labels: Ints) -> Ints:
    """The cluster numbers that occur, rising."""
    return np.flatnonzero(tally(lambda rows: labels[rows] + 1, len(labels))[1:])


def overlaps(first: Ints, second: Ints) -> tuple[Ints, Ints, Ints]:
    """The pairs of labels that occur, and how often, the most frequent first. −1 is left out."""
    known = (first >= 0) & (second >= 0)
    width = int(second.max(initial=0)) + 1
    a, b, counts = sum_entries(first[known], second[known], np.ones(known.sum()), width)
    order = np.argsort(-counts, kind="stable")
    return a[order], b[order], counts[order].astype(np.int64)


def matching_numbers(labels: Ints, previous: Ints, allowed: Mask, spare: Ints) -> Ints:
    """For each cluster, the number of the previous cluster that it continues, or a spare one.

    Pairs are taken by falling overlap, among the `allowed` numbers. Clusters left over get the
    first unused `spare` numbers, by falling size.
    """
    count = int(labels.max()) + 1
    numbers, free = np.full(count, -1), allowed.copy()
    for new, old, _ in zip(*overlaps(labels, previous), strict=True):
        if numbers[new] < 0 and old < len(free) and free[old]:
            numbers[new], free[old] = old, False
    order = by_size(labels)
    unnumbered = order[numbers[order] < 0]
    numbers[unnumbered] = spare[~np.isin(spare, numbers, kind="table")][: len(unnumbered)]
    return numbers


def follows_its_cluster(old: Ints, new: Ints, sample_old: Ints, sample_new: Ints) -> Mask:
    """Whether many of a sample from each instance's old cluster have the same new label as it."""
    source, target, counts = overlaps(sample_old, sample_new)
    common = counts >= FOLLOWED_SHARE * np.bincount(source, counts)[source]
    width = int(max(new.max(initial=0), target.max(initial=0))) + 1
    return np.isin(old.astype(np.int64) * width + new, source[common] * width + target[common])
