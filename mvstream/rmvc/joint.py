"""The views' factors for all instances, with absent and gross rows filled from the other views."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from mvstream.factor.fill import ridge_slopes
from mvstream.factor.outliers import EXPECTATION_ROWS, PREDICTORS, Expectation, fit_expectation
from mvstream.frozen import frozen
from mvstream.numerics.blocks import Floats, Ints, Mask, evenly, fill_rows, parallel, sample_indices
from mvstream.numerics.lowrank import principal_axes

NOISE_ROWS = 20_000
"""The rows whose linear scores are kept for the test of noise."""
FEWEST_WHOLE = 400
"""With this many instances that are in every view, that test leaves the others out."""
GUIDE_ROWS = 4096
"""Enough instances for the views' leading joint axes, and to regress one view on those."""
GUIDE_STEPS = 2
"""Power steps for those axes. As predictors, they need only roughly span the leading ones."""
CACHED_VIEWS = 16
"""A block is sized for at most this many views, as smaller ones would be mostly overhead."""


@frozen(eq=False)
class Factor:
    """What is kept of a view's `Reading`, for each of its rows or for each instance."""

    h: Floats
    scores: Floats
    isolation: Floats
    measured: Mask
    blank: Mask


@frozen(eq=False)
class Joint:
    """For n instances and the m views that are not constant."""

    factors: tuple[Floats, ...]
    """H_1 … H_m, each with n rows."""
    present: Mask
    """(n, m)."""
    grossness: Floats
    """(n, m), above 1 for a row that is isolated in its view, or unlike its other views."""
    blank: Mask
    """(n,), the instances that have given blank rows and no others."""
    scores: Floats
    """Some instances' linear scores in all views."""


def join(factors: Sequence[Factor], sparse: Mask, screen: bool, rng: np.random.Generator) -> Joint:
    """From each view's rows for all instances. The rows that are filled are overwritten.

    With `screen`, gross rows are replaced too, if at least half of their instance's views are not
    gross. Otherwise there is little to replace them from. A row of a `sparse` view is replaced only
    if it is isolated: the scores of words have heavy tails, so whole groups of sound rows surprise.
    """
    h = tuple(factor.h for factor in factors)
    # Each view's column is contiguous, which makes sums over the views fast.
    present = np.array([factor.measured for factor in factors]).T
    grossness = np.array([factor.isolation * screen for factor in factors]).T
    if len(factors) > 1 and (screen or not present.all()):
        isolated = grossness > 1
        guide = _fit_guide(h, present & ~isolated, rng)
        if screen:
            grossness = np.maximum(grossness, _surprise(guide, [each.scores for each in factors]))
        gross = isolated | ((grossness > 1) & ~sparse)
        doubted = gross & (2 * gross.sum(axis=1) <= present.sum(axis=1))[:, None]
        _fill(replace(guide, known=present & ~doubted))
    whole, seen = np.flatnonzero(present.all(axis=1)), present.any(axis=1)
    tested = evenly(whole if len(whole) >= FEWEST_WHOLE else np.flatnonzero(seen), NOISE_ROWS)
    blank = np.any([factor.blank for factor in factors], axis=0) & ~seen
    return Joint(h, present, grossness, blank, np.hstack([each.scores[tested] for each in factors]))


def by_view(stacked: Floats, factors: Sequence[Floats]) -> list[Floats]:
    """A matrix with a row for each column of [H_1 … H_m], cut into each view's part."""
    return np.split(stacked, np.cumsum([h.shape[1] for h in factors])[:-1])


@frozen(eq=False)
class _Guide:
    """Places an instance among the leading axes of all views, by the rows of it that are known."""

    factors: tuple[Floats, ...]
    known: Mask
    axes: Sequence[Floats]
    """Each view's part."""

    def part(self, view: int, rows: Ints | slice) -> Floats:
        """What one view adds to the place of each of these instances."""
        part = self.factors[view][rows] @ self.axes[view]
        part[~self.known[rows, view]] = 0
        return part

    def others(self, wanted: Sequence[Ints]) -> "_Others":
        """For the instances in any of these lists."""
        chosen = np.zeros(len(self.known), bool)
        chosen[np.concatenate(wanted)] = True
        rows, width = np.flatnonzero(chosen), self.axes[0].shape[1]
        total = fill_rows(
            lambda block: sum(self.part(v, rows[block]) for v in range(len(self.axes))),
            (len(rows), width),
            4 * width,
        )
        return _Others(self, rows, total)

    def guided(self) -> Mask:
        """(n, m), whether another view knows the instance."""
        return self.known.sum(axis=1, keepdims=True) > self.known


@frozen(eq=False)
class _Others:
    """Some instances' places by all views, from which any one view can be taken out again."""

    guide: _Guide
    rows: Ints
    total: Floats

    def without(self, view: int, rows: Ints) -> Floats:
        return self.total[np.searchsorted(self.rows, rows)] - self.guide.part(view, rows)


def _fit_guide(factors: tuple[Floats, ...], known: Mask, rng: np.random.Generator) -> _Guide:
    some = sample_indices(len(known), GUIDE_ROWS, rng)
    sample = np.hstack([h[some] for h in factors])
    for v, part in enumerate(by_view(sample.T, factors)):
        part[:, ~known[some, v]] = 0
    rank = max(PREDICTORS, *(h.shape[1] for h in factors))
    return _Guide(
        factors, known, by_view(principal_axes(sample, rank, rng, GUIDE_STEPS)[2], factors)
    )


def _surprise(guide: _Guide, scores: Sequence[Floats]) -> Floats:
    """How unlike each row is to what its other views suggest, in each instance's worst view only.

    A wrong row makes the instance's other rows look a little wrong too.
    """
    guide = replace(guide, axes=[axes[:, :PREDICTORS].copy() for axes in guide.axes])
    judged, views = guide.known & guide.guided(), range(len(scores))
    fitting = [evenly(np.flatnonzero(column), EXPECTATION_ROWS) for column in judged.T]
    others = guide.others(fitting)

    def fit(v: int) -> Expectation | None:
        return fit_expectation(others.without(v, fitting[v]), scores[v][fitting[v]])

    expectations = list(parallel(fit, views))

    def judge(rows: slice) -> Floats:
        parts = [guide.part(v, rows) for v in views]
        total, ratios = sum(parts), np.zeros((len(parts), len(parts[0])), np.float32)
        for v, expectation in enumerate(expectations):
            if expectation:
                ratios[v] = expectation.judge(total - parts[v], scores[v][rows])[0]
        ratios *= judged[rows].T
        return (ratios * (ratios == ratios.max(axis=0))).T

    width = min(len(scores), CACHED_VIEWS) * PREDICTORS
    return fill_rows(judge, (len(judged), len(scores)), width)


def _fill(guide: _Guide) -> None:
    """Overwrite the rows that are not known, by a ridge regression on the other views."""
    guided = guide.guided()
    lacking = [np.flatnonzero(column) for column in (guided & ~guide.known).T]
    views = [v for v, rows in enumerate(lacking) if len(rows)]
    if not views:
        return
    common = {
        v: evenly(np.flatnonzero(guided[:, v] & guide.known[:, v]), GUIDE_ROWS) for v in views
    }
    others = guide.others([*lacking, *common.values()])

    def fill_view(v: int) -> None:
        h = guide.factors[v]
        slopes = ridge_slopes(others.without(v, common[v]), h[common[v]])
        h[lacking[v]] = others.without(v, lacking[v]) @ slopes

    list(parallel(fill_view, views))
