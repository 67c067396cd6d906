import numpy as np
import pytest
from scipy.spatial import KDTree

from mvstream.numerics.blocks import unit_rows
from mvstream.numerics.neighbours import nearest, nearest_others, remembering
from tests.planted import blobs, groups


@pytest.mark.parametrize(("reach", "least", "most"), [(2000, 0.97, 1), (12, 0, 0.8)])
def test_the_search_by_cells_finds_nearly_all_true_neighbours(reach, least, most):
    """The second case is a control: a search that looks at too few points must miss many."""
    x = unit_rows(blobs(groups(20, 1000), 0, columns=12, gap=1.5)).astype(np.float32)
    found, _ = nearest_others(x, 10, np.random.default_rng(0), reach)
    true = KDTree(x).query(x[:500], 11)[1][:, 1:]
    assert least <= (found[:500, :, None] == true[:, None]).any(axis=1).mean() <= most


@pytest.mark.parametrize("k", [1, 5, 8, 9, 40])
def test_the_exact_search_agrees_with_a_tree(k):
    queries, points = np.random.default_rng(0).normal(size=(2, 40, 6)).astype(np.float32)
    index, squares = nearest(queries, points, k, np.random.default_rng(0))
    distances, true = KDTree(points).query(queries, np.arange(1, k + 1))
    assert np.array_equal(index, true)
    np.testing.assert_allclose(squares, distances**2, rtol=1e-4)


def test_a_remembering_search_gives_what_a_fresh_one_does():
    rng, search = np.random.default_rng(0), remembering()
    x, other = rng.normal(size=(2, 300, 5)).astype(np.float32)
    for points, k in (x, 20), (x.copy(), 12), (x, 25), (other, 10):
        np.testing.assert_array_equal(search(points, k, rng)[0], nearest_others(points, k, rng)[0])
