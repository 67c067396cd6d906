"""Shortlists find nearly the same anchors as a search of all of them."""

import numpy as np
import pytest

from mvstream.graph.build import choose_anchors, nearest_nodes
from mvstream.graph.shortlists import fit_shortlists
from mvstream.numerics.blocks import unit_rows


@pytest.mark.parametrize("seed", range(3))
def test_shortlists_are_short_and_miss_few_anchors_and_no_rare_group(seed):
    rng = np.random.default_rng(seed)
    kinds = rng.choice(9, 30_000, p=[0.998 / 8] * 8 + [0.002])
    x = 3 * np.eye(9, 12)[kinds] + rng.normal(size=(len(kinds), 12)) * np.geomspace(0.6, 0.1, 12)
    sample, rest = np.split(unit_rows(x).astype(np.float32), [12_000])
    anchors = choose_anchors(sample, 400, rng)
    shortlists = fit_shortlists(anchors, sample, nearest_nodes(sample, anchors, 3)[0])
    (found, squares), (exact, least) = shortlists.nearest(rest, 3), nearest_nodes(rest, anchors, 3)
    assert np.mean([len(listed) for listed in shortlists.listed]) < len(anchors) / 3
    assert np.mean(found == exact) > 0.97
    rare = kinds[12_000:] == 8
    assert (squares[rare, 0] < 2 * least[rare, 0]).all()
    np.testing.assert_allclose(squares, ((rest[:, None] - anchors[found]) ** 2).sum(2), atol=1e-3)


def test_a_row_in_a_cell_that_the_sample_left_empty_is_compared_with_every_anchor():
    rng = np.random.default_rng(0)
    anchors = unit_rows(rng.normal(size=(320, 6))).astype(np.float32)
    sample = np.repeat(anchors[:1], 50, axis=0)
    shortlists = fit_shortlists(anchors, sample, nearest_nodes(sample, anchors, 3)[0])
    assert shortlists.nearest(anchors, 3)[0][:, 0].tolist() == list(range(320))
