"""Keep all the evidence of an instance that has not changed, and drop the past of one that has.

Each view gives the log odds that a row is not its instance's own. Page's CUSUM adds them up. While
the sum is above 0 the instance is a suspect, with a second row made of those views alone. When the
sum passes the alarm, that row replaces the first.
"""

from collections.abc import Callable, Sequence

import numpy as np

from mvstream.imsc.fusion import Fusion, Side, nothing
from mvstream.imsc.state import Suspects
from mvstream.numerics import tall
from mvstream.numerics.blocks import Floats, Ints, Mask
from mvstream.numerics.tall import Tall

MOST_ODDS = 3.0
"""No view counts for more log odds than this, as real noise has heavier tails than the model."""
ALARM = 5.5
"""Well over that, so that a clear change takes two views and one odd reading moves nobody."""
SUSPICION = 0.2
"""Lower sums are dropped, which spares a second row for every instance that is a little odd."""
LEAST_PAST = 3.0
"""An instance is watched once its evidence is this many times a view's: before, it is still
settling."""
REPEAT, OTHER_ASPECT = 0.9, 0.8
"""A view's `repetition` is above the first if it measures the same again, however noisily, and
mostly below the second if it is another season or another assay."""
ALLOWANCE = 3.0
"""Taken off the log odds in a view of another aspect. There, a few rows in a hundred look like
another instance's just because the past could not know that side of them."""
LONG_PAST = 12.0
"""With fewer views the allowance is larger in proportion. A short past has seen few aspects, and
little is gained by dropping it, as later views soon outweigh it."""


def allowance(repetition: float, past: Side, weight: float) -> Floats:
    """What the CUSUM takes off each instance's log odds, in a view with this `repetition`."""
    full = float(np.interp(repetition, [OTHER_ASPECT, REPEAT], [ALLOWANCE, 0]))
    return full * LONG_PAST / np.clip(past.evidence / np.float32(weight), LEAST_PAST, LONG_PAST)


def is_watched(past: Side, weight: float) -> Mask:
    """The instances whose past is firm enough to doubt a view by."""
    return past.evidence >= np.float32(LEAST_PAST * weight * 0.999)


def summed_odds(
    suspects: Suspects | None,
    instances: Ints,
    odds: Floats,
    rival: Callable[[Ints, Floats], Floats],
) -> tuple[Floats, Suspects | None]:
    """The CUSUM of these instances after one more view, and the suspects whose second rows go on.

    A suspect's row may be anyone's or, as likely, follow from its second row. `rival` gives the log
    odds of being anyone's that some of the rows have against such second rows. If those outweigh
    a sum that is still faint, a change more likely begins with this view, and the sum starts anew.
    A firm one goes on, as no second row can predict a state that the stream has never seen.
    """
    total = np.minimum(odds, MOST_ODDS)
    if suspects is not None:
        at, found = _find(suspects.rows, instances)
        rows = np.flatnonzero(found)
        so_far, unlike = suspects.odds[at[rows]], rival(rows, suspects.factor[at[rows]])
        either = np.logaddexp(odds[rows], odds[rows] - unlike) - np.float32(np.log(2))
        anew = (so_far < MOST_ODDS) & (so_far < unlike)
        total[rows] = np.where(anew, total[rows], so_far + np.minimum(either, MOST_ODDS))
        going_on = np.ones(len(suspects.rows), bool)
        going_on[at[rows[anew]]] = False
        suspects = chosen(suspects, going_on) if going_on.any() else None
    return total * (total > SUSPICION), suspects


def follow(
    before: Suspects | None, measured: Mask, rows: Ints, view: Side, odds: Floats, fusion: Fusion
) -> tuple[Suspects | None, Suspects]:
    """The suspects after a view, and those whose change it has confirmed.

    `rows` are the instances that it leaves under suspicion, with its rows and their summed odds.
    Suspects that it has not `measured` stay so.
    """
    past = nothing(len(rows), len(fusion.axes) - view.factor.shape[1])
    if before is not None:
        at, found = _find(before.rows, rows)
        past.factor[found], past.evidence[found] = (
            before.factor[at[found]],
            before.evidence[at[found]],
        )
        absent = np.flatnonzero(~measured[before.rows])
        rows, odds = np.append(rows, before.rows[absent]), np.append(odds, before.odds[absent])
        past = _stacked(past, Side(before.factor[absent], before.evidence[absent]))
        view = _stacked(view, nothing(len(absent), view.factor.shape[1]))
    everyone = Suspects(rows, fusion.apply(past, view), past.evidence + view.evidence, odds)
    order = np.argsort(rows)
    waiting, confirmed = (
        chosen(everyone, order[(odds[order] >= ALARM) == a]) for a in (False, True)
    )
    return waiting if len(waiting.rows) else None, confirmed


def chosen(suspects: Suspects, which: Ints | Mask) -> Suspects:
    """Some of the suspects, whose rows are in memory."""
    return Suspects(*(values[which] for values in vars(suspects).values()))


def by_block(
    suspects: Suspects | None, blocks: Sequence[slice]
) -> Callable[[slice], Suspects | None]:
    """A function for `tall.spread`: the suspects in one of the blocks, by their places in it."""
    if suspects is None:
        return lambda _: None
    ends = np.searchsorted(suspects.rows, [(rows.start, rows.stop) for rows in blocks]).tolist()
    spans = {rows.start: slice(*pair) for rows, pair in zip(blocks, ends, strict=True)}
    arrays = [tall.shared(values) for values in vars(suspects).values()]

    def among(rows: slice) -> Suspects | None:
        places, *others = (values[spans[rows.start]] for values in arrays)
        return Suspects(places - rows.start, *others) if len(places) else None

    return among


def collected(
    parts: Sequence[tuple[slice, Suspects]], spilled: Tall | None, width: int
) -> Suspects | None:
    """The suspects of some blocks as one. Rows that are `spilled` lie at their block's start."""
    if not parts:
        return None
    rows = np.concatenate([part.rows + block.start for block, part in parts])
    factor, done = tall.empty_here((len(rows), width)), 0
    for block, part in parts:
        count = len(part.rows)
        source, start = (part.factor, 0) if spilled is None else (spilled, block.start)
        factor[done : done + count] = source[start : start + count]
        done += count
    evidence = np.concatenate([part.evidence for _, part in parts])
    return Suspects(rows, factor, evidence, np.concatenate([part.odds for _, part in parts]))


def _stacked(first: Side, second: Side) -> Side:
    return Side(
        np.vstack([first.factor, second.factor]), np.append(first.evidence, second.evidence)
    )


def _find(rising: Ints, wanted: Ints) -> tuple[Ints, Mask]:
    """Where each wanted value is among the rising ones, and whether it is there."""
    at = np.minimum(np.searchsorted(rising, wanted), len(rising) - 1)
    return at, rising[at] == wanted
