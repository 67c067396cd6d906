"""Which partition wins, and which count."""

import numpy as np
import pytest
from sklearn.metrics import silhouette_score

from mvstream.graph.build import neighbour_graph
from mvstream.graph.count import find_count, silhouette
from mvstream.graph.graph import Graph, summed_edges
from mvstream.graph.partition import merit
from mvstream.numerics.blocks import unit_rows


def graph_of_blocks(weights):
    """One node for each block, with these weights within and between them."""
    weights = np.array(weights, np.float32)
    p, q = np.nonzero(weights)
    edges = summed_edges(p, q, weights[p, q] / 2, len(weights))
    return Graph(np.eye(len(weights), dtype=np.float32), weights.sum(axis=1), edges)


def test_two_small_clusters_stay_apart_rather_than_a_large_one_be_halved():
    graph = graph_of_blocks([[35, 5, 0, 0], [5, 35, 0, 0], [0, 0, 10, 0], [0, 0, 0, 10]])
    assert merit(graph, np.array([0, 0, 1, 2])) > merit(graph, np.array([0, 1, 2, 2]))


def test_a_blurred_split_beats_a_tiny_clique():
    graph = graph_of_blocks([[42, 8, 0], [8, 41, 0], [0, 0, 1]])
    assert merit(graph, np.array([0, 1, 1])) > merit(graph, np.array([0, 0, 1]))


@pytest.mark.parametrize("seed", range(3))
def test_the_count_is_of_the_clusters_and_not_of_their_two_families(seed):
    rng = np.random.default_rng(seed)
    centres = rng.normal(size=(12, 24)) + 0.9 * rng.normal(size=(2, 24))[np.arange(12) % 2]
    x = centres[np.arange(1200) % 12] + 1.1 * rng.normal(size=(1200, 24))
    x = unit_rows(x - x.mean(axis=0)).astype(np.float32)
    assert find_count(x.__getitem__, np.arange(1200), rng)[0].clusters == 12


def test_the_silhouette_is_scikit_learns_with_each_heap_of_copies_counted_once():
    rng, labels = np.random.default_rng(0), np.append(np.arange(99) % 3, 3)
    x = unit_rows(2 * np.eye(4, 6)[labels] + rng.normal(size=(100, 6))).astype(np.float32)
    graph = neighbour_graph(x, rng.integers(1, 50, 100).astype(np.float32), 5, rng)
    expected = silhouette_score(x, labels, metric="cosine")
    assert silhouette(graph, labels) == pytest.approx(expected, abs=1e-5)
