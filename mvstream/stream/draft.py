"""A stream with steps that are computed but not yet saved."""

import time
from dataclasses import field, replace
from typing import Any

import numpy as np

from mvstream.errors import TooFewInstancesError
from mvstream.explain.changes import Log, changes_between
from mvstream.explain.members import Index, Members
from mvstream.explain.memory import Memory
from mvstream.explain.upheavals import ARRIVAL_VIEWS, arrivals, clustering_alerts
from mvstream.frozen import frozen
from mvstream.imsc.state import State
from mvstream.store.checkpoint import Checkpoint
from mvstream.store.history import History, as_hashes
from mvstream.store.records import Absorbed, Clustered, Labelled, Reclustered, Step
from mvstream.stream.job import ADJUSTABLE, Adjustments, Plan
from mvstream.stream.running import is_running
from mvstream.view import View

SECONDS_DECIMALS = 4


@frozen()
class Draft:
    """`Draft(State(settings), History())` is a new stream."""

    state: State
    history: History
    memory: Memory = field(default_factory=Memory)
    log: Log = field(default_factory=Log)
    unsaved: tuple[Step, ...] = ()
    """The lines at the end of `history` that no commit has saved."""
    committed: bool = False
    """Whether a commit saved just this state."""
    before_last: "Draft | None" = None
    """The stream without its last view, if a later reading may replace that view."""

    @staticmethod
    def after(checkpoint: Checkpoint) -> "Draft":
        return Draft(
            checkpoint.state, checkpoint.history, checkpoint.memory, checkpoint.log, committed=True
        )

    @property
    def is_clustered(self) -> bool:
        return not self.unsaved or isinstance(self.unsaved[-1], Labelled)

    def checkpoint(self) -> Checkpoint:
        return Checkpoint(self.state, self.history, self.memory, self.log)

    def changed_by(self, adjustments: Adjustments) -> Adjustments:
        """Those of the adjustments that differ from the settings."""
        settings = vars(self.state.settings)
        return {name: value for name, value in adjustments.items() if value != settings[name]}

    def absorb(
        self, view: View, plan: Plan, adjustments: Adjustments, reading: float, **facts: Any
    ) -> "Draft":
        """With one more view, which took `reading` seconds to read. `facts` join its line."""
        # A run that finds nothing new does without these.
        from mvstream.explain.recognition import guides
        from mvstream.explain.spelling import newcomers, spelling_alerts
        from mvstream.imsc.engine import absorb

        start = time.perf_counter() - reading
        found = newcomers(Index(self.state.ids), view)
        alerts = [] if plan.new_ids else spelling_alerts(view.name, found)
        known = guides(self.memory, view) if 2 * found.new > found.checked else None
        state, intake = absorb(_adjusted(self.state, adjustments), view, plan.weight, known)
        told = dict(vars(intake))
        step = Absorbed(
            view=state.views,
            stream=self.history.stream,
            clusters=_count(state),
            measured=view.time,
            alerts=tuple(alerts),
            stages={"read": round(reading, SECONDS_DECIMALS)} | told.pop("seconds"),
            seconds=_since(start),
            **told,
            **facts,
        )
        replaceable = step.period is not None or step.file_hash is not None
        before = replace(self, before_last=None) if replaceable else None
        return replace(self._extended(step), state=state, before_last=before)

    def watch(self, view: View) -> "Draft":
        """With the last view remembered, and its alerts on its line.

        This follows its clustering, if it has one, so that small clusters get their share of rows.
        """
        from mvstream.explain.watch import Verdict, watch

        step, start = self.unsaved[-1], time.perf_counter()
        assert isinstance(step, Absorbed)
        verdict = Verdict(
            step.view, step.new_instances, step.doubtful, not step.weight, is_running(view)
        )
        memory, alerts = watch(
            self.memory, replace(view, name=step.name), Members.of(self.state), verdict
        )
        step = replace(
            step,
            alerts=(*alerts, *step.alerts),
            stages=step.stages | {"watch": _since(start)},
            seconds=_since(start - step.seconds),
        )
        return replace(self._amended(step), memory=memory)

    def cluster(self, adjustments: Adjustments) -> "Draft":
        """With every instance labelled. This completes the last view's line, or adds its own."""
        from mvstream.imsc.engine import cluster

        pending = None if self.is_clustered else self.unsaved[-1]
        last = pending or Step(
            view=self.state.views,
            name=_as_options(self.changed_by(adjustments)),
            stream=self.history.stream,
            clusters=_count(self.state),
        )
        start = time.perf_counter() - last.seconds
        adjusted = _adjusted(self.state, adjustments)
        try:
            state, outcome = cluster(adjusted)
        except TooFewInstancesError as error:
            raise TooFewInstancesError(f"{last.name}: {error}") from None
        before, after = Members.of(self.state), Members.of(state)
        log = self.log.extended(
            changes_between(before, after, outcome.events, last.view, last.dated)
        )
        retired = len(before.ids) - len(after.ids)
        memory = self.memory.only_of(after) if retired else self.memory
        arrived = _arrivals(self.history) if outcome.misfits or outcome.events else 0
        memory, alerts = clustering_alerts(memory, adjusted, outcome, arrived)
        joined: dict[str, Any] = {
            "clusters": outcome.clusters,
            "sizes": outcome.sizes,
            "moved": outcome.moved,
            "living_sizes": outcome.living_sizes,
            "retired": retired,
            "candidates": outcome.candidates,
            "alerts": (*last.alerts, *alerts),
            "solvers": last.solvers | outcome.solvers,
            "warnings": last.warnings + outcome.warnings,
            "stages": last.stages | outcome.seconds,
            "seconds": _since(start),
        }
        values = vars(last) | joined
        draft = (
            self._amended(Clustered(**values)) if pending else self._extended(Reclustered(**values))
        )
        return replace(draft, state=state, log=log, memory=memory)

    def superseding(self, now: History, reading: str) -> "Draft":
        """This earlier draft, knowing all that `now` keeps out and the hash of one more reading."""
        replaced = np.append(now.replaced, as_hashes([reading]))
        history = replace(self.history, rolled_back=now.rolled_back, replaced=replaced)
        return replace(self, history=history)

    def _extended(self, step: Step) -> "Draft":
        """With one more line."""
        history, unsaved = self.history.extended(step), (*self.unsaved, step)
        return replace(self, history=history, unsaved=unsaved, committed=False, before_last=None)

    def _amended(self, step: Step) -> "Draft":
        """With its last line, which is not yet saved, rewritten."""
        return replace(self, history=self.history.amended(step), unsaved=(*self.unsaved[:-1], step))


def _arrivals(history: History) -> int:
    steps = history.last_views(ARRIVAL_VIEWS)
    views = [step for step in steps if isinstance(step, Absorbed) and step.view > 1]
    return arrivals([step.new_instances for step in views], [step.outliers for step in views])


def _count(state: State) -> int:
    """The number of clusters in force; 0 until one is first found."""
    return state.settings.clusters or (state.clustering.clusters if state.clustering else 0)


def _adjusted(state: State, adjustments: Adjustments) -> State:
    return replace(state, settings=replace(state.settings, **adjustments))


def _as_options(adjustments: Adjustments) -> str:
    """The adjustments as they are typed, such as `-k 5`."""
    flags = {name: f"--{name.replace('_', '-')}" for name in adjustments} | {"clusters": "-k"}
    typed = {name: value or ADJUSTABLE[name] for name, value in adjustments.items()}
    return " ".join(f"{flags[name]} {value}" for name, value in typed.items())


def _since(start: float) -> float:
    return round(time.perf_counter() - start, SECONDS_DECIMALS)
