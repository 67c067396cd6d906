"""A stream with steps that are computed but not yet saved."""

import time
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from mvstream.errors import TooFewInstancesError
from mvstream.imsc.state import State
from mvstream.store.checkpoint import Checkpoint
from mvstream.store.history import History, as_hashes
from mvstream.store.records import Absorbed, Clustered, Labelled, Reclustered, Step
from mvstream.stream.job import Adjustments
from mvstream.view import View

SECONDS_DECIMALS = 4


@dataclass(frozen=True)
class Draft:
    """`Draft(State(settings), History())` is a new stream."""

    state: State
    history: History
    unsaved: tuple[Step, ...] = ()
    """The lines at the end of `history` that no commit has saved."""
    committed: bool = False
    """Whether a commit saved just this state."""
    before_last: "Draft | None" = None
    """The stream without its last view, if a later reading may replace that view."""

    @staticmethod
    def after(checkpoint: Checkpoint) -> "Draft":
        return Draft(checkpoint.state, checkpoint.history, committed=True)

    @property
    def is_clustered(self) -> bool:
        return not self.unsaved or isinstance(self.unsaved[-1], Labelled)

    def checkpoint(self) -> Checkpoint:
        return Checkpoint(self.state, self.history)

    def changed_by(self, adjustments: Adjustments) -> Adjustments:
        """Those of the adjustments that differ from the settings."""
        settings = vars(self.state.settings)
        return {name: value for name, value in adjustments.items() if value != settings[name]}

    def absorb(
        self, view: View, weight: float, adjustments: Adjustments, reading: float, **facts: Any
    ) -> "Draft":
        """With one more view, which took `reading` seconds to read. `facts` join its line."""
        from mvstream.imsc.engine import absorb  # a run that finds nothing new does without it

        start = time.perf_counter() - reading
        state, intake = absorb(_adjusted(self.state, adjustments), view, weight)
        told = dict(vars(intake))
        step = Absorbed(
            view=state.views,
            stream=self.history.stream,
            clusters=state.settings.clusters,
            measured=view.time,
            stages={"read": round(reading, SECONDS_DECIMALS)} | told.pop("seconds"),
            seconds=_since(start),
            **told,
            **facts,
        )
        replaceable = step.period is not None or step.file_hash is not None
        before = replace(self, before_last=None) if replaceable else None
        return Draft(state, self.history.extended(step), (*self.unsaved, step), before_last=before)

    def cluster(self, adjustments: Adjustments) -> "Draft":
        """With every instance labelled. This completes the last view's line, or adds its own."""
        from mvstream.imsc.engine import cluster

        pending = None if self.is_clustered else self.unsaved[-1]
        last = pending or Step(
            view=self.state.views,
            name=_as_options(self.changed_by(adjustments)),
            stream=self.history.stream,
            clusters=self.state.settings.clusters,
        )
        start = time.perf_counter() - last.seconds
        try:
            state, outcome = cluster(
                _adjusted(self.state, adjustments), adjustments.get("clusters")
            )
        except TooFewInstancesError as error:
            raise TooFewInstancesError(f"{last.name}: {error}") from None
        joined: dict[str, Any] = {
            "clusters": state.settings.clusters,
            "solvers": last.solvers | outcome.solvers,
            "warnings": last.warnings + outcome.warnings,
            "stages": last.stages | outcome.seconds,
            "seconds": _since(start),
        }
        values = vars(last) | vars(outcome) | joined
        if pending:
            step = Clustered(**values)
            steps = (*self.unsaved[:-1], step)
            return Draft(state, self.history.amended(step), steps, before_last=self.before_last)
        own = Reclustered(**values)
        return Draft(state, self.history.extended(own), (*self.unsaved, own))

    def superseding(self, now: History, reading: str) -> "Draft":
        """This earlier draft, knowing all that `now` keeps out and the hash of one more reading."""
        replaced = np.append(now.replaced, as_hashes([reading]))
        history = replace(self.history, rolled_back=now.rolled_back, replaced=replaced)
        return replace(self, history=history)


def _adjusted(state: State, adjustments: Adjustments) -> State:
    """With the adjustments made, but for the number of clusters, which `cluster` changes."""
    others = {name: value for name, value in adjustments.items() if name != "clusters"}
    return replace(state, settings=replace(state.settings, **others))


def _as_options(adjustments: Adjustments) -> str:
    """The adjustments as they are typed, such as `-k 5`."""
    flags = {name: f"--{name.replace('_', '-')}" for name in adjustments} | {"clusters": "-k"}
    return " ".join(f"{flags[name]} {value}" for name, value in adjustments.items())


def _since(start: float) -> float:
    return round(time.perf_counter() - start, SECONDS_DECIMALS)
