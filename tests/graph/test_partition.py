"""Which partition wins, and which count."""

import numpy as np
import pytest

from mvstream.graph.count import find_count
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


@pytest.mark.parametrize("seed", range(3))
def test_rows_that_recur_do_not_raise_the_count(seed):
    rng = np.random.default_rng(seed)
    x = np.eye(4, 12)[np.arange(400) % 4] * 3.5 + rng.normal(size=(400, 12))
    x = np.repeat(x, np.where(np.arange(400) < 50, 20, 1), axis=0)
    x = unit_rows(x - x.mean(axis=0)).astype(np.float32)
    assert find_count(x.__getitem__, np.arange(len(x)), rng)[0].clusters == 4
