"""Steps that are computed but not yet saved, with their lines for the history."""

import time
from dataclasses import dataclass
from datetime import UTC, datetime

from mvstream.errors import TooFewInstancesError
from mvstream.imsc.state import State
from mvstream.store.checkpoint import Checkpoint
from mvstream.store.history import History, Record
from mvstream.view import View


@dataclass(frozen=True)
class Draft:
    """A stream some steps past `history`. `Draft(State(settings), History())` is a new one."""

    state: State
    history: History
    records: tuple[Record, ...] = ()

    @staticmethod
    def after(checkpoint: Checkpoint) -> "Draft":
        return Draft(checkpoint.state, checkpoint.history)

    @property
    def is_clustered(self) -> bool:
        return not self.records or self.records[-1]["sizes"] is not None

    def absorb(
        self, view: View, digest: str, weight: float = 1.0, reading: float = 0.0, **facts: object
    ) -> "Draft":
        """With one more view, which took `reading` seconds to read. `facts` join its line."""
        from mvstream.imsc.engine import absorb  # a run that finds nothing new does without it

        start = time.perf_counter() - reading
        state, intake = absorb(self.state, view, weight)
        record = line(self.history, state.views, view.name, digest, "taken") | vars(intake) | facts
        record |= {
            "clusters": state.settings.clusters,
            "sizes": None,
            "moved": None,
            "warnings": list(intake.warnings),
            "seconds": round(time.perf_counter() - start, 4),
            "stages": {"read": round(reading, 4)} | intake.seconds,
        }
        return Draft(state, self.history, (*self.records, record))

    def cluster(self, clusters: int | None = None) -> "Draft":
        """With every instance labelled. This completes the last view's line, or adds its own."""
        from mvstream.imsc.engine import cluster

        start = time.perf_counter()
        if self.is_clustered:
            earlier = self.records
            record = line(self.history, self.state.views, f"-k {clusters}", None, "reclustered")
            record |= {"weight": None, "agreement": None, "doubtful": False}
        else:
            earlier, record = self.records[:-1], self.records[-1]
        try:
            state, outcome = cluster(self.state, clusters)
        except TooFewInstancesError as error:
            raise TooFewInstancesError(f"{record['name']}: {error}") from None
        record = record | {
            "clusters": state.settings.clusters,
            "sizes": list(outcome.sizes),
            "moved": outcome.moved,
            "solvers": record.get("solvers", {}) | outcome.solvers,
            "warnings": [*record.get("warnings", ()), *outcome.warnings],
            "seconds": round(record.get("seconds", 0) + time.perf_counter() - start, 4),
            "stages": record.get("stages", {}) | outcome.seconds,
        }
        return Draft(state, self.history, (*earlier, record))

    def checkpoint(self) -> Checkpoint:
        """What there is to save, once the draft is clustered."""
        return Checkpoint(self.state, self.history.extended(self.records))


def line(history: History, view: int | None, name: str, digest: str | None, status: str) -> Record:
    """The keys that every line has."""
    return {
        "view": view,
        "name": name,
        "status": status,
        "hash": digest,
        "time": datetime.now(UTC).isoformat(timespec="seconds"),
        "stream": history.stream,
    }
