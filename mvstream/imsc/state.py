"""What a stream remembers, and what one step tells of itself."""

from dataclasses import field
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from mvstream.frozen import frozen
from mvstream.graph.candidate import Candidate
from mvstream.imsc.settings import Settings
from mvstream.numerics.blocks import Floats, Ints
from mvstream.numerics.tall import Tall
from mvstream.view import Ids

FIRM = 7.5
"""A kernel is firm once its views agree with it by this many deviations on average. Only then does
a view that shows no agreement differ from the rest; among weak views, many show none."""
LEAST_PATIENCE = 3
"""An instance is gone once it has missed this many views in a row, unless others return later."""


@frozen()
class Suspects:
    """Instances that may have changed, each with the row that it would have without its past."""

    rows: Ints
    """Their places among the instances, rising."""
    factor: Tall
    """Rows of U S^½, from the views since the suspicion arose."""
    evidence: Floats
    odds: Floats
    """The log odds of a change, summed over those views."""


@frozen()
class BaseKernel:
    """K = U diag(S) Uᵀ, the weighted mean of some views' kernels."""

    u: Tall
    """(n, r). The columns are orthonormal over the sample that they were fitted on."""
    s: NDArray[np.float64]
    """(r,), falling."""
    evidence: NDArray[np.float32]
    """(n,), the weight of the views that measured each instance. Where it is 0, U's row is 0."""
    mass: float
    """The summed weight of its views, after fading."""
    views: int
    """How many views it holds."""
    newest: int
    """The number of its newest view."""
    active: bool
    """Whether it is part of the consensus."""
    oldest: int = 0
    """The number of its first view, which names it."""
    streak: int = 0
    """How many views it has gained since the leading kernel last gained one."""
    firmness: float = 0.0
    """How far beyond chance its views have agreed with it, in standard deviations, on average."""
    suspects: Suspects | None = None
    labels: NDArray[np.int32] | None = None
    """The labels when it last led, for the instances known then, in case its grouping returns."""

    @property
    def root(self) -> NDArray[np.float32]:
        """S^½."""
        return np.sqrt(self.s, dtype=np.float32)


@frozen()
class Roster:
    """What is known of each cluster, by its number. Every number ever given has an entry."""

    held: NDArray[np.int64]
    """How many of its most recently seen members shape the graph; 0 once it has ended."""
    alive: NDArray[np.bool_]
    """Whether it is still being measured."""
    width: NDArray[np.float32]
    """The usual distance between the halves of its weakest split; NaN until that is known."""
    apart: NDArray[np.float32]
    """The least separation from another cluster that any view has shown; NaN before the first."""
    twin: NDArray[np.int32]
    alike: NDArray[np.int32]
    """For how many views in a row it could not be told from the cluster `twin`."""


@frozen()
class Clustering:
    """The result for the first len(labels) instances: all of them once a step is complete."""

    embedding: Tall
    """Y, (n, c), orthonormal columns."""
    labels: NDArray[np.int32]
    confidence: Tall
    """From 0, on the border between two clusters or with no evidence, to 1."""
    since: Tall
    """The view since which each instance has had its label."""
    previous: Tall
    """The label before that, or −1."""
    roster: Roster
    view: int
    """The last view that it takes into account."""
    leader: int
    """The `oldest` of the kernel that led, or 0 if none did."""
    asked: int
    """The number of clusters that was asked for, or 0 if it was left to the data."""
    open_votes: int
    """How many more votes must confirm a count that was found, before it is settled."""
    candidates: tuple[Candidate, ...] = ()
    """The result of the last vote on the count; empty if a count has been asked for since."""

    @property
    def clusters(self) -> int:
        """The number of clusters in force."""
        return self.asked or int(self.roster.alive.sum())


@frozen()
class State:
    """All that carries the past. `State(settings)` is a stream that has seen no view."""

    settings: Settings
    views: int = 0
    ids: Ids = field(default_factory=lambda: np.empty(0, np.int64))
    """In the order the instances first appeared."""
    named: bool = False
    """Whether any view came with ids."""
    kernels: tuple[BaseKernel, ...] = ()
    clustering: Clustering | None = None
    settled: bool = False
    """Whether the clustering is that of the consensus as it now is."""
    last_seen: NDArray[np.int32] = field(default_factory=lambda: np.empty(0, np.int32))
    """(n,), the last view that measured each instance, or 0."""
    outlier_score: Tall = field(default_factory=lambda: np.empty(0, np.float32))
    """(n,), in that view. Above 1 is an outlier."""
    patience: float = float(LEAST_PATIENCE)
    """How many views in a row an instance may miss and still be expected back."""
    structured: bool = False
    """Whether any view has shown that the data is more than noise."""

    @property
    def living(self) -> NDArray[np.bool_]:
        """(n,), the instances that are still being measured."""
        return self.seen_within(self.patience)

    def seen_within(self, views: float) -> NDArray[np.bool_]:
        """(n,), the instances in one of that many views, up to the last that measured anyone."""
        return self.last_seen > max(self.last_seen.max(initial=0) - views, 0)


@frozen()
class Intake:
    """How one view was taken in. Every value is fit for strict JSON."""

    rows: int
    columns: int
    new_instances: int
    missing_instances: int
    filled_cells: int
    outliers: int
    agreement: float | None
    """With the model before it: 0 for an unrelated view, 1 for the same kernel."""
    weight: float
    """The weight that it has in the consensus: 0 for a view set aside."""
    doubtful: bool
    """No view so far supports it."""
    solvers: dict[str, dict[str, int | float | bool]]
    warnings: tuple[str, ...]
    seconds: dict[str, float]
    """Per stage."""


@frozen()
class ClusterEvent:
    """What became of a cluster. The numbers are None where there is no such cluster."""

    kind: Literal["born", "ended", "split", "merged", "regrouped"]
    source: int | None = None
    target: int | None = None


@frozen()
class Misfit:
    """A new, separate group inside a cluster, which a fixed count leaves no room for."""

    label: int
    size: int


@frozen()
class Outcome:
    """How one clustering went."""

    clusters: int
    sizes: tuple[int, ...]
    """By cluster number."""
    living_sizes: tuple[int, ...]
    moved: int = 0
    """Instances whose label changed."""
    retired: int = 0
    candidates: tuple[Candidate, ...] = ()
    events: tuple[ClusterEvent, ...] = ()
    misfits: tuple[Misfit, ...] = ()
    solvers: dict[str, dict[str, int | float | bool]] = field(default_factory=dict)
    warnings: tuple[str, ...] = ()
    seconds: dict[str, float] = field(default_factory=dict)


def new_roster(count: int) -> Roster:
    """A roster of clusters of which nothing is known yet."""
    unknown, zeros = np.full(count, np.nan, np.float32), np.zeros(count, np.int32)
    return Roster(
        zeros.astype(np.int64), zeros.astype(bool), unknown, unknown.copy(), zeros - 1, zeros
    )
