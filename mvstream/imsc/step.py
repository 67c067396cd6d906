"""One view into one base kernel: a small fit on the sample, then a pass in which rows are alone."""

from dataclasses import replace
from functools import partial

import numpy as np

from mvstream.factor.fit import Reading
from mvstream.factor.intake import Reader
from mvstream.factor.outliers import EXPECTATION_ROWS, Expectation, fit_expectation
from mvstream.frozen import frozen
from mvstream.imsc.agreement import repetition
from mvstream.imsc.change import (
    MOST_ODDS,
    allowance,
    by_block,
    collected,
    follow,
    is_watched,
    summed_odds,
)
from mvstream.imsc.fusion import Fusion, Side, fit_fusion, nothing, rows_of, shared_rows
from mvstream.imsc.state import BaseKernel, Suspects
from mvstream.numerics import tall
from mvstream.numerics.blocks import Floats, Ints, Mask, evenly, row_blocks
from mvstream.numerics.tall import Tall

PREDICTORS_PER_CLUSTER, SPARE_PREDICTORS = 2, 3
"""Directions of the past beyond these are mostly its last few views, and would explain a change
away."""
GONE_SHARE = 0.25
"""Instances that are gone are at most this share of the sample: enough to keep their directions,
should they return, and too few to shape those of the living."""


@frozen(eq=False)
class Glimpse:
    """The sample of a view, through its map."""

    instances: Ints
    reading: Reading
    weight: float


@frozen(eq=False)
class Step:
    """All that is global in a step."""

    expectation: Expectation | None
    repetition: float
    """How far the view measures what the past did, up to 1."""
    fusion: Fusion
    weight: float


@frozen(eq=False)
class Passed:
    """The kernel after the pass, and for each instance what the view said of it."""

    kernel: BaseKernel
    measured: Mask
    blank: Mask
    outlier_score: Tall
    outliers: int
    filled_cells: int


@frozen(eq=False)
class _Fused:
    """A block of instances after a view."""

    rows: Side
    measured: Mask
    blank: Mask
    outlier_score: Floats
    suspects: Suspects | None


def fit_step(
    kernel: BaseKernel, glimpse: Glimpse, absent: tuple[Ints, Ints], rank: int, clusters: int
) -> Step:
    """`absent` are the living and the gone instances that the view lacks, sampled as it was."""
    past, reading, weight = rows_of(kernel, glimpse.instances), glimpse.reading, glimpse.weight
    expectation, repeats, doubted = _fit_watch(past, reading, weight, clusters)
    # Rows that will be held back shape the axes too, or a second row could show no new state.
    view = Side(reading.h, reading.measured * np.float32(weight))

    living, gone = (rows[kernel.evidence[rows] > 0] for rows in absent)
    others = np.append(living, evenly(gone, int(GONE_SHARE * (len(view.evidence) + len(living)))))
    first = rows_of(kernel, np.append(glimpse.instances, others))
    second = Side(
        np.pad(view.factor, ((0, len(others)), (0, 0))), np.pad(view.evidence, (0, len(others)))
    )
    fusion = fit_fusion(first, second, rank, weight / (kernel.mass + weight), doubted)
    return Step(expectation, repeats, fusion, weight)


def _fit_watch(
    past: Side, reading: Reading, weight: float, clusters: int
) -> tuple[Expectation | None, float, Ints | None]:
    """What the past predicts, the view's `repetition`, and the sample's rows in doubt."""
    watched = np.flatnonzero(reading.measured & is_watched(past, weight))
    fitting = evenly(watched, EXPECTATION_ROWS)
    directions = PREDICTORS_PER_CLUSTER * clusters + SPARE_PREDICTORS
    leading = past.factor[fitting, :directions]
    if (expectation := fit_expectation(leading, reading.scores[fitting])) is None:
        return None, 1.0, None
    repeats = repetition(leading, reading.h[fitting])
    theirs = Side(past.factor[watched, :directions], past.evidence[watched])
    odds = expectation.judge(theirs.factor, reading.scores[watched])[1]
    return expectation, repeats, watched[odds - allowance(repeats, theirs, weight) >= MOST_ODDS]


def apply_step(
    step: Step, kernel: BaseKernel, rows_read: Reader, places: Ints, number: int
) -> Passed:
    """Read each row, judge it, fuse it with its instance's past, and write the new row of U."""
    n = len(kernel.evidence)
    known = max(int(np.count_nonzero(kernel.evidence)), len(places))
    s = step.fusion.variances.astype(np.float64) * known
    inverse_root, width = (s**-0.5).astype(np.float32), len(step.fusion.axes) - len(kernel.s)
    blocks = row_blocks(n, max(rows_read.width, 2 * len(s)))
    read, suspects_in = rows_read.by_instance(places, n, blocks), by_block(kernel.suspects, blocks)
    past_of = shared_rows(kernel)
    u, scores = tall.empty((n, len(s)), lasting=True), tall.empty((n,))
    evidence, measured, blank = (tall.empty_vector(n, kind) for kind in (np.float32, bool, bool))
    second_rows = tall.empty((n if step.expectation or kernel.suspects else 0, len(s)))
    spilled = None if isinstance(second_rows, np.ndarray) else second_rows

    def take_in(rows: slice) -> tuple[Suspects | None, int, int]:
        at, reading = read(rows)
        fused = _fused(step, past_of(rows), at, reading, width, suspects_in(rows))
        u[rows] = np.multiply(fused.rows.factor, inverse_root, out=fused.rows.factor)
        evidence[rows], scores[rows] = fused.rows.evidence, fused.outlier_score
        measured[rows], blank[rows] = fused.measured, fused.blank
        if (waiting := fused.suspects) and spilled is not None:
            spilled[rows.start : rows.start + len(waiting.rows)] = waiting.factor[:]
            waiting = replace(waiting, factor=np.empty(0))
        gaps = int(reading.gaps.sum()) if reading else 0
        return waiting, int(np.count_nonzero(fused.outlier_score > 1)), gaps

    waiting, outliers, gaps = zip(*tall.spread(take_in, blocks), strict=True)
    parts = [(rows, some) for rows, some in zip(blocks, waiting, strict=True) if some]
    after = replace(
        kernel,
        u=u,
        s=s,
        evidence=evidence[:],
        mass=kernel.mass + step.weight,
        views=kernel.views + 1,
        newest=number,
        suspects=collected(parts, spilled, len(s)),
    )
    return Passed(after, measured[:], blank[:], scores, sum(outliers), sum(gaps))


def _fused(
    step: Step, past: Side, at: Ints, reading: Reading | None, width: int, before: Suspects | None
) -> _Fused:
    """A block of instances, of which the view has those `at`. Its factor has `width` columns."""
    count, fusion = len(past.evidence), step.fusion
    (measured, blank), scores = np.zeros((2, count), bool), np.zeros(count, np.float32)
    view, rival, odd, odds = nothing(0, width), nothing(0, width), at, scores[:0]
    if reading:
        theirs = past if len(at) == count else past[at]
        view, scores[at], odds = _judged(step, theirs, reading)
        measured[at], blank[at] = reading.measured, reading.blank
        against = partial(_odds, step.expectation, reading.scores)
        sums, before = summed_odds(before, at, odds, against)
        odds = sums * (odds != 0)
        odd = np.flatnonzero(odds)
        rival = Side(reading.h[odd], np.full(len(odd), step.weight, np.float32))
    if len(at) < count:
        view, present = nothing(count, width), view
        view.factor[at], view.evidence[at] = present.factor, present.evidence
    rows, waiting = Side(fusion.apply(past, view), past.evidence + view.evidence), None
    if before or len(odd):
        waiting, changed = follow(before, measured, at[odd], rival, odds[odd], fusion)
        rows.factor[changed.rows], rows.evidence[changed.rows] = changed.factor[:], changed.evidence
    return _Fused(rows, measured, blank, scores, waiting)


def _odds(expectation: Expectation | None, scores: Floats, rows: Ints, factor: Floats) -> Floats:
    """The log odds that some rows of a view are not those of the instances in `factor`."""
    return expectation.judge(factor, scores[rows])[1] if expectation else np.zeros(len(rows))


def _judged(step: Step, past: Side, reading: Reading) -> tuple[Side, Floats, Floats]:
    """The rows as they count, their outlier scores, and the log odds that they are another's.

    An outlier that is plainly not its instance's is held back. Fused, it would set the instance
    apart after one odd reading, and leave a trace by which a real change is explained away.
    """
    evidence = reading.measured * np.float32(step.weight)
    alone = np.maximum(reading.isolation, reading.size)
    if step.expectation is None:
        return Side(reading.h, evidence), alone, np.zeros(len(evidence), np.float32)
    watched = reading.measured & is_watched(past, step.weight)
    surprise, odds = step.expectation.judge(past.factor, reading.scores)
    odds = (odds - allowance(step.repetition, past, step.weight)) * watched
    surprise = surprise * watched
    held = (odds >= MOST_ODDS) & (surprise > 1)
    h = reading.h * ~held[:, None] if held.any() else reading.h
    return Side(h, evidence * ~held), np.maximum(surprise, alone), odds
