"""One view into one base kernel: a small fit on the sample, then a pass in which rows are alone."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from mvstream.factor.fit import Reading
from mvstream.factor.intake import Reader
from mvstream.factor.outliers import EXPECTATION_ROWS, Expectation, fit_expectation
from mvstream.imsc.change import MOST_ODDS, follow, is_watched, summed_odds
from mvstream.imsc.fusion import Fusion, Side, fit_fusion, nothing, rows_of
from mvstream.imsc.state import BaseKernel
from mvstream.numerics.blocks import Floats, Ints, Mask, evenly, map_blocks

PREDICTORS_PER_CLUSTER, SPARE_PREDICTORS = 2, 3
"""Directions of the past beyond these are mostly its last few views, and would explain a change
away."""
HOLD = 0.8
"""A row that is plainly unlike its instance is held back if its outlier score is above this."""
GONE_SHARE = 0.25
"""Instances that are gone are at most this share of the sample: enough to keep their directions,
should they return, and too few to shape those of the living."""


@dataclass(frozen=True, eq=False)
class Glimpse:
    """The sample of a view, through its map."""

    instances: Ints
    reading: Reading
    weight: float


@dataclass(frozen=True, eq=False)
class Step:
    """All that is global in a step."""

    expectation: Expectation | None
    fusion: Fusion
    weight: float


@dataclass(frozen=True, eq=False)
class Passed:
    """The kernel after the pass, and for each instance what the view said of it."""

    kernel: BaseKernel
    measured: Mask
    blank: Mask
    outlier_score: Floats
    filled_cells: int


def fit_step(
    kernel: BaseKernel, glimpse: Glimpse, absent: tuple[Ints, Ints], rank: int, clusters: int
) -> Step:
    """`absent` are the living and the gone instances that the view lacks, sampled as it was."""
    past, reading, weight = rows_of(kernel, glimpse.instances), glimpse.reading, glimpse.weight
    watched = np.flatnonzero(reading.measured & is_watched(past, weight))
    watched = evenly(watched, EXPECTATION_ROWS)
    directions = PREDICTORS_PER_CLUSTER * clusters + SPARE_PREDICTORS
    expectation = fit_expectation(past.factor[watched, :directions], reading.scores[watched])
    view, _, _ = _judged(expectation, past, reading, weight)

    living, gone = (rows[kernel.evidence[rows] > 0] for rows in absent)
    others = np.append(living, evenly(gone, int(GONE_SHARE * (len(view.evidence) + len(living)))))
    first = rows_of(kernel, np.append(glimpse.instances, others))
    second = Side(
        np.pad(view.factor, ((0, len(others)), (0, 0))), np.pad(view.evidence, (0, len(others)))
    )
    fusion = fit_fusion(first, second, rank, weight / (kernel.mass + weight))
    return Step(expectation, fusion, weight)


def apply_step(
    step: Step, kernel: BaseKernel, rows_read: Reader, places: Ints, number: int
) -> Passed:
    """Read each row, judge it, fuse it with its instance's past, and write the new row of U."""
    n, fusion = len(kernel.evidence), step.fusion
    s = fusion.variances.astype(np.float64) * max(int(np.sum(kernel.evidence > 0)), len(places))
    inverse_root = (s**-0.5).astype(np.float32)
    u, evidence = np.empty((n, len(s)), np.float32), kernel.evidence.copy()
    measured, blank, scores = np.zeros(n, bool), np.zeros(n, bool), np.zeros(n, np.float32)
    in_order = np.array_equal(places, np.arange(len(places)))

    def present(rows: slice) -> tuple[Ints, Floats, Floats, Floats, int]:
        at = rows if in_order else places[rows]
        past, reading = rows_of(kernel, at), rows_read[rows]
        view, scores[at], odds = _judged(step.expectation, past, reading, step.weight)
        u[at] = fusion.apply(past, view) * inverse_root
        evidence[at] += view.evidence
        measured[at], blank[at] = reading.measured, reading.blank
        rival = partial(_odds, step.expectation, reading.scores)
        odds = summed_odds(kernel.suspects, places[rows], odds, rival) * (odds != 0)
        odd = np.flatnonzero(odds)
        weights = np.full(len(odd), step.weight, np.float32)
        return places[rows][odd], reading.h[odd], weights, odds[odd], int(reading.gaps.sum())

    width = max(rows_read.width, 2 * len(s))
    *columns, gaps = zip(*map_blocks(present, len(places), width), strict=True)
    suspected, h, weights, odds = map(np.concatenate, columns)
    lacking = np.delete(np.arange(n), places) if len(places) < n else places[:0]

    def absent(rows: slice) -> None:
        at = lacking[rows]
        u[at] = fusion.apply(rows_of(kernel, at), nothing(len(at), h.shape[1])) * inverse_root

    map_blocks(absent, len(lacking), 2 * len(s))
    suspects, changed = follow(kernel.suspects, measured, suspected, Side(h, weights), odds, fusion)
    u[changed.rows], evidence[changed.rows] = changed.factor * inverse_root, changed.evidence
    after = replace(
        kernel,
        u=u,
        s=s,
        evidence=evidence,
        mass=kernel.mass + step.weight,
        views=kernel.views + 1,
        newest=number,
        suspects=suspects,
    )
    return Passed(after, measured, blank, scores, sum(gaps))


def _odds(expectation: Expectation | None, scores: Floats, rows: Ints, factor: Floats) -> Floats:
    """The log odds that some rows of a view are not those of the instances in `factor`."""
    return expectation.judge(factor, scores[rows])[1] if expectation else np.zeros(len(rows))


def _judged(
    expectation: Expectation | None, past: Side, reading: Reading, weight: float
) -> tuple[Side, Floats, Floats]:
    """The rows as they count, their outlier scores, and the log odds that they are not their own.

    A row that is plainly unlike its instance is held back, so that it bends nothing.
    """
    evidence = reading.measured * np.float32(weight)
    alone = np.maximum(reading.isolation, reading.size)
    if expectation is None:
        return Side(reading.h, evidence), alone, np.zeros(len(evidence), np.float32)
    watched = reading.measured & is_watched(past, weight)
    surprise, odds = (v * watched for v in expectation.judge(past.factor, reading.scores))
    held = (odds >= MOST_ODDS) & (surprise > HOLD)
    h = reading.h * ~held[:, None] if held.any() else reading.h
    return Side(h, evidence * ~held), np.maximum(surprise, alone), odds
