"""Cluster a batch of views."""

from collections.abc import Iterable

import numpy as np

from mvstream.errors import BadInputError, TooFewInstancesError
from mvstream.numerics.blocks import Floats, Ints, Mask
from mvstream.numerics.instances import match_instances
from mvstream.numerics.lowrank import orthonormalise
from mvstream.numerics.stopwatch import Stopwatch
from mvstream.rmvc.count import vote
from mvstream.rmvc.edges import (
    Edges,
    directions,
    first_copies,
    joint_edges,
    mutual_edges,
    with_copies,
)
from mvstream.rmvc.gross import over_fence
from mvstream.rmvc.intake import take_in
from mvstream.rmvc.joint import Joint, join, principal_scores
from mvstream.rmvc.labels import by_size, keep_largest, refine
from mvstream.rmvc.result import Result
from mvstream.rmvc.settings import Settings
from mvstream.rmvc.solver import Solution, kernel_rows, minimise, typical
from mvstream.rmvc.tree import merge_tree
from mvstream.view import Ids, View


def cluster_views(views: Iterable[View], settings: Settings) -> Result:
    """Labels, outliers and the number of clusters. Each view is done with before the next."""
    rng, watch = np.random.default_rng(settings.seed), Stopwatch()
    ids: Ids = np.zeros(0, np.int64)
    named, filled = False, 0
    names, warnings, live, factors, places = [], [], [], [], []
    for view in views:
        watch.lap("read")
        ids, rows = match_instances(ids, named, view)
        factor = take_in(view, settings, rng)
        notes = list(view.notes)
        if named and view.ids is None:
            notes.append("it has no ids, so its rows are matched to the instances by position")
        if factor.present.any():
            live.append(len(names))
            factors.append(factor)
            places.append(rows)
        else:
            notes.append("every column is constant, so it changes nothing; is the sensor dead?")
        warnings += [f"{view.name}: {note}" for note in notes]
        names.append(view.name)
        named, filled = named or view.ids is not None, filled + factor.filled_cells
        watch.lap("factor")
    if not factors:
        raise BadInputError("no view tells any instances apart")

    n = len(ids)
    joint = join(factors, places, n, settings.rank, rng)
    x = principal_scores(joint.h, max(settings.rank, settings.basis), rng)
    basis = orthonormalise(x[:, : settings.basis] / np.linalg.norm(x[:, : settings.basis], axis=0))
    kernels = kernel_rows(joint, basis)
    first = first_copies(x)
    distinct = np.flatnonzero(first == np.arange(n))
    if (settings.clusters or 0) > len(distinct):
        raise TooFewInstancesError("too few")
    x = directions(x)
    watch.lap("join")
    if settings.graph == "joint":
        edges = joint_edges(x[distinct], settings.neighbours, rng)
    else:
        parts = [
            (joint.h[distinct, own], joint.present[distinct, v])
            for v, own in enumerate(joint.columns)
        ]
        edges = mutual_edges(parts, settings.neighbours, len(distinct), rng)
    edges = with_copies(edges, first)
    watch.lap("graph")
    solution = minimise(kernels, edges, settings)
    watch.lap("solve")
    tree = merge_tree(edges, solution.beta, first, rng)
    candidates = vote(tree)
    watch.lap("tree")
    count = settings.clusters or candidates[0].clusters
    labels = by_size(refine(keep_largest(tree.cut(count), count, x), edges)[first])
    alpha, flags = np.zeros((n, len(names)), np.float32), np.zeros((n, len(names)), bool)
    alpha[:, live] = solution.alpha / typical(solution.alpha, joint.present)
    ratios = (
        np.sqrt(solution.residuals / typical(solution.residuals, joint.present)) * joint.present
    )
    flags[:, live] = np.column_stack([over_fence(r, 2) > 1 for r in ratios.T])
    watch.lap("label")
    return Result(
        ids=ids,
        views=tuple(names),
        labels=labels,
        outlier_score=ratios.max(axis=1),
        alpha=alpha,
        flags=flags,
        representation=solution.z,
        objective=solution.objective,
        converged=solution.converged,
        structured=True,
        candidates=candidates,
        filled_cells=filled,
        warnings=tuple(warnings),
        seconds=watch.seconds,
    )
