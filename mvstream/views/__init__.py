"""Turn files, pipes and in-memory data into views."""
