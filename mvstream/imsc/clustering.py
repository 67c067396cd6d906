"""Cluster the consensus kernel (Algorithm 2, lines 5, 8 and 10)."""

from collections.abc import Iterator
from dataclasses import asdict, replace

import numpy as np

from mvstream.errors import TooFewInstancesError
from mvstream.imsc.consensus import fuse
from mvstream.imsc.embedding import (
    consensus_graph,
    coordinates,
    first_embedding,
    row_embedding,
    smoothed_embedding,
)
from mvstream.imsc.groups import choose_active
from mvstream.imsc.labels import partition, row_labels
from mvstream.imsc.missing import complete, reconstruct
from mvstream.imsc.settings import Settings
from mvstream.imsc.state import BaseKernel, Clustering, Outcome, State
from mvstream.numerics.blocks import Floats, Ints, scatter
from mvstream.numerics.graph import Graph
from mvstream.numerics.labelling import matching_numbers
from mvstream.numerics.lowrank import orthonormalise
from mvstream.numerics.stopwatch import Stopwatch


def cluster(state: State, clusters: int | None = None) -> tuple[State, Outcome]:
    """The state with every instance labelled. `clusters` changes the number of clusters."""
    rng = np.random.default_rng([state.settings.seed, state.views, 1])
    watch = Stopwatch()
    if clusters is not None and clusters != state.settings.clusters:
        state = _with_clusters(state, clusters, rng)
    settings, before, n = state.settings, state.clustering, len(state.ids)
    c = settings.clusters
    if before and state.settled:
        return state, Outcome(_sizes(before.labels, c), 0, {}, (), {})
    if not state.kernels:
        raise _too_few(1, c)

    consensus = _consensus(state, rng)
    measured = np.flatnonzero(consensus.evidence)
    graph = _graph(consensus, measured, settings)
    watch.lap("graph")

    continued = before if before and before.embedding.shape[1] == c else None
    _, y, convergence = first_embedding(graph, c, rng)
    solvers = {"eigenvectors": asdict(convergence)}
    if continued and _smooths(state):
        last = _filled_embedding(continued.embedding, consensus, rng)[measured]
        last = orthonormalise(graph.to_nodes(last) / np.sqrt(graph.mass)[:, None])
        y, _, convergence = smoothed_embedding(graph.adjacency, y, last, settings.gamma)
        solvers["smoothing"] = asdict(convergence)
    embedding = scatter(row_embedding(graph, y, len(measured)), measured, n)
    watch.lap("embed")

    old = before.labels if before else np.empty(0, np.int32)
    previous = scatter(old, np.arange(len(old)), n, fill=-1)[measured] if continued else None
    labels, confidence = row_labels(
        graph, partition(graph, y, previous, settings, rng), len(measured), c
    )
    labels = scatter(labels, measured, n, fill=int(np.bincount(labels).argmax()))
    labels = matching_numbers(labels, old, c).astype(np.int32)[labels]
    result = Clustering(embedding, labels, scatter(confidence, measured, n))
    watch.lap("label")

    sizes, moved = _sizes(labels, c), int(np.count_nonzero(labels[: len(old)] != old))
    warnings = tuple(_warnings(sizes, graph.parts, unmeasured=n - len(measured)))
    outcome = Outcome(sizes, moved, solvers, warnings, watch.seconds)
    return replace(state, clustering=result, settled=True), outcome


def _with_clusters(state: State, clusters: int, rng: np.random.Generator) -> State:
    settings, kernels = replace(state.settings, clusters=clusters), state.kernels
    if kernels and settings.fusion == "agreement":
        kernels = tuple(choose_active(kernels, settings, rng))
    return replace(state, settings=settings, kernels=kernels, settled=False)


def _consensus(state: State, rng: np.random.Generator) -> BaseKernel:
    """The mean of the active kernels. Instances that only the others have are placed by those."""
    consensus = fuse([k for k in state.kernels if k.active], state.settings.kept_rank, rng)
    for kernel in state.kernels:
        if np.any((consensus.evidence == 0) & (kernel.evidence > 0)):
            faint = replace(kernel, evidence=np.float32(1e-30) * (kernel.evidence > 0))
            consensus = complete(consensus, faint, rng)
            consensus = replace(consensus, evidence=consensus.evidence + faint.evidence)
    return consensus


def _graph(consensus: BaseKernel, rows: Ints, settings: Settings) -> Graph:
    """Every step draws the same samples here, so that the graph changes only as the kernel does."""
    u = consensus.u if len(rows) == len(consensus.u) else consensus.u[rows]
    x = coordinates(u, consensus.s, settings)
    for some in (x[:: len(x) // (20 * settings.clusters) + 1], x):
        distinct = len({row.tobytes() for row in np.rint(some * 1e3).astype(np.int32)})
        if distinct >= settings.clusters:
            return consensus_graph(x, settings, np.random.default_rng(settings.seed))
    raise _too_few(distinct, settings.clusters)


def _smooths(state: State) -> bool:
    """Eq. 18 takes over from Eq. 17 once the base kernels are set up."""
    settings = state.settings
    started = settings.fusion == "agreement" or state.views > settings.base_kernels
    return settings.gamma > 0 and started


def _filled_embedding(y: Floats, consensus: BaseKernel, rng: np.random.Generator) -> Floats:
    """The last Y, with the instances that it lacks filled by Eq. 25."""
    y = np.pad(y, ((0, len(consensus.u) - len(y)), (0, 0)))
    known = y.any(axis=1)
    if len(rows := np.flatnonzero(~known & (consensus.evidence > 0))):
        y[rows] = reconstruct(y, consensus, rows, np.flatnonzero(known), rng)
    return y


def _sizes(labels: Ints, c: int) -> tuple[int, ...]:
    return tuple(np.bincount(labels, minlength=c).tolist())


def _warnings(sizes: tuple[int, ...], parts: int, unmeasured: int) -> Iterator[str]:
    if unmeasured:
        yield (
            f"instances with no measurement yet: {unmeasured}; they are put in the largest "
            "cluster, with confidence 0"
        )
    if parts > len(sizes):
        yield (
            f"the instances fall into {parts} separate groups, more than the {len(sizes)} clusters "
            "asked for; `update -k` changes the number"
        )
    if not all(sizes):
        yield f"only {np.count_nonzero(sizes)} of the {len(sizes)} clusters have members"


def _too_few(distinct: int, c: int) -> TooFewInstancesError:
    return TooFewInstancesError(
        f"only {distinct} distinct {'row' if distinct == 1 else 'rows'} for {c} clusters; "
        "lower -k, or give views that tell more instances apart"
    )
