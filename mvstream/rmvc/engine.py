"""Cluster a batch of views: factors, a graph, Eq. 7, a merge tree, a cut."""

from collections.abc import Iterable
from functools import partial

import numpy as np

from mvstream.errors import TooFewInstancesError
from mvstream.numerics.blocks import Floats, Ints, Mask, squared_norms
from mvstream.numerics.lowrank import orthonormalise
from mvstream.numerics.stopwatch import Stopwatch
from mvstream.rmvc.batch import Batch, gather
from mvstream.rmvc.count import vote
from mvstream.rmvc.edges import (
    Edges,
    directions,
    first_copies,
    joint_edges,
    mutual_edges,
    with_copies,
)
from mvstream.rmvc.gross import outlier_scores, typical
from mvstream.rmvc.joint import Joint, principal_scores
from mvstream.rmvc.labels import by_size, keep_largest, refine
from mvstream.rmvc.noise import SAMPLES, is_noise
from mvstream.rmvc.result import Candidate, Result
from mvstream.rmvc.settings import Settings
from mvstream.rmvc.solver import Solution, kernel_rows, minimise
from mvstream.rmvc.tree import merge_tree
from mvstream.view import View


def cluster_views(views: Iterable[View], settings: Settings) -> Result:
    """Labels, outliers and the number of clusters. Each view is done with before the next."""
    rng, watch = np.random.default_rng(settings.seed), Stopwatch()
    batch = gather(views, settings, rng, watch)
    joint, warnings = batch.joint, list(batch.warnings)
    x = principal_scores(joint.h, max(settings.rank, settings.basis), rng)
    leading = x[:, : settings.basis]
    kernels = kernel_rows(joint, orthonormalise(leading / np.sqrt(squared_norms(leading.T))))
    first = first_copies(x, rng)
    distinct = np.flatnonzero(first == np.arange(len(x)))
    if len(distinct) < (settings.clusters or 2):
        raise TooFewInstancesError(
            f"{batch.title}: only {len(distinct)} distinct instances, too few for "
            f"{settings.clusters or 2} clusters; lower -k, or add a view that tells more apart"
        )
    watch.lap("join")

    looks_random = partial(_looks_random, x, joint, first, rng.spawn(1)[0])
    structured = not looks_random(np.ones(len(x), bool))
    watch.lap("noise")
    edges = with_copies(_edges(x, joint, distinct, settings, rng), first)
    watch.lap("graph")
    solution = minimise(kernels, edges, settings)
    watch.lap("solve")

    labels: Ints = np.zeros(len(x), np.intp)
    candidates: tuple[Candidate, ...] = ()
    if structured or settings.clusters:
        tree = merge_tree(edges, solution.beta, first, rng)
        candidates = vote(tree, looks_random) if structured else ()
        count = settings.clusters or candidates[0].clusters
        labels = by_size(refine(keep_largest(tree.cut(count), count, x), edges, first))
        if tree.parts > count:
            warnings.append(
                f"the instances fall into {tree.parts} separate groups, more than the {count} "
                "clusters asked for; whole groups were joined"
            )
    if not structured:
        outcome = "the clusters are arbitrary" if settings.clusters else "it is all one cluster"
        warnings.append(f"found no structure: the data cannot be told from noise, so {outcome}")
    if not solution.converged:
        warnings.append(f"the solver had not converged after {settings.rounds} rounds")
    if unseen := int((~joint.present.any(axis=1)).sum()):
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


def _looks_random(
    x: Floats, joint: Joint, first: Ints, rng: np.random.Generator, rows: Mask
) -> bool:
    """A row that is a tenth of those chosen is structure. Predicted rows are a last resort."""
    copies = np.bincount(first[rows])
    if copies.max() > rows.sum() / 10:
        return False
    distinct = np.flatnonzero(copies)
    whole = distinct[~joint.predicted[distinct].any(axis=1)]
    return is_noise(x, whole if len(whole) >= SAMPLES[0] else distinct, rng)


def _edges(
    x: Floats, joint: Joint, distinct: Ints, settings: Settings, rng: np.random.Generator
) -> Edges:
    k = settings.neighbours_for(len(distinct))
    if settings.graph == "joint":
        return joint_edges(directions(x if len(distinct) == len(x) else x[distinct]), k, rng)
    views = [joint.h[distinct, own] for own in joint.columns]
    return mutual_edges(views, joint.present[distinct], k, rng)


def _weights_and_scores(batch: Batch, solution: Solution, labels: Ints) -> tuple[Floats, Floats]:
    """α over its view's median, and the outlier scores; both 0 in a constant view."""
    present = batch.joint.present
    alpha, scores = np.zeros((2, len(present), len(batch.names)), np.float32)
    alpha[:, batch.varying] = solution.alpha / typical(solution.alpha, present)
    for view, rows in zip(batch.varying, present.T, strict=True):
        scores[rows, view] = outlier_scores(alpha[rows, view], labels[rows])
    return alpha, scores
