"""Everything that is written to disk: the checkpoint, its lock and the result files."""
