"""The settings of a stream. docs/settings.md says what each does and costs."""

from dataclasses import dataclass
from typing import Literal

from mvstream.errors import SettingsError
from mvstream.limits import MAX_CLUSTERS
from mvstream.validation import bounded, validate


@dataclass(frozen=True)
class Settings:
    """Fixed by `init`, except `clusters`. None stands for a value worked out from the data."""

    clusters: int = bounded(2, 2, MAX_CLUSTERS)
    seed: int = bounded(0, 0, 2**63 - 1)
    half_life: float | None = bounded(None, 0.1)
    kernel: Literal["prepared", "fourier"] = "prepared"
    rank: int | None = bounded(None, 2, 4 * MAX_CLUSTERS)
    fusion: Literal["agreement", "alternating"] = "agreement"
    base_kernels: int = bounded(5, 1, 16)
    lambda1: float = bounded(1.0, 0)
    lambda2: float = bounded(0.0, 0)
    graph: Literal["cosine", "kernel"] = "cosine"
    neighbours: int | None = bounded(None, 1, 1000)
    gamma: float = bounded(0.0, 0)
    labelling: Literal["best", "rotation"] = "best"

    @property
    def kept_rank(self) -> int:
        """The cap on the rank of every kernel."""
        return self.rank or min(max(64, 2 * self.clusters), 512)

    def __post_init__(self) -> None:
        validate(self)
        if self.half_life is not None and self.fusion == "alternating":
            raise SettingsError(
                "half_life needs fusion = 'agreement'; 'alternating' fades by lambda1"
            )
