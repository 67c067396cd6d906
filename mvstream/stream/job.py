"""What a run is asked to do, and what it tells as it goes."""

from collections.abc import Generator, Mapping
from dataclasses import field
from pathlib import Path
from typing import Any, TypeAlias

from mvstream.errors import MvstreamError
from mvstream.explain.alerts import Alert
from mvstream.frozen import frozen
from mvstream.store.layout import results_folder
from mvstream.store.records import Record
from mvstream.views.options import ReadOptions

ADJUSTABLE = {"clusters": "auto", "half_life": "none", "retire_after": "never"}
"""The settings that may change within a stream, each with the word that stands for its None.

An option of `init` and `update` has the same name.
"""

Adjustments: TypeAlias = Mapping[str, Any]
"""New values for some of those. One that is absent stays as it is, so None is a value too."""


@frozen()
class Plan:
    """How the driver treats the views of one run, from the command line or from Python."""

    name: str | None = None
    weight: float = 1.0
    adjustments: Adjustments = field(default_factory=dict)
    again: bool = False
    new_ids: bool = False
    final_only: bool = False


@frozen()
class Job:
    """A run on files. The options are named as on the command line."""

    path: Path
    plan: Plan = field(default_factory=Plan)
    reading: ReadOptions = field(default_factory=ReadOptions)
    out: Path | None = None
    keep_results: int | None = None
    wait: float = 0.0
    dry_run: bool = False
    scheduler: str | None = None

    @property
    def results(self) -> Path:
        return self.out or results_folder(self.path)


@frozen()
class Unusable:
    """An input or a view that cannot be offered to the driver."""

    name: str
    error: MvstreamError


@frozen()
class Started:
    """Work on a view has begun."""

    name: str


@frozen()
class Finished:
    """What became of a view. One that was taken in is committed before this is told."""

    record: Record
    error: MvstreamError | None = None
    alerts: tuple[Alert, ...] = ()
    """The record's alerts, but for those that the reading which it replaces had raised."""


Events: TypeAlias = Generator[Started | Finished, None, None]
