"""A result of the count. It stands alone so that reading a checkpoint imports no algorithm."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Candidate:
    """A number of clusters that the data supports."""

    clusters: int
    vote: float
    """Its support, as a share of that of all the candidates."""
