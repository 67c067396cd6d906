"""Cluster the consensus kernel (Algorithm 2, lines 5, 8 and 10)."""

from dataclasses import asdict, replace

import numpy as np

from mvstream.errors import TooFewInstancesError
from mvstream.imsc.consensus import fuse
from mvstream.imsc.embedding import (
    consensus_graph,
    coordinates,
    first_embedding,
    smoothed_embedding,
)
from mvstream.imsc.groups import choose_active
from mvstream.imsc.missing import complete, reconstruct
from mvstream.imsc.settings import Settings
from mvstream.imsc.state import BaseKernel, Clustering, Outcome, State
from mvstream.numerics.blocks import Floats, Ints, fill_rows, map_blocks, scatter
from mvstream.numerics.graph import Graph
from mvstream.numerics.labelling import (
    best_partition,
    diffuse,
    matching_numbers,
    merged_kmeans,
    smooth,
    spectral_rotation,
)
from mvstream.numerics.lowrank import orthonormalise
from mvstream.numerics.stopwatch import Stopwatch


def cluster(state: State, clusters: int | None = None) -> tuple[State, Outcome]:
    """The state with every instance labelled. `clusters` changes the number of clusters."""
    # Seeded by the last view that counts, so that one which does not moves no label.
    latest = max((kernel.newest for kernel in state.kernels if kernel.active), default=0)
    rng = np.random.default_rng([state.settings.seed, latest, 1])
    watch = Stopwatch()
    if clusters not in (None, state.settings.clusters):
        state = replace(state, settings=replace(state.settings, clusters=clusters))
        if state.kernels and state.settings.fusion == "agreement":
            state = replace(state, kernels=tuple(choose_active(state.kernels, state.settings, rng)))
    settings, before, n = state.settings, state.clustering, len(state.ids)
    c = settings.clusters
    if not state.kernels:
        raise _too_few(1, c)

    consensus = _consensus(state, rng)
    measured = np.flatnonzero(consensus.evidence)
    x = coordinates(consensus.u, consensus.s, settings)
    x = x if len(measured) == n else x[measured]
    _require_distinct(x, c)
    graph = consensus_graph(x, settings, rng)
    del x
    watch.lap("graph")

    _, y, convergence = first_embedding(graph, c, rng)
    solvers = {"eigenvectors": asdict(convergence)}
    if settings.gamma and before and before.embedding.shape[1] == c and _smooths(state):
        previous = _previous_embedding(before.embedding, consensus, rng)[measured]
        previous = orthonormalise(graph.to_nodes(previous) / np.sqrt(graph.mass)[:, None])
        y, _, convergence = smoothed_embedding(graph.adjacency, y, previous, settings.gamma)
        solvers["smoothing"] = asdict(convergence)
    on_nodes = y / np.sqrt(graph.mass)[:, None]
    on_rows = fill_rows(lambda rows: graph.to_rows(on_nodes, rows), (len(measured), c), 5 * c)
    embedding = orthonormalise(on_rows)
    watch.lap("embed")

    labels, confidence = _label(graph, y, len(measured), settings, rng)
    warnings = []
    if len(measured) < n:
        embedding, confidence = (scatter(part, measured, n) for part in (embedding, confidence))
        labels = scatter(labels, measured, n, fill=int(np.bincount(labels).argmax()))
        warnings.append(
            f"{n - len(measured)} instances have no measurement yet; they are put in the largest "
            "cluster, with confidence 0"
        )
    previous_labels = before.labels if before else labels[:0]
    labels = matching_numbers(labels, previous_labels, c).astype(np.int32)[labels]
    sizes = np.bincount(labels, minlength=c)
    if graph.parts > c:
        warnings.append(
            f"the instances fall into {graph.parts} separate groups, more than the {c} clusters "
            "asked for; `update -k` changes the number"
        )
    if not sizes.all():
        warnings.append(f"only {np.count_nonzero(sizes)} of the {c} clusters have members")
    watch.lap("label")

    moved = int(np.count_nonzero(labels[: len(previous_labels)] != previous_labels))
    outcome = Outcome(tuple(sizes.tolist()), moved, solvers, tuple(warnings), watch.seconds)
    return replace(state, clustering=Clustering(embedding, labels, confidence)), outcome


def _consensus(state: State, rng: np.random.Generator) -> BaseKernel:
    """The mean of the active kernels. Instances that only the others have are placed by those."""
    consensus = fuse([k for k in state.kernels if k.active], state.settings.kept_rank, rng)
    for kernel in state.kernels:
        only_there = (consensus.evidence == 0) & (kernel.evidence > 0)
        if only_there.any():
            faint = replace(kernel, evidence=np.float32(1e-30) * (kernel.evidence > 0))
            consensus = complete(consensus, faint, rng)
            consensus = replace(consensus, evidence=consensus.evidence + faint.evidence)
    return consensus


def _smooths(state: State) -> bool:
    """Eq. 18 takes over from Eq. 17 once the base kernels are set up."""
    return state.settings.fusion == "agreement" or state.views > state.settings.base_kernels


def _previous_embedding(y: Floats, consensus: BaseKernel, rng: np.random.Generator) -> Floats:
    """The last Y, with the instances that it lacks filled by Eq. 25."""
    y = np.pad(y, ((0, len(consensus.u) - len(y)), (0, 0)))
    known = y.any(axis=1)
    if len(rows := np.flatnonzero(~known & (consensus.evidence > 0))):
        y[rows] = reconstruct(y, consensus, rows, np.flatnonzero(known), rng)
    return y


def _label(
    graph: Graph, y: Floats, n: int, settings: Settings, rng: np.random.Generator
) -> tuple[Ints, Floats]:
    """Each row's cluster, and how much more a short walk from it meets that one than any other."""
    c = settings.clusters
    on_nodes = spectral_rotation(y, graph.mass)
    if settings.labelling == "best" and graph.parts != c:
        merged = [merged_kmeans(graph, c, rng) for _ in range(2)]
        on_nodes = best_partition(graph, [on_nodes, smooth(graph, on_nodes, c), *merged], c)
    votes = np.eye(c, dtype=np.float32)[on_nodes]
    reach = diffuse(graph, on_nodes, c, 2)

    def decide(rows: slice) -> tuple[Ints, Floats]:
        labels = graph.to_rows(votes, rows).argmax(axis=1)
        shares = np.maximum(graph.to_rows(reach, rows), 0)
        own = np.arange(len(labels)), labels
        ours, total = shares[own], shares.sum(axis=1) + 1e-30
        shares[own] = 0
        return labels, np.clip((ours - shares.max(axis=1)) / total, 0, 1)

    labels, confidence = zip(*map_blocks(decide, n, 5 * c), strict=True)
    return np.concatenate(labels), np.concatenate(confidence)


def _require_distinct(x: Floats, c: int) -> None:
    for rows in (x[: 4 * c], x):
        distinct = len({row.tobytes() for row in np.rint(rows * 1e3).astype(np.int32)})
        if distinct >= c:
            return
    raise _too_few(distinct, c)


def _too_few(distinct: int, c: int) -> TooFewInstancesError:
    return TooFewInstancesError(
        f"only {distinct} distinct {'row' if distinct == 1 else 'rows'} for {c} clusters; "
        "lower -k, or give views that tell more instances apart"
    )
