"""Run a stream: read views, compute, commit. It shows nothing, and yields what there is to show."""
