"""What a stream remembers, and what one step tells of itself."""

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from mvstream.imsc.settings import Settings
from mvstream.view import Ids


@dataclass(frozen=True)
class BaseKernel:
    """K = U diag(S) Uᵀ, the weighted mean of some views' kernels."""

    u: NDArray[np.float32]
    """(n, r), orthonormal columns."""
    s: NDArray[np.float64]
    """(r,), falling."""
    evidence: NDArray[np.float32]
    """(n,), the part of `mass` that measured each instance. Where it is 0, U's row is 0."""
    mass: float
    """The summed weight of its views, after fading."""
    views: int
    """How many views it holds."""
    newest: int
    """The number of its newest view."""
    active: bool
    """Whether it is part of the consensus."""


@dataclass(frozen=True)
class Clustering:
    """The result for the first len(labels) instances: all of them once a step is complete."""

    embedding: NDArray[np.float32]
    """Y, (n, c), orthonormal columns."""
    labels: NDArray[np.int32]
    confidence: NDArray[np.float32]
    """From 0, on the border between two clusters, to 1."""


@dataclass(frozen=True)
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


@dataclass(frozen=True)
class Intake:
    """How one view was taken in. Every value is fit for strict JSON."""

    rows: int
    columns: int
    new_instances: int
    missing_instances: int
    filled_cells: int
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


@dataclass(frozen=True)
class Outcome:
    """How one clustering went. Every value is fit for strict JSON."""

    sizes: tuple[int, ...]
    moved: int
    """Instances whose label changed."""
    solvers: dict[str, dict[str, int | float | bool]]
    warnings: tuple[str, ...]
    seconds: dict[str, float]
