"""Cluster a batch of views: fit Eq. 7 and the clusters on samples, then place every instance."""

from collections.abc import Iterable

import numpy as np

from mvstream.graph.noise import is_noise
from mvstream.graph.partition import by_size
from mvstream.numerics.blocks import Floats, Ints
from mvstream.numerics.neighbours import remembering
from mvstream.numerics.stopwatch import Stopwatch
from mvstream.rmvc.batch import Batch, gather
from mvstream.rmvc.labels import Clusters, best_labels, tree_labels
from mvstream.rmvc.outliers import outlier_scores, typical
from mvstream.rmvc.placing import Fit, place_instances
from mvstream.rmvc.points import fit_kernels, fit_space, leading_basis
from mvstream.rmvc.result import Result
from mvstream.rmvc.sample import between_nodes, between_rows, fit_sample
from mvstream.rmvc.settings import Settings
from mvstream.rmvc.solver import gross_charge, minimise
from mvstream.view import View


def cluster_views(views: Iterable[View], settings: Settings) -> Result:
    """Labels, outliers and the number of clusters. A view need only last until the next."""
    rng, watch = np.random.default_rng(settings.seed), Stopwatch()
    batch = gather(views, settings, rng, watch)
    joint, warnings = batch.joint, list(batch.warnings)
    space = fit_space(joint, max(settings.rank, settings.basis), rng)
    watch.lap("join")
    search = remembering()  # in a small batch, all three graphs are on the same points
    sample = fit_sample(space, settings, batch.title, rng, search)
    watch.lap("graph")
    structured = space.idle is not None or not is_noise(joint.scores, rng.spawn(1)[0])
    watch.lap("noise")

    rows, charge = sample.rows, gross_charge(joint)
    kernels = fit_kernels(joint, rows, leading_basis(space.scores(rows), settings.basis))
    solution = minimise(
        kernels.rows(rows), joint.present[rows], charge[rows], between_rows(sample), settings
    )
    watch.lap("solve")

    if not (structured or settings.clusters):
        found = Clusters(sample, np.zeros(len(sample.graph.mass), np.intp))
    elif settings.labelling == "tree":
        found = tree_labels(sample, between_nodes(sample, solution.beta), settings.clusters)
    else:
        found = best_labels(space.points, space.placed, settings.clusters, rng, search)
    watch.lap("label")
    fit = Fit(sample, kernels, charge, solution)
    placed = place_instances(space, fit, found.nodes, found.labels, settings.fusion)
    labels = np.argsort(by_size(placed.labels))[placed.labels]
    alpha, scores = _weights_and_scores(batch, placed.alpha, labels)
    watch.lap("place")

    if found.parts > (count := labels.max() + 1):
        warnings.append(
            f"the instances fall into {found.parts} separate groups, more than the {count} "
            "clusters asked for; whole groups were joined"
        )
    if not structured:
        outcome = "the clusters are arbitrary" if settings.clusters else "it is all one cluster"
        warnings.append(f"found no structure: the data cannot be told from noise, so {outcome}")
    if not solution.converged:
        warnings.append(f"the solver had not converged after {settings.rounds} rounds")
    if unseen := int(np.sum(~space.placed)):
        warnings.append(f"instances absent from every view, whose labels are guesses: {unseen}")
    return Result(
        ids=batch.ids,
        views=batch.names,
        labels=labels,
        outlier_score=scores.max(axis=1),
        alpha=alpha,
        flags=scores > 1,
        representation=placed.z,
        objective=solution.objective,
        converged=solution.converged,
        structured=structured,
        candidates=found.candidates if structured else (),
        filled_cells=batch.filled_cells,
        warnings=tuple(warnings),
        seconds=watch.seconds,
    )


def _weights_and_scores(batch: Batch, weights: Floats, labels: Ints) -> tuple[Floats, Floats]:
    """α over its view's median, and the outlier scores; both 0 in a constant view."""
    present = batch.joint.present
    alpha, scores = np.zeros((2, len(batch.names), len(present)), np.float32).swapaxes(1, 2)
    alpha[:, batch.varying] = weights / typical(weights, present)
    for view, rows in zip(batch.varying, present.T, strict=True):
        scores[rows, view] = outlier_scores(alpha[rows, view], labels[rows])
    return alpha, scores
