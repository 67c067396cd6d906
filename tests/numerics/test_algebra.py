"""Small algebra against numpy's dense routines."""

import numpy as np
import pytest

from mvstream.numerics.columns import extremes
from mvstream.numerics.kmeans import covering_centres, nearest_centre
from mvstream.numerics.lowrank import principal_axes
from mvstream.numerics.sparse import sum_entries


@pytest.mark.parametrize("shape", [(), (2,)])
@pytest.mark.parametrize("step", [1, 1000, 10**8])
def test_repeated_entries_are_added_up(step, shape):
    """The steps make the keys dense, sparse, and too large to share a word with their places."""
    rng = np.random.default_rng(0)
    (rows, columns), values = rng.integers(20, size=(2, 500)), rng.random((500, *shape))
    dense = np.zeros((20, 20, *shape))
    np.add.at(dense, (rows, columns), values)
    p, q = np.unique([rows, columns], axis=1)
    found = sum_entries(rows * step, columns * step, values, 20 * step)
    assert np.array_equal(found[:2], [p * step, q * step])
    np.testing.assert_allclose(found[2], dense[p, q])


@pytest.mark.parametrize("shape", [(500, 30), (30, 500), (400, 500), (600, 200)])
def test_principal_axes_agree_with_an_svd(shape):
    rng = np.random.default_rng(0)
    x = rng.normal(size=(shape[0], 5)) * [9, 7, 5, 3, 2] @ rng.normal(size=(5, shape[1]))
    x = (x + rng.normal(size=shape) + 4).astype(np.float32)
    _, variances, axes = principal_axes(x, 5, rng)
    _, singular, right = np.linalg.svd(x - x.mean(axis=0), full_matrices=False)
    np.testing.assert_allclose(variances, singular[:5] ** 2 / len(x), rtol=1e-3)
    np.testing.assert_allclose(np.abs(right[:5] @ axes), np.eye(5), atol=1e-2)


@pytest.mark.parametrize("scales", [[1], [1e3, 30, 10]])
def test_iterated_axes_of_a_singular_matrix_are_orthonormal_and_complete(scales):
    rng = np.random.default_rng(0)
    x = rng.normal(size=(600, len(scales))) * scales @ rng.normal(size=(len(scales), 200))
    _, variances, axes = principal_axes(x.astype(np.float32), 10, rng)
    np.testing.assert_allclose(axes.T @ axes, np.eye(len(scales)), atol=1e-4)
    assert variances.sum() == pytest.approx(x.var(axis=0).sum(), rel=1e-4)


def test_covering_centres_give_a_small_far_group_centres_of_its_own():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(5000, 8)).astype(np.float32)
    x[:5] += 30
    centres, sizes = covering_centres(x, 50, 1, rng)
    assert sizes[np.unique(nearest_centre(x[:5], centres))].sum() == 5


@pytest.mark.parametrize("shape", [(5, 3), (64, 1), (100, 7), (100, 40)])
def test_extremes_pass_over_nan_wherever_they_lie(shape):
    rng = np.random.default_rng(0)
    for row in (0, -1):
        x = np.where(rng.random(shape) < 0.2, np.nan, rng.normal(size=shape))
        x[row] = 9
        np.testing.assert_array_equal(extremes(x), [np.nanmin(x, 0), np.nanmax(x, 0)])
