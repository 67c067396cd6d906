"""The outliers of the newest view, and the column in which each is most odd."""

from typing import Any

import numpy as np

from mvstream.explain.details import is_outlier
from mvstream.explain.members import Index, Members
from mvstream.explain.memory import Memory
from mvstream.explain.rows import centre_and_spread, dense
from mvstream.frozen import frozen
from mvstream.imsc.state import State
from mvstream.numerics.blocks import Ints
from mvstream.view import public_ids


@frozen()
class Oddity:
    """A reading, and the median of that column in the instance's cluster."""

    column: str
    value: float
    usual: float


@frozen()
class Outlier:
    id: Any
    label: int
    score: float
    oddity: Oddity | None
    """None if its row is not among those that are remembered, or the view is sparse."""


def newest_outliers(state: State) -> Ints:
    """The places of the outliers in the last view that measured anyone, the most odd first."""
    places = np.flatnonzero(is_outlier(state) & (state.last_seen == state.last_seen.max()))
    return places[np.argsort(-state.outlier_score[places], kind="stable")]


def described(state: State, memory: Memory, places: Ints) -> list[Outlier]:
    """Those of the newest view's outliers, each with its oddest reading."""
    members = Members.of(state)
    oddities: list[Oddity | None] = [None] * len(places)
    for feed in memory.feeds:
        if feed.view == state.last_seen.max() and not feed.sample.sparse:
            sample, labels = feed.sample.labelled(members)
            for at, row in enumerate(Index(sample.ids).find(state.ids[places]).tolist()):
                if row >= 0:
                    values = dense(sample.rows[row])
                    usual, spread = centre_and_spread(dense(sample.rows[labels == labels[row]]))
                    gaps = np.nan_to_num(np.abs(values - usual) / np.where(spread, spread, np.inf))
                    if gaps[column := int(gaps.argmax())]:
                        name = sample.columns.name(column)
                        oddities[at] = Oddity(name, float(values[column]), float(usual[column]))
    facts = (public_ids(state.ids[places]), members.labels[places], state.outlier_score[places])
    return list(map(Outlier, *(each.tolist() for each in facts), oddities))
