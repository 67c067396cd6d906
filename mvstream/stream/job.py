"""What a run is asked to do, and what it tells as it goes."""

from collections.abc import Generator
from dataclasses import dataclass, field
from pathlib import Path
from typing import TypeAlias

from mvstream.errors import MvstreamError
from mvstream.store.history import Record
from mvstream.store.layout import results_folder
from mvstream.views.options import ReadOptions


@dataclass(frozen=True)
class Job:
    """The options of a run, named as on the command line."""

    path: Path
    reading: ReadOptions = field(default_factory=ReadOptions)
    out: Path | None = None
    name: str | None = None
    weight: float = 1.0
    clusters: int | None = None
    wait: float = 0.0
    again: bool = False
    final_only: bool = False
    dry_run: bool = False

    @property
    def results(self) -> Path:
        return self.out or results_folder(self.path)


@dataclass(frozen=True)
class Started:
    """Work on a view has begun."""

    name: str


@dataclass(frozen=True)
class Finished:
    """What became of a view. One that was taken in is committed before this is told."""

    record: Record
    error: MvstreamError | None = None


Events: TypeAlias = Generator[Started | Finished, None, None]
