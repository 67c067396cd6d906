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
from mvstream.numerics.graph import neighbour_graph

PATIENCE = 10
"""A lone view that is set aside is dropped once this many later views have not supported it."""
MOST_OPTIONS = 31
"""The most sets of kernels tried beside the leader: all of them, with the default five kernels."""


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
    if kernels[leader].views == 1 or len(kernels) == 1:
        return [replace(kernel, active=True) for kernel in kernels]

    chosen = _independent_aspects(kernels, leader, settings, rng)
    return [replace(k, active=at == leader or at in chosen) for at, k in enumerate(kernels)]


def _independent_aspects(
    kernels: Sequence[BaseKernel], leader: int, settings: Settings, rng: np.random.Generator
) -> list[int]:
    """The kernels that divide the leader's distinct groups further, towards the clusters wanted.

    Each must show distinct groups itself, and adding them must make the c-way cut cheaper. Junk
    makes it dearer, or leaves it at nothing.
    """
    if not _has_distinct_groups(kernels[leader], settings, rng):
        return []
    others = [
        at
        for at, k in enumerate(kernels)
        if at != leader and _has_distinct_groups(k, settings, rng)
    ]
    measured = np.flatnonzero(kernels[leader].evidence)
    rows = measured[sample_indices(len(measured), max(1000, 16 * settings.clusters), rng)]
    if not others or len(rows) <= settings.clusters:
        return []
    small = [replace(k, u=k.u[rows], evidence=k.evidence[rows]) for k in kernels]

    def cut(chosen: list[int]) -> float:
        fused = fuse([small[at] for at in (leader, *chosen)], settings.kept_rank, rng)
        graph = consensus_graph(coordinates(fused.u, fused.s, settings), settings, rng)
        return float(first_embedding(graph, settings.clusters, rng)[0].mean()) + 0.01

    options = [list(o) for size in range(len(others)) for o in combinations(others, size + 1)]
    cost, best = min((cut(option), option) for option in options[:MOST_OPTIONS])
    return best if cost < 0.9 * cut([]) else []


def _has_distinct_groups(kernel: BaseKernel, settings: Settings, rng: np.random.Generator) -> bool:
    """Whether a sample's graph falls apart, or its spectrum jumps fivefold from λ₂ to λ_{c+1}.

    A single blob's does not: a line, the likeliest to, jumps fourfold.
    """
    measured = np.flatnonzero(kernel.evidence)
    x = coordinates(kernel.u[measured[sample_indices(len(measured), 400, rng)]], kernel.s, settings)
    graph = neighbour_graph(x, min(15, len(x) - 1), len(x), rng, background=0)
    spectrum = np.linalg.eigvalsh(np.eye(len(x)) - graph.adjacency(np.eye(len(x))))
    low = spectrum[1 : settings.clusters + 1]
    return bool(low[0] < 2e-4 or (low[1:] > 5 * low[:-1]).any())


def _leader(kernels: Sequence[BaseKernel]) -> int:
    """The oldest kernel of several views, unless another has over twice its mass."""
    masses = [kernel.mass * (kernel.views > 1) for kernel in kernels]
    return next(at for at, mass in enumerate(masses) if 2 * mass >= max(masses))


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
