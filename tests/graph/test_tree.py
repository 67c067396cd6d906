"""The graphs, the merge tree and the vote against plain, slow versions."""

import numpy as np
import pytest
from sklearn.metrics import adjusted_rand_score

from mvstream.graph import tree as tree_module
from mvstream.graph.build import mutual_edges, neighbour_graph
from mvstream.graph.count import nested_rand_index
from mvstream.graph.refine import refine
from mvstream.graph.tree import merge_tree
from tests.rmvc.shapes import blobs, cluster


def dense(edges, n, weight):
    w = np.zeros((n, n))
    np.add.at(w, (edges.p, edges.q), weight)
    return w + w.T


def graph_of(x, k):
    return neighbour_graph(
        x.astype(np.float32), np.ones(len(x), np.float32), k, np.random.default_rng(0)
    )


def knn(x, k):
    order = ((x[:, None] - x) ** 2).sum(axis=2).argsort(axis=1)
    return np.eye(len(x), dtype=bool)[order[:, 1 : k + 1]].any(axis=1)


def test_graphs_are_the_union_and_the_sum_of_mutual_neighbours():
    rng = np.random.default_rng(0)
    views = rng.normal(size=(2, 50, 3)).astype(np.float32)
    near = [knn(x, 5) for x in views]
    assert np.array_equal(dense(graph_of(views[0], 5).edges, 50, 1), near[0] | near[0].T)
    edges = mutual_edges(views, np.ones((50, 2), bool), 5, rng)
    assert np.array_equal(dense(edges, 50, edges.weight), sum(a & a.T for a in near))


def test_every_cut_equals_merging_one_pair_at_a_time():
    rng, n = np.random.default_rng(0), 40
    edges = graph_of(rng.normal(size=(n, 3)), 5).edges
    beta = rng.uniform(0.5, 2, len(edges.p))
    tree = merge_tree(edges, n, beta)
    strong, w = dense(edges, n, edges.weight * beta), dense(edges, n, edges.weight)
    labels = np.arange(n)
    for cut, count in enumerate(tree.clusters):
        assert adjusted_rand_score(tree.cut(count), labels) == 1
        names = np.unique(labels)
        member = (labels[:, None] == names).astype(float)
        shares = member.T @ w @ member / w.sum()
        assert tree.inside[cut] == pytest.approx(shares.trace(), abs=1e-6)
        assert tree.chance[cut] == pytest.approx((shares.sum(axis=0) ** 2).sum())
        sums = member.T @ strong @ member
        similarity = np.triu(sums / np.outer(sums.sum(axis=0), sums.sum(axis=0)), 1)
        a, b = np.unravel_index(similarity.argmax(), similarity.shape)
        labels[labels == names[b]] = names[a]
    assert tree.clusters[-1] == 1


def test_a_large_graph_is_shrunk_first_without_harm(monkeypatch):
    monkeypatch.setattr(tree_module, "MOST_LEAVES", 100)
    views, truth = blobs(2000, 6)
    assert adjusted_rand_score(cluster(views, labelling="tree").labels, truth) == 1


def test_nested_rand_index_matches_the_count_of_pairs():
    fine = np.random.default_rng(0).geometric(0.2, 20_000)
    coarse = fine // 3
    chance = np.array([((np.bincount(cut) / len(cut)) ** 2).sum() for cut in (fine, coarse)])
    expected = adjusted_rand_score(fine, coarse)
    np.testing.assert_allclose(nested_rand_index(chance), [[1, expected], [expected, 1]], atol=1e-3)


def test_refining_mends_stray_labels_and_empties_no_cluster():
    (x,), truth = blobs(300, 3, (6,), 0.2)
    labels = truth.copy()
    labels[:15] = (labels[:15] + 1) % 3
    labels[20] = 3
    refined = refine(graph_of(x, 10), labels)
    assert np.flatnonzero(refined != truth).tolist() == [20]
