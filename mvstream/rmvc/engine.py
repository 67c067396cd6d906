"""Cluster a batch of views: factors, a graph, Eq. 7, a merge tree, a cut."""

from collections.abc import Iterable

import numpy as np

from mvstream.errors import TooFewInstancesError
from mvstream.factor.idle import idle_group, with_idle_axis
from mvstream.graph.build import distinct_rows, mutual_edges, neighbour_graph
from mvstream.graph.candidate import Candidate
from mvstream.graph.graph import Edges, Graph
from mvstream.graph.noise import is_noise
from mvstream.graph.partition import by_size
from mvstream.numerics.blocks import Floats, Ints, squared_norms, unit_rows
from mvstream.numerics.lowrank import orthonormalise, principal_scores
from mvstream.numerics.stopwatch import Stopwatch
from mvstream.rmvc.batch import Batch, gather
from mvstream.rmvc.joint import Joint
from mvstream.rmvc.labels import best_labels, tree_labels
from mvstream.rmvc.outliers import outlier_scores, typical
from mvstream.rmvc.result import Result
from mvstream.rmvc.settings import Settings
from mvstream.rmvc.solver import Solution, kernel_rows, minimise
from mvstream.view import View

TIE_WEIGHT = 0.25
"""Of the edge that ties a row to the first that it is a copy of: about an ordinary edge's."""


def cluster_views(views: Iterable[View], settings: Settings) -> Result:
    """Labels, outliers and the number of clusters. Each view is done with before the next."""
    rng, watch = np.random.default_rng(settings.seed), Stopwatch()
    batch = gather(views, settings, rng, watch)
    joint, warnings = batch.joint, list(batch.warnings)
    x = principal_scores(joint.h, max(settings.rank, settings.basis), rng)
    leading = x[:, : settings.basis]
    kernels = kernel_rows(joint, orthonormalise(leading / np.sqrt(squared_norms(leading.T))))
    everyone = np.ones(len(x), bool)
    idle = idle_group(joint.blank, everyone)
    x = unit_rows(x) if idle is None else with_idle_axis(unit_rows(x), idle)
    distinct, node = distinct_rows(x)
    if len(distinct) < (settings.clusters or 2):
        raise TooFewInstancesError(
            f"{batch.title}: only {len(distinct)} distinct instances, too few for "
            f"{settings.clusters or 2} clusters; lower -k, or add a view that tells more apart"
        )
    watch.lap("join")

    structured = idle is not None or not is_noise(joint.scores, rng.spawn(1)[0])
    watch.lap("noise")
    graph = _graph(x, joint, distinct, node, settings, rng)
    watch.lap("graph")
    solution = minimise(kernels, _between_rows(graph.edges, distinct, node), settings)
    watch.lap("solve")

    labels: Ints = np.zeros(len(x), np.intp)
    candidates: tuple[Candidate, ...] = ()
    if structured or settings.clusters:
        if settings.labelling == "tree":
            beta, links = np.ones(len(graph.edges.p)), graph.edges.p != graph.edges.q
            beta[links] = solution.beta[: links.sum()]
            labels, candidates, parts = tree_labels(graph, beta, settings.clusters)
            labels = labels[node]
        else:
            placed = np.flatnonzero(joint.present.any(axis=1) | (False if idle is None else idle))
            labels, candidates, parts = best_labels(x, placed, settings.clusters, rng)
        labels = np.argsort(by_size(labels))[labels]
        candidates = candidates if structured else ()
        if parts > (count := labels.max() + 1):
            warnings.append(
                f"the instances fall into {parts} separate groups, more than the {count} "
                "clusters asked for; whole groups were joined"
            )
    if not structured:
        outcome = "the clusters are arbitrary" if settings.clusters else "it is all one cluster"
        warnings.append(f"found no structure: the data cannot be told from noise, so {outcome}")
    if not solution.converged:
        warnings.append(f"the solver had not converged after {settings.rounds} rounds")
    if unseen := int(np.sum(~joint.present.any(axis=1) & (True if idle is None else ~idle))):
        warnings.append(f"instances absent from every view, whose labels are guesses: {unseen}")
    alpha, scores = _weights_and_scores(batch, solution, labels)
    watch.lap("label")
    return Result(
        ids=batch.ids,
        views=batch.names,
        labels=labels,
        outlier_score=scores.max(axis=1),
        alpha=alpha,
        flags=scores > 1,
        representation=solution.z,
        objective=solution.objective,
        converged=solution.converged,
        structured=structured,
        candidates=candidates,
        filled_cells=batch.filled_cells,
        warnings=tuple(warnings),
        seconds=watch.seconds,
    )


def _graph(
    x: Floats,
    joint: Joint,
    distinct: Ints,
    node: Ints,
    settings: Settings,
    rng: np.random.Generator,
) -> Graph:
    """The graph of the distinct rows, whose edges are ε in Eq. 7."""
    k, mass = settings.neighbours_for(len(distinct)), np.bincount(node).astype(np.float32)
    points = x if len(distinct) == len(x) else x[distinct]
    if settings.graph == "joint":
        return neighbour_graph(points, mass, k, rng, sharp=True)
    views = [joint.h[distinct, own] for own in joint.columns]
    return Graph(points, mass, mutual_edges(views, joint.present[distinct], k, rng))


def _between_rows(edges: Edges, distinct: Ints, node: Ints) -> Edges:
    """The edges between the distinct rows, and then one from each copy to its first."""
    links, copies = edges.p != edges.q, np.delete(np.arange(len(node)), distinct)
    return Edges(
        np.concatenate([distinct[edges.p[links]], distinct[node[copies]]], dtype=np.int32),
        np.concatenate([distinct[edges.q[links]], copies], dtype=np.int32),
        np.concatenate([edges.weight[links], np.full(len(copies), TIE_WEIGHT)], dtype=np.float32),
    )


def _weights_and_scores(batch: Batch, solution: Solution, labels: Ints) -> tuple[Floats, Floats]:
    """α over its view's median, and the outlier scores; both 0 in a constant view."""
    present = batch.joint.present
    alpha, scores = np.zeros((2, len(present), len(batch.names)), np.float32)
    alpha[:, batch.varying] = solution.alpha / typical(solution.alpha, present)
    for view, rows in zip(batch.varying, present.T, strict=True):
        scores[rows, view] = outlier_scores(alpha[rows, view], labels[rows])
    return alpha, scores
