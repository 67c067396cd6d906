"""Measure mvstream beside its peers. docs/benchmarks.md holds the results."""
