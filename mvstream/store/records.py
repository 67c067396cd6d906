"""The lines of the history, as values. Their fields are the keys that docs/commands.md lists."""

import json
from dataclasses import field, fields, is_dataclass
from datetime import UTC, datetime
from typing import Any, ClassVar, TypeAlias

from mvstream.explain.alerts import Alert
from mvstream.frozen import frozen
from mvstream.graph.candidate import Candidate

Solvers: TypeAlias = dict[str, dict[str, int | float | bool]]


def now() -> str:
    """The time in UTC, as ISO 8601."""
    return datetime.now(UTC).isoformat(timespec="seconds")


@frozen(kw_only=True)
class Step:
    """What every saved line has."""

    status: ClassVar[str]
    nulls: ClassVar[tuple[str, ...]] = ()
    """Keys that this kind of line has no value for, and prints as null."""

    view: int
    name: str
    time: str = field(default_factory=now)
    stream: str
    clusters: int
    solvers: Solvers = field(default_factory=dict)
    warnings: tuple[str, ...] = ()
    alerts: tuple[Alert, ...] = ()
    seconds: float = 0.0
    stages: dict[str, float] = field(default_factory=dict)

    @property
    def dated(self) -> str:
        """When its data was measured, if the data says so; else when the step was taken."""
        return getattr(self, "measured", None) or self.time


@frozen(kw_only=True)
class Absorbed(Step):
    """A view was taken in. Unless the line is a `Clustered`, the labels were left for later."""

    status = "taken"
    nulls = ("agreement", "measured", "sizes", "moved")

    hash: str
    rows: int
    columns: int
    new_instances: int
    missing_instances: int
    filled_cells: int
    outliers: int = 0
    agreement: float | None
    weight: float
    doubtful: bool
    measured: str | None = None
    file: str | None = None
    """The table or log that it came from, which may be offered again with more in it."""
    file_bytes: int | None = None
    file_hash: str | None = None
    period: str | None = None
    sample_ids: tuple[str, ...] | None = None
    """Some of a period's ids, which tell its log from another site's."""
    replaces: str | None = None
    """The hash of the earlier reading whose place it took."""


@frozen(kw_only=True)
class Labelled(Step):
    """A step that ended with every instance labelled."""

    sizes: tuple[int, ...]
    moved: int
    living_sizes: tuple[int, ...] = ()
    """Empty in a line of format 1."""
    retired: int = 0
    candidates: tuple[Candidate, ...] = ()


@frozen(kw_only=True)
class Clustered(Absorbed, Labelled):
    """A view was taken in, and every instance was labelled."""


@frozen(kw_only=True)
class Reclustered(Labelled):
    """Settings changed without a view, and every instance was labelled again."""

    status = "reclustered"
    nulls = ("hash", "weight", "agreement")

    doubtful: bool = False


@frozen(kw_only=True)
class PassedOver:
    """A view that the stream has already dealt with. Such a line is printed, and never saved."""

    nulls: ClassVar[tuple[str, ...]] = ("view",)

    view: int | None
    name: str
    status: str
    hash: str
    time: str = field(default_factory=now)
    stream: str


@frozen(kw_only=True)
class Failed:
    """A view that could not be used. Such a line is printed, and never saved."""

    nulls: ClassVar[tuple[str, ...]] = ("view", "hash")

    name: str
    status: str
    time: str = field(default_factory=now)
    stream: str
    error: str


Record: TypeAlias = Step | PassedOver | Failed


def as_json(record: Record) -> dict[str, Any]:
    """The line as plain data. A field that is None is left out, unless it is one of `nulls`."""
    values = {"view": None, "name": record.name, "status": record.status} | {
        key: list(map(_plain, value)) if isinstance(value, tuple) else value
        for key, value in vars(record).items()
        if value is not None
    }
    return values | {key: None for key in record.nulls if key not in values}


def _plain(item: Any) -> Any:
    return dict(vars(item)) if is_dataclass(item) else item


def encode(values: dict[str, Any]) -> bytes:
    """One line of strict JSON."""
    return json.dumps(values, allow_nan=False).encode() + b"\n"


def decode(line: bytes) -> Step:
    """A saved line. A field that is newer than the line gets its default."""
    values = json.loads(line)
    kind: type[Step] = Reclustered
    if values["status"] == Absorbed.status:
        kind = Absorbed if values["sizes"] is None else Clustered
    known = {spec.name: values[spec.name] for spec in fields(kind) if spec.name in values}
    typed: dict[str, Any] = {k: tuple(v) if isinstance(v, list) else v for k, v in known.items()}
    for key, item in (("alerts", Alert), ("candidates", Candidate)):
        if key in typed:
            typed[key] = tuple(item(**each) for each in typed[key])
    return kind(**typed)
