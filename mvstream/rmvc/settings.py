"""The settings of robust clustering. docs/settings.md says what each does and costs."""

from typing import Literal

from mvstream.frozen import frozen
from mvstream.limits import MAX_CLUSTERS, MAX_ROWS
from mvstream.validation import Values, bounded, validate

FEWEST_NEIGHBOURS, MOST_NEIGHBOURS, EDGES = 10, 25, 600_000
"""The neighbours of each row fall from the most to the fewest as the edges pass that number."""
ROWS_PER_CLUSTER = 10
"""The sample has at least this many rows for each cluster that is asked for."""


@frozen()
class Settings:
    """Without `clusters`, the count is worked out from the data."""

    clusters: int | None = bounded(None, 2, MAX_CLUSTERS)
    seed: int = bounded(0, 0, 2**63 - 1)
    values: Values = "auto"
    kernel: Literal["prepared", "linear"] = "prepared"
    rank: int = bounded(64, 2, 4 * MAX_CLUSTERS)
    basis: int = bounded(16, 2, 4 * MAX_CLUSTERS)
    sample: int = bounded(4000, 100, MAX_ROWS)
    graph: Literal["joint", "mutual"] = "joint"
    neighbours: int | None = bounded(None, 1, 1000)
    fusion: float = bounded(2.0, 0, 1e4)
    labelling: Literal["best", "tree"] = "best"
    tolerance: float = bounded(1e-6, 0)
    rounds: int = bounded(50, 1, 10_000)

    @property
    def sample_size(self) -> int:
        """The most instances that Eq. 7 is solved on."""
        return max(self.sample, ROWS_PER_CLUSTER * (self.clusters or 0))

    def neighbours_for(self, n: int) -> int:
        """k for n distinct rows: many steady a small graph, and a large one needs only few."""
        return self.neighbours or min(max(EDGES // n, FEWEST_NEIGHBOURS), MOST_NEIGHBOURS)

    def __post_init__(self) -> None:
        validate(self)
