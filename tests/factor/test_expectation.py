"""The odds that a row is another instance's."""

import numpy as np

from mvstream.factor.outliers import fit_expectation
from mvstream.imsc.change import MOST_ODDS


def test_anothers_row_is_far_more_telling_than_one_that_is_odd_for_everyone():
    rng = np.random.default_rng(0)
    x = np.eye(4, dtype=np.float32)[np.arange(800) % 4] - 0.25
    z = (6 * x @ np.eye(4, 8) + rng.normal(size=(800, 8))).astype(np.float32)
    expectation = fit_expectation(x, z)
    wild = z + 10 * rng.standard_normal(z.shape, np.float32)
    own, swapped, odd = (
        np.median(expectation.judge(x, rows)[1]) for rows in (z, np.roll(z, 1, axis=0), wild)
    )
    assert own < 0 and swapped > MOST_ODDS and odd < 1
