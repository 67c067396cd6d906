"""The settings of a stream. docs/settings.md says what each does and costs."""

from typing import Literal

from mvstream.errors import SettingsError
from mvstream.frozen import frozen
from mvstream.limits import MAX_CLUSTERS, rank_for
from mvstream.validation import Values, bounded, validate


@frozen()
class Settings:
    """`update` may change `clusters`, `half_life` and `retire_after`; `init` fixes the others.

    None stands for a value worked out from the data, or for "never".
    """

    clusters: int | None = bounded(None, 2, MAX_CLUSTERS)
    seed: int = bounded(0, 0, 2**63 - 1)
    half_life: float | None = bounded(None, 0.1)
    retire_after: int | None = bounded(None, 1)
    values: Values = "auto"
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

    def kept_rank(self, clusters: int = 0) -> int:
        """The cap on the rank of every kernel. `clusters` is the count in force, if it was
        found."""
        return self.rank or rank_for(self.clusters or clusters)

    def __post_init__(self) -> None:
        validate(self)
        if self.half_life is not None and self.fusion == "alternating":
            raise SettingsError(
                "half_life needs fusion = 'agreement'; 'alternating' fades by lambda1"
            )
