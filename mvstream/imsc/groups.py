"""Which base kernels count. Each is the running mean of views that agree with one another.

A view that agrees with none starts a kernel of its own. It may be junk, or an independent aspect,
or the first sign that all instances have regrouped, or the rest may be the junk; so it is kept.
Until one kernel is firm, all count. After that the leader counts, with those that divide its
groups further, until the views turn to another kernel.
"""

from collections.abc import Sequence
from dataclasses import replace
from itertools import combinations

import numpy as np

from mvstream.graph.build import neighbour_graph
from mvstream.graph.nodes import neighbours_for
from mvstream.graph.partition import FREE_CUT
from mvstream.graph.spectral import spectral_embedding
from mvstream.imsc.fusion import fuse, rows_of
from mvstream.imsc.state import FIRM, BaseKernel
from mvstream.numerics.blocks import Floats, sample_indices, unit_rows

UNBROKEN_RUN = 4
"""Few instances never agree by many deviations, but weak views do not agree this often in a row."""
AGREEING_SHARE, BEYOND_LUCK = 0.8, 12.0
"""A kernel that holds under this share of all views must agree by this many deviations to be
firm."""
REGROUPING_VIEWS = 3
"""A kernel takes the lead once it has gained this many views while the leader gained none."""
PATIENCE = 10
"""A lone view that is set aside is dropped once this many later views have not supported it."""
MOST_OPTIONS = 31
"""The most sets of kernels tried beside the leader: all of them, with the default five kernels."""
CUT_ROWS, CUT_ROWS_PER_CLUSTER = 1000, 16
"""The larger of these is the sample on which cuts are compared."""
CHEAPER = 0.9
"""Kernels count beside the leader if they lower the cut to this share."""
LACKING = 0.03
"""A leader whose own cut is cheaper than this already has all the clusters wanted."""
NO_LABELS = np.empty(0, np.int32)
SPECTRUM_ROWS, SPECTRUM_NEIGHBOURS = 400, 15
"""The graph whose spectrum shows distinct groups is small enough to solve densely."""
APART, JUMP = 2e-4, 5
"""Groups are distinct if λ₂ is below the first, or an eigenvalue is this many times the one before.
A single blob's are not: a line, the likeliest to jump, does so fourfold."""


def firmness(past: BaseKernel, deviations: float, number: int) -> float:
    """The mean agreement of a kernel's later views with it, once view `number` has joined it.

    A firm kernel stays firm, and so does one that every view of a long run has joined.
    """
    mean = past.firmness + (deviations - past.firmness) / past.views
    unbroken = past.views == number - past.oldest
    if past.firmness >= FIRM or (unbroken and past.views + 1 >= UNBROKEN_RUN):
        return max(mean, FIRM)
    # Among many weak views, a few agree well by luck.
    lucky = past.views + 1 < number * AGREEING_SHARE and mean < BEYOND_LUCK
    return min(mean, float(np.nextafter(FIRM, 0))) if lucky else mean


def leader(kernels: Sequence[BaseKernel]) -> int | None:
    """The place of the kernel that leads; None until one is firm."""
    firm = [at for at, kernel in enumerate(kernels) if kernel.firmness >= FIRM]
    return firm[0] if firm else None


def rearranged(
    kernels: Sequence[BaseKernel],
    joined: int,
    routine: bool,
    clusters: int,
    most: int,
    rank: int,
    rng: np.random.Generator,
) -> list[BaseKernel]:
    """The kernels, the leader first, once the one at `joined` has gained the newest view.

    A step is `routine` if that kernel was firm and counted before, and united no others.
    """
    result, gained = list(kernels), kernels[joined]
    head = leader(kernels)
    if head == joined:
        result = [replace(kernel, streak=0) for kernel in result]
    elif head is not None:
        result[joined] = gained = replace(gained, streak=gained.streak + 1)
    if not routine:
        result = choose_active(result, clusters, rank, rng)
        if not result[joined].active and gained.streak >= REGROUPING_VIEWS and gained.views > 2:
            # The old leader keeps a place for its labels, which marks it as a past grouping.
            result[joined] = replace(gained, firmness=max(gained.firmness, FIRM))
            result = [
                replace(
                    k, streak=0, active=at == joined, labels=NO_LABELS if at == head else k.labels
                )
                for at, k in enumerate(result)
            ]
            head = joined
    if head:
        result.insert(0, result.pop(head))
    result = [k for k in result if k.active or k.views > 1 or gained.newest - k.newest < PATIENCE]
    return _thin(result, rank, rng) if len(result) > most else result


def choose_active(
    kernels: Sequence[BaseKernel], clusters: int, rank: int, rng: np.random.Generator
) -> list[BaseKernel]:
    """Mark the kernels that make up the consensus."""
    head = leader(kernels)
    if head is None or len(kernels) == 1:
        return [replace(kernel, active=True) for kernel in kernels]
    chosen = _independent_aspects(kernels, head, clusters, rank, rng)
    return [replace(k, active=at == head or at in chosen) for at, k in enumerate(kernels)]


def _independent_aspects(
    kernels: Sequence[BaseKernel], head: int, clusters: int, rank: int, rng: np.random.Generator
) -> list[int]:
    """The kernels that divide the leader's distinct groups further, towards the clusters wanted.

    Each must show distinct groups itself, and adding them must make the c-way cut cheaper. Junk
    makes it dearer, or leaves it at nothing.
    """
    if not _has_distinct_groups(kernels[head], clusters, rng):
        return []
    others = [
        at
        for at, k in enumerate(kernels)
        if at != head and k.labels is None and _has_distinct_groups(k, clusters, rng)
    ]
    measured = np.flatnonzero(kernels[head].evidence)
    size = max(CUT_ROWS, CUT_ROWS_PER_CLUSTER * clusters)
    rows = measured[sample_indices(len(measured), size, rng)]
    if not others or len(rows) <= clusters:
        return []
    small = [replace(k, u=k.u[rows], evidence=k.evidence[rows]) for k in kernels]

    def cut(chosen: list[int]) -> float:
        fused = fuse([small[at] for at in (head, *chosen)], rank, rng)
        x, ones = unit_rows(fused.u * fused.root), np.ones(len(rows), np.float32)
        graph = neighbour_graph(x, ones, neighbours_for(len(x), clusters), rng)
        return float(spectral_embedding(graph, clusters, rng)[0].mean()) + FREE_CUT

    if (alone := cut([])) < LACKING:
        return []
    options = [list(o) for size in range(len(others)) for o in combinations(others, size + 1)]
    cost, best = min((cut(option), option) for option in options[:MOST_OPTIONS])
    return best if cost < CHEAPER * alone else []


def _has_distinct_groups(kernel: BaseKernel, clusters: int, rng: np.random.Generator) -> bool:
    """Whether a sample's graph falls apart, or its spectrum jumps between λ₂ and λ_{c+1}."""
    measured = np.flatnonzero(kernel.evidence)
    rows = measured[sample_indices(len(measured), SPECTRUM_ROWS, rng)]
    if len(rows) < 2:
        return False
    x, identity = unit_rows(rows_of(kernel, rows).factor), np.eye(len(rows), dtype=np.float32)
    graph = neighbour_graph(x, np.ones(len(x), np.float32), SPECTRUM_NEIGHBOURS, rng)
    spectrum: Floats = np.linalg.eigvalsh(identity - replace(graph, share=0.0).adjacency(identity))
    low = spectrum[1 : clusters + 1]
    return bool(low[0] < APART or (low[1:] > JUMP * low[:-1]).any())


def _thin(kernels: list[BaseKernel], rank: int, rng: np.random.Generator) -> list[BaseKernel]:
    """One kernel fewer: drop the least telling one set aside or, if all count, pool two.

    Noise spreads over many eigenvalues, so a flat spectrum tells least. Among kernels that are
    alike in that, the later goes: streams are more often spoilt later than from the start. The
    newest is spared where it can be, as it may be the start of a regrouping.
    """
    peaks = [float(np.sum(k.s**2) / np.sum(k.s) ** 2) for k in kernels]
    newest = max(k.newest for k in kernels)
    order = sorted(
        range(len(kernels)),
        key=lambda at: (
            kernels[at].active,
            kernels[at].newest == newest,
            kernels[at].views,
            peaks[at] / 2**at,
        ),
    )
    worst, second = order[:2]
    result = list(kernels)
    if kernels[worst].active:
        pooled = fuse([kernels[second], kernels[worst]], rank, rng)
        result[second] = replace(pooled, views=max(kernels[second].views, kernels[worst].views))
    del result[worst]
    return result
