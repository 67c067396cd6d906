"""Incremental multi-view spectral clustering (Zhou et al. 2019)."""
