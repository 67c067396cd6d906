"""The factored solver against Eq. 7 and Eq. 8 written with n×n arrays."""

from dataclasses import replace

import numpy as np
import pytest

from mvstream.graph.build import mutual_edges, neighbour_graph
from mvstream.graph.graph import Edges, Graph
from mvstream.graph.nodes import Nodes
from mvstream.numerics.blocks import unit_rows
from mvstream.numerics.scores import scores
from mvstream.numerics.stopwatch import Stopwatch
from mvstream.rmvc import engine
from mvstream.rmvc.batch import gather
from mvstream.rmvc.labels import tree_labels
from mvstream.rmvc.points import fit_kernels
from mvstream.rmvc.settings import Settings
from mvstream.rmvc.solver import gross_charge, minimise
from mvstream.view import View
from tests.rmvc.shapes import blobs, circles, cluster, letters

N = 60


def problem(settings, width=None):
    rng = np.random.default_rng(0)
    views, _ = blobs(N, 3, (4, 5, 3))
    views[1][:7] = np.nan
    views[0][10] += 30
    joint = gather([View("v", x) for x in views], settings, rng, Stopwatch()).joint
    factors = joint.factors
    if settings.graph == "joint":
        edges = neighbour_graph(
            np.hstack(joint.factors), np.ones(N, np.float32), 6, rng, sharp=True
        ).edges
    else:
        edges = mutual_edges(factors, joint.present, 6, rng)
    basis = np.linalg.svd(np.hstack(joint.factors), full_matrices=False)[0][:, :width]
    kernels = np.array([h.astype(float) @ h.T / N**0.5 for h in factors])
    if width:
        kernels = kernels @ basis @ basis.T
    w = np.zeros((N, N))
    w[edges.p, edges.q] = edges.weight * settings.fusion * 3 * N / 2 / edges.weight.sum()
    return joint, edges, basis, kernels, w


def solve(joint, basis, edges, settings):
    y = fit_kernels(joint, np.arange(N), basis).rows(slice(None))
    return minimise(y, joint.present, gross_charge(joint), edges, settings)


def roots(u, joint, kernels, solution):
    squares = ((kernels - u) ** 2).sum(axis=2).T + solution.gamma1 * gross_charge(joint)
    gaps = ((u[:, None] - u) ** 2).sum(axis=2)
    return np.sqrt(solution.gamma1 + squares), np.sqrt(solution.gamma2 + gaps)


@pytest.mark.parametrize("width", [None, 3])
@pytest.mark.parametrize(
    "settings", [Settings(), Settings(kernel="linear", graph="mutual", fusion=10.0)]
)
def test_objective_and_weights_equal_the_dense_ones(settings, width):
    joint, edges, basis, kernels, w = problem(settings, width)
    solution = solve(joint, basis, edges, settings)
    fit, spread = roots(solution.z @ basis.T.astype(float), joint, kernels, solution)
    dense = (fit * joint.present).sum() + (w * spread).sum()
    assert solution.objective[-1] * N == pytest.approx(dense, rel=1e-4)
    np.testing.assert_allclose(solution.alpha, joint.present / fit, rtol=1e-3)
    np.testing.assert_allclose(solution.beta, 1 / spread[edges.p, edges.q], rtol=1e-3)


def test_it_reaches_the_minimum_that_closed_form_steps_reach():
    settings = Settings(tolerance=0.0, rounds=300)
    joint, edges, basis, kernels, w = problem(settings)
    solution = solve(joint, basis, edges, settings)
    u = start = kernels.mean(axis=0)
    for _ in range(300):
        fit, spread = roots(u, joint, kernels, solution)
        alpha, links = joint.present / fit, (w + w.T) / spread
        system = np.diag(alpha.sum(axis=1) + links.sum(axis=1)) - links
        u = np.linalg.solve(system, np.einsum("iv,vij->ij", alpha, kernels))
    assert np.linalg.norm(solution.z @ basis.T - u) < 0.02 * np.linalg.norm(start - u)


@pytest.mark.parametrize("fusion", [0.01, 1.0, 100.0])
@pytest.mark.parametrize("make", [blobs, circles, letters])
def test_the_objective_never_rises(make, fusion):
    objective = np.array(cluster(make(300)[0], fusion=fusion, tolerance=0.0, rounds=15).objective)
    assert objective[-1] < objective[0]
    assert (np.diff(objective) <= 1e-6 * objective[1:]).all()


def test_it_stops_by_the_papers_rule_or_says_that_it_did_not():
    views, _ = blobs()
    result = cluster(views)
    changes = np.diff(result.objective) ** 2 / result.objective[:-1]
    assert result.converged
    assert changes[-1] <= 1e-6 < changes[:-1].min()
    cut_short = cluster(views, rounds=1)
    assert not cut_short.converged
    assert "not converged" in cut_short.warnings[0]


def test_beta_weakens_the_edges_between_clusters():
    settings = Settings()
    joint, edges, basis, _, _ = problem(settings)
    truth = blobs(N, 3, (4, 5, 3))[1]
    p, q = np.flatnonzero(truth == 0)[:5], np.flatnonzero(truth == 1)[:5]
    weight = np.append(edges.weight, np.full(5, 0.2, np.float32))
    edges = replace(edges, p=np.append(edges.p, p), q=np.append(edges.q, q), weight=weight)
    beta = solve(joint, basis, edges, settings).beta
    assert np.median(beta[-5:]) < np.median(beta) / 5


def test_beta_decides_where_the_tree_is_cut():
    """Two groups that differ in their kernels, and two sites that only the edges set apart."""
    rng, settings = np.random.default_rng(0), Settings(kernel="linear", fusion=0.1)
    truth, site = np.arange(N) % 2, np.arange(N) // (N // 2)
    view = 10 * truth[:, None] + rng.normal(size=(N, 3))
    joint = gather([View("v", view)], settings, rng, Stopwatch()).joint
    p, q = np.triu_indices(N, 1)
    weight = np.where(site[p] == site[q], 1, 0.5 * (truth[p] == truth[q])).astype(np.float32)
    graph = Graph(unit_rows(np.hstack(joint.factors)), np.ones(N, np.float32), Edges(p, q, weight))
    basis = np.linalg.svd(np.hstack(joint.factors), full_matrices=False)[0]
    beta = solve(joint, basis, graph.edges, settings).beta
    nodes = Nodes(graph, np.arange(N), graph.points, np.arange(N))
    for strengths, expected in (beta, truth), (np.ones(len(p)), site):
        assert scores(tree_labels(nodes, strengths, 2).labels, expected).ari == 1


def test_the_tree_is_given_the_solvers_beta(monkeypatch):
    given = []
    monkeypatch.setattr(
        engine, "tree_labels", lambda *args: given.append(args[1]) or tree_labels(*args)
    )
    cluster(blobs()[0], labelling="tree")
    assert given[0].max() > 1.2 * given[0].min()
