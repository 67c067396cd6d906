"""How unlike an instance's row is to what its other views lead one to expect."""

import numpy as np

from mvstream.factor.fill import ridge_slopes
from mvstream.frozen import frozen
from mvstream.numerics.blocks import Floats, Mask, inner, squared_norms, unit_rows
from mvstream.numerics.columns import column_means
from mvstream.numerics.neighbours import nearest

TUKEY_REACH = 1.5
"""A fence lies this many interquartile ranges above the upper quartile, on a log scale."""
SURPRISING = 2.5
"""An outlier's residual is at least this many times the median."""
EXPECTATION_ROWS = 2048
"""Enough rows to regress 16 scores on 32 directions."""
PREDICTORS = 32
"""The most leading directions of the other views that a row is predicted from."""
ROWS_PER_PREDICTOR = 8
"""With fewer rows for each predictor or score, a regression would mostly learn its own noise."""
RIDGE = 0.02
"""Added to every variance, as a share of the mean one, so that none is taken for exact."""
SLOPE_RIDGE = 1e-3
"""Only keeps the slopes solvable: shrinking them would leave far groups with large residuals."""
LARGE, PEERS, PEER_RANK = 0.6, 15, 5
"""A residual past this share of the limit is compared with those of 15 neighbours: with the sixth
smallest, so that it is not forgiven because a few of them have changed as well."""
FREEDOM = 6
"""Of the t distribution of residuals. Under a normal one, a row that is odd for every instance,
as under a cloud, would pass for proof that its own has changed."""
ODDS = 2.0
"""A row whose log odds of being another's are above this has no say in the fit."""
CORE, CORE_FITS = 0.6, 2
"""The share of the rows that the first fits keep. Up to a third may then have changed at once."""
TAIL_POWER = 1.5
"""A row starts in the fit if its miss is within (median / first decile) to this power of the
median."""
REFITS = 3
"""The fits that follow, each without the rows that the last one could not explain."""


def fence(distances: Floats, least: float, reach: float = TUKEY_REACH) -> float:
    """Tukey's fence for the logarithms of the distances, and at least `least` medians."""
    ranked = np.sort(distances[distances > 0])
    if not len(ranked):
        return np.inf
    lower, median, upper = ranked[np.arange(1, 4) * len(ranked) // 4].astype(np.float64)
    return float(max(least * median, upper * (upper / lower) ** reach))


@frozen(eq=False)
class Regression:
    """A linear model of a view's principal scores z, given the same instances' unit rows x."""

    from_others: Floats
    from_scores: Floats
    offset: Floats
    """The residual z · from_scores − x · from_others − offset has unit covariance."""
    centre: Floats
    spread: Floats
    """The mean and variances of z · from_scores over all instances; it is uncorrelated."""

    def squares(self, x: Floats, z: Floats) -> tuple[Floats, Floats]:
        """Each row's squared Mahalanobis distance: as its instance's, and as anyone's."""
        scores = z[:, : len(self.from_scores)] @ self.from_scores
        residual = scores - x @ self.from_others
        residual -= self.offset
        scores -= self.centre
        return squared_norms(residual), (scores * scores) @ (1 / self.spread)

    def odds(self, own: Floats, anyones: Floats) -> Floats:
        """From those squares, the log odds under Student's t that a row is another instance's."""
        ratio = (FREEDOM - 2 + own) / (FREEDOM - 2 + anyones)
        return ((FREEDOM + len(self.spread)) * np.log(ratio) - np.log(self.spread).sum()) / 2


@frozen(eq=False)
class Expectation:
    """The regression, and how well it does around each of some instances."""

    regression: Regression
    limit: float
    """A residual longer than this is an outlier."""
    peers: Floats
    looseness: Floats
    """Those instances' unit rows, and their squared residuals over the median one."""

    def judge(self, x: Floats, z: Floats) -> tuple[Floats, Floats]:
        """For each row, its outlier score, and the log odds that it is some other instance's.

        A large residual is forgiven as far as the instance's neighbours have large ones too: then
        their group is loose, or the regression does not follow it.
        """
        x = unit_rows(x[:, : self.peers.shape[1]])
        own, anyones = self.regression.squares(x, z)
        if len(large := np.flatnonzero(own > (LARGE * self.limit) ** 2)):
            around, _ = nearest(x[large], self.peers, PEERS, np.random.default_rng(0))
            own[large] /= np.maximum(np.sort(self.looseness[around])[:, PEER_RANK], 1)
        return np.sqrt(own) / np.float32(self.limit), self.regression.odds(own, anyones)


def fit_expectation(x: Floats, z: Floats) -> Expectation | None:
    """Canonical correlation of the two, without the rows that do not fit. None for too few rows."""
    room = len(x) // ROWS_PER_PREDICTOR
    if room < 2 or (z == z[0]).all():
        return None
    x, z, middle = unit_rows(x[:, : min(PREDICTORS, room)]), z[:, :room], len(x) // 2
    kept = _starting_rows(x, z)
    for _ in range(REFITS):
        regression = _regression(x[kept], z[kept], z)
        own, anyones = regression.squares(x, z)
        limit, median = fence(np.sqrt(own[kept]), SURPRISING), np.sort(own)[middle]
        kept = ((own < limit**2) & (regression.odds(own, anyones) < ODDS)) | (own <= median)
    return Expectation(regression, limit, x, own / np.float32(median + 1e-20))


def _starting_rows(x: Floats, z: Floats) -> Mask:
    """The rows that are near a fit to the core of them, by plain distance.

    Many rows that are wrong in one way would otherwise pass for a wide direction of the noise.
    """
    core = np.ones(len(x), bool)
    for _ in range(CORE_FITS):
        x_core, z_core = x[core], z[core]
        x_mean, z_mean = column_means(x_core), column_means(z_core)
        slopes = ridge_slopes(x_core - x_mean, z_core - z_mean)
        misses = squared_norms(z - z_mean - (x - x_mean) @ slopes)
        ranked = np.sort(misses)
        core = misses <= ranked[int(CORE * len(x))]
    # The nearer half shows how much the distances of rows that fit vary.
    near, median = float(ranked[len(x) // 10]), float(ranked[len(x) // 2])
    return misses <= median * max(median / max(near, 1e-20), 1) ** TAIL_POWER


def _regression(x: Floats, z: Floats, everyone: Floats) -> Regression:
    x_mean, z_mean, mean = map(column_means, (x, z, everyone))
    x, z = x - x_mean, z - z_mean
    slopes = ridge_slopes(x, z, SLOPE_RIDGE)
    centred = everyone - mean
    total = inner(centred, centred) / len(everyone)
    floor = (RIDGE * total.trace() / len(total) + 1e-20) * np.eye(len(total))
    residual = z - x @ slopes
    noise = inner(residual, residual) / max(len(x) - x.shape[1], 1) + floor
    whitener = np.linalg.inv(np.linalg.cholesky(noise)).T
    spread, turn = np.linalg.eigh(whitener.T @ (total + floor) @ whitener)
    basis = whitener @ turn
    arrays = slopes @ basis, basis, (z_mean - x_mean @ slopes) @ basis, mean @ basis, spread
    return Regression(*(array.astype(np.float32) for array in arrays))
