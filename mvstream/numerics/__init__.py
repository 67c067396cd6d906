"""Functions on arrays, shared by the incremental and the robust method."""
