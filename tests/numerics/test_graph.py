import numpy as np
import pytest
from scipy import sparse
from scipy.spatial.distance import cdist

from mvstream.numerics.blocks import unit_rows
from mvstream.numerics.eigen import leading_subspace
from mvstream.numerics.graph import anchor_graph, kernel_graph, neighbour_graph
from mvstream.numerics.labelling import matching_numbers
from mvstream.numerics.sparse import components, sparse_rows
from tests.planted import blobs, groups


def points(count, size, gap):
    return unit_rows(blobs(groups(count, size), 0, gap=gap)).astype(np.float32)


@pytest.mark.parametrize("seed", range(5))
def test_sparse_product_and_components_match_scipy(seed):
    rng = np.random.default_rng(seed)
    matrix = sparse.random_array((300, 300), density=0.002 * 3**seed, rng=rng)
    matrix = (matrix + matrix.T).tocsr().tocoo()
    x = rng.standard_normal((300, 7))
    ours = sparse_rows(matrix.row, matrix.col, matrix.data, 300, 7)
    np.testing.assert_allclose(ours @ x, matrix @ x, atol=1e-4)
    _, parts = sparse.csgraph.connected_components(matrix)
    assert np.array_equal(
        np.unique(components(matrix.row, matrix.col, 300), return_inverse=True)[1], parts
    )


def test_kernel_graph_is_the_papers():
    h = np.abs(points(3, 20, 1))
    nearest = np.argsort(cdist(h, h), axis=1)[:, 1:6]
    weights = np.zeros((60, 60))
    np.put_along_axis(weights, nearest, np.take_along_axis(h @ h.T, nearest, 1), 1)
    weights = (weights + weights.T) / 2
    expected = weights / np.sqrt(np.outer(weights.sum(0), weights.sum(0)))
    graph = kernel_graph(h, 5, 60, np.random.default_rng(0))
    np.testing.assert_allclose(graph.adjacency(np.eye(60)), expected, atol=1e-5)


@pytest.mark.parametrize(("build", "size"), [(neighbour_graph, 10), (anchor_graph, 100)])
def test_adjacency_is_symmetric_and_normalised(build, size):
    graph = build(points(4, 200, 2), size, 8, np.random.default_rng(0))
    adjacency, root = graph.adjacency(np.eye(len(graph.mass))), np.sqrt(graph.degree)
    np.testing.assert_allclose(adjacency, adjacency.T, atol=1e-6)
    np.testing.assert_allclose(adjacency @ root, root, rtol=1e-4)
    assert graph.mass.sum() == pytest.approx(800, rel=1e-4)


def test_every_copy_of_a_repeated_eigenvalue_is_found():
    rng = np.random.default_rng(0)
    graph = neighbour_graph(points(10, 30, 100), 8, 16, rng, background=0)
    values, vectors, convergence = leading_subspace(graph.adjacency, np.ones((300, 1)), 10, rng)
    assert (graph.parts, convergence.converged) == (10, True)
    np.testing.assert_allclose(values, 1, atol=1e-4)
    np.testing.assert_allclose(vectors.T @ vectors, np.eye(10), atol=1e-4)


def test_numbers_follow_the_previous_labels_then_size():
    labels = np.array([0, 0, 1, 1, 1, 2, 3, 3])
    assert matching_numbers(labels, np.array([2, 2, 0, 0, 2, 9]), 4).tolist() == [2, 0, 3, 1]
