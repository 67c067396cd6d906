"""A result of the count. It stands alone so that reading a checkpoint imports no algorithm."""

from mvstream.frozen import frozen


@frozen()
class Candidate:
    """A number of clusters that the data supports."""

    clusters: int
    vote: float
    """Its support, as a share of that of all the candidates."""
