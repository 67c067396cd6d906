"""Of several feeds of one width and without names, find the one that some rows are from."""

from collections.abc import Sequence

import numpy as np

from mvstream.explain.memory import Feed
from mvstream.explain.recognition import COMPARED_COLUMNS, COMPARED_ROWS
from mvstream.explain.rows import Rows, centre_and_spread, dense_columns
from mvstream.numerics.blocks import Ints, spaced
from mvstream.numerics.neighbours import nearest
from mvstream.view import is_sparse

MOSTLY_ZERO = 0.2
"""Rows with under this share filled are known better by which columns they fill than by values."""
CLEARLY_NEARER, CLEARLY_LIKELIER = 0.97, 0.9
"""An older feed is chosen over a newer one only if it has under these shares of that one's
distance or perplexity. The perplexity of a few short rows is the less certain."""
FARTHEST = 1e6
"""In spreads. Clipping here keeps squared distances within float32."""


def likest(feeds: Sequence[Feed], rows: Rows) -> Feed:
    """`feeds` has the newest first."""
    filled = _filled(rows)
    if len(filled) < MOSTLY_ZERO * rows.shape[0] * rows.shape[1]:
        gaps, margin = [_perplexity(feed, filled) for feed in feeds], CLEARLY_LIKELIER
    else:
        gaps, margin = _distances(feeds, rows), CLEARLY_NEARER
    return next(f for f, gap in zip(feeds, gaps, strict=True) if margin * gap <= min(gaps))


def _filled(rows: Rows) -> Ints:
    """The column of each value that is neither zero nor missing."""
    if is_sparse(rows):
        return rows.indices[~np.isnan(rows.data)]
    return np.nonzero(np.nan_to_num(rows))[1]


def _perplexity(feed: Feed, filled: Ints) -> float:
    """Of the filled columns, given how often the feed fills each."""
    known = np.sort(_filled(feed.sample.rows))
    counts = known.searchsorted(filled, "right") - known.searchsorted(filled)
    shares = (counts + 1) / (len(known) + feed.sample.columns.width)
    return float(np.exp(-np.log(shares).sum() / max(len(filled), 1)))


def _distances(feeds: Sequence[Feed], rows: Rows) -> list[float]:
    """The mean distance from the rows to their nearest in each feed, in units common to all."""
    columns = spaced(rows.shape[1], COMPARED_COLUMNS)
    blocks = [dense_columns(feed.sample.rows[:COMPARED_ROWS], columns) for feed in feeds]
    spread = np.median([np.nan_to_num(centre_and_spread(block)[1]) for block in blocks], axis=0)
    own = dense_columns(rows, columns)
    centre, unit = centre_and_spread(own)[0], np.where(spread > 0, spread, np.inf)
    own, *blocks = (
        np.nan_to_num(np.clip((x - centre) / unit, -FARTHEST, FARTHEST)).astype(np.float32)
        for x in (own, *blocks)
    )
    rng = np.random.default_rng(0)
    return [float(np.sqrt(nearest(own, block, 1, rng)[1]).mean()) for block in blocks]
