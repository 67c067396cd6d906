"""Bounds past which input is refused, before anything is allocated for it."""

MAX_ROWS = 100_000_000
MAX_DENSE_COLUMNS = 1_000_000
MAX_SPARSE_COLUMNS = 100_000_000
MAX_CLUSTERS = 2_000
MAX_VIEW_BYTES = 500 * 10**9
MAX_ID_BYTES = 256

LEAST_WEIGHT, MOST_WEIGHT = 1e-6, 1e6
"""Of one view, where the others have 1."""
