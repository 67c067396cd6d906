"""Time the stages of a computation."""

from dataclasses import dataclass, field
from time import perf_counter


@dataclass
class Stopwatch:
    """`lap(stage)` books the time since the last lap to that stage."""

    seconds: dict[str, float] = field(default_factory=dict)
    last: float = field(default_factory=perf_counter)

    def lap(self, stage: str) -> None:
        before, self.last = self.last, perf_counter()
        self.seconds[stage] = round(self.seconds.get(stage, 0) + self.last - before, 4)
