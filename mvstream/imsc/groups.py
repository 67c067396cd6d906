"""The default fusion: each base kernel is the running mean of views that agree with one another.

A view joins, and so unites, the kernels that it agrees with. One that agrees with none starts a
kernel of its own. It may be junk, or real and independent of the rest, or the rest may be the junk,
so it is kept. While no two views agree, all kernels count. After that, the leading kernel counts,
with those others that turn its structure into the wanted number of clusters.
"""

from collections.abc import Sequence
from dataclasses import replace
from itertools import combinations

import numpy as np

from mvstream.imsc.consensus import fuse, mean_kernel
from mvstream.imsc.embedding import consensus_graph, coordinates, first_embedding
from mvstream.imsc.settings import Settings
from mvstream.imsc.state import BaseKernel
from mvstream.numerics.blocks import sample_indices

PATIENCE = 10
"""A lone view that is set aside is dropped once this many later views have not supported it."""
CLEAR_GAP = 0.6
GAP_GAIN = 0.15


def join(
    kernels: Sequence[BaseKernel],
    related: Sequence[bool],
    new: BaseKernel,
    settings: Settings,
    rng: np.random.Generator,
) -> list[BaseKernel]:
    """The base kernels, oldest first, once the new view has joined those it is related to."""
    rank = settings.kept_rank
    partners = [kernel for kernel, joins in zip(kernels, related, strict=True) if joins]
    result = [kernel for kernel, joins in zip(kernels, related, strict=True) if not joins]
    if partners:
        result.insert(related.index(True), fuse([partners[0], new, *partners[1:]], rank, rng))
    else:
        result.append(mean_kernel([new], rank))
    result = [k for k in result if k.active or k.views > 1 or new.newest - k.newest < PATIENCE]
    routine = len(partners) == 1 and partners[0].views > 1 and partners[0].active
    if not routine or not result[_leader(result)].active:
        result = choose_active(result, settings, rng)
    return _thin(result, rank, rng) if len(result) > settings.base_kernels else result


def choose_active(
    kernels: Sequence[BaseKernel], settings: Settings, rng: np.random.Generator
) -> list[BaseKernel]:
    """Mark the kernels that make up the consensus."""
    leader = _leader(kernels)
    others = [at for at in range(len(kernels)) if at != leader]
    if kernels[leader].views == 1 or not others:
        return [replace(kernel, active=True) for kernel in kernels]

    measured = np.flatnonzero(kernels[leader].evidence)
    rows = measured[sample_indices(len(measured), max(1000, 16 * settings.clusters), rng)]
    small = [replace(k, u=k.u[rows], evidence=k.evidence[rows]) for k in kernels]
    alone = _eigengap(small[leader], settings, rng)
    best: tuple[int, ...] = ()
    needed = max(CLEAR_GAP, alone + GAP_GAIN)
    for size in range(1, len(others) + 1):
        for chosen in combinations(others, size) if needed < 1 else ():
            fused = fuse([small[at] for at in (leader, *chosen)], settings.kept_rank, rng)
            if (gap := _eigengap(fused, settings, rng)) > needed:
                best, needed = chosen, gap + GAP_GAIN
    return [replace(k, active=at == leader or at in best) for at, k in enumerate(kernels)]


def _leader(kernels: Sequence[BaseKernel]) -> int:
    """The oldest kernel of several views, unless another has over twice its mass."""
    masses = [kernel.mass * (kernel.views > 1) for kernel in kernels]
    return next(at for at, mass in enumerate(masses) if 2 * mass >= max(masses))


def _eigengap(kernel: BaseKernel, settings: Settings, rng: np.random.Generator) -> float:
    """1 − λ_c / λ_{c+1} of the Laplacian: near 1 if the graph has just c distinct clusters."""
    if len(kernel.u) <= settings.clusters:
        return 0.0
    graph = consensus_graph(coordinates(kernel.u, kernel.s, settings), settings, rng)
    values, _, _ = first_embedding(graph, settings.clusters + 1, rng)
    return float((values[-1] - values[-2]) / (values[-1] + 0.01))


def _thin(kernels: list[BaseKernel], rank: int, rng: np.random.Generator) -> list[BaseKernel]:
    """One kernel fewer: drop the least telling one set aside or, if all count, pool two.

    Noise spreads over many eigenvalues, so a flat spectrum tells least. Among kernels that are
    alike in that, the later goes: streams are more often spoilt later than from the start.
    """
    peaks = [float(np.sum(k.s**2) / np.sum(k.s) ** 2) for k in kernels]
    order = sorted(
        range(len(kernels)),
        key=lambda at: (kernels[at].active, kernels[at].views, peaks[at] / 2**at),
    )
    worst, second = order[:2]
    result = list(kernels)
    if kernels[worst].active:
        pooled = fuse([kernels[second], kernels[worst]], rank, rng)
        result[second] = replace(pooled, views=max(kernels[second].views, kernels[worst].views))
    del result[worst]
    return result
