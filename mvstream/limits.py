"""Bounds past which input is refused, before anything is allocated for it."""

MAX_ROWS = 1_000_000_000
MAX_DENSE_COLUMNS = 1_000_000
MAX_SPARSE_COLUMNS = 100_000_000
MAX_CLUSTERS = 2_000
MAX_VIEW_BYTES = 500 * 10**9
MAX_ID_BYTES = 256
MAX_PIVOT_CELLS = 250_000_000
"""A pivoted table is dense, so this many cells take 2 GB."""
MAX_NAMED_COLUMNS = 250_000
"""A wider view goes without column names, which would take longer to read than its values."""
MAX_NAMED_PIXELS = 10_000_000
"""More pixels than this are matched by position: their coordinates would outweigh their values."""

LEAST_WEIGHT, MOST_WEIGHT = 1e-6, 1e6
"""Of one view, where the others have 1."""

TELLING_COLUMNS = 8
"""A cluster's profile lists so many columns, unless more are asked for."""

LEAST_RANK, MOST_RANK = 64, 512
"""Of a kernel. Under the first, accuracy falls; past the second, the cost grows for no gain."""


def rank_for(clusters: int) -> int:
    """The rank that leaves two directions for each cluster."""
    return min(max(LEAST_RANK, 2 * clusters), MOST_RANK)
