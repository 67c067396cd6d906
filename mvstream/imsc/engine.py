"""One step of the stream (Algorithm 2): take a view into the base kernels, then cluster."""

from mvstream.imsc.clustering import cluster
from mvstream.imsc.intake import absorb

__all__ = ["absorb", "cluster"]
