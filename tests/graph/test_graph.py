from dataclasses import replace

import numpy as np
import pytest
from scipy import sparse
from scipy.spatial.distance import cdist

from mvstream.graph.build import kernel_graph, neighbour_graph
from mvstream.graph.nodes import fit_nodes
from mvstream.imsc.numbering import matching_numbers
from mvstream.numerics.blocks import unit_rows
from mvstream.numerics.eigen import leading_subspace
from mvstream.numerics.sparse import components, sparse_layout
from tests.planted import blobs, groups


def points(count, size, gap):
    return unit_rows(blobs(groups(count, size), 0, gap=gap)).astype(np.float32)


@pytest.mark.parametrize("seed", range(5))
def test_sparse_product_and_components_match_scipy(seed):
    rng = np.random.default_rng(seed)
    matrix = sparse.random_array((300, 300), density=0.002 * 3**seed, rng=rng)
    matrix = (matrix + matrix.T).tocsr().tocoo()
    x = rng.standard_normal((300, 7))
    ours = sparse_layout(matrix.row, matrix.col, np.arange(matrix.nnz), 300, 7).filled(matrix.data)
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
    graph = kernel_graph(h, 5, np.random.default_rng(0))
    np.testing.assert_allclose(graph.adjacency(np.eye(60)), expected, atol=1e-5)


@pytest.mark.parametrize("size", [200, 2500])
def test_adjacency_is_symmetric_and_normalised(size):
    x = points(4, size, 2)
    nodes = fit_nodes(x.__getitem__, np.arange(len(x)), 4, None, np.random.default_rng(0))
    graph = nodes.graph
    assert nodes.anchored == (size > 200)
    adjacency, root = graph.adjacency(np.eye(len(graph.mass))), np.sqrt(graph.degree)
    np.testing.assert_allclose(adjacency, adjacency.T, atol=1e-6)
    np.testing.assert_allclose(adjacency @ root, root, rtol=1e-4)
    assert graph.mass.sum() == pytest.approx(4 * size, rel=1e-4)


def test_every_copy_of_a_repeated_eigenvalue_is_found():
    rng = np.random.default_rng(0)
    graph = replace(neighbour_graph(points(10, 30, 100), np.ones(300, np.float32), 8, rng), share=0)
    values, vectors, convergence = leading_subspace(graph.adjacency, np.ones((300, 1)), 10, rng)
    assert (graph.parts, convergence.converged) == (10, True)
    np.testing.assert_allclose(values, 1, atol=1e-4)
    np.testing.assert_allclose(vectors.T @ vectors, np.eye(10), atol=1e-4)


def test_numbers_follow_the_previous_labels_then_size():
    labels, previous = np.array([[0, 0, 1, 1, 1, 2, 3, 3], [2, 2, 0, 0, 2, 9, -1, -1]])
    assert matching_numbers(labels, previous, np.ones(4, bool), np.arange(4)).tolist() == [
        2,
        0,
        3,
        1,
    ]
