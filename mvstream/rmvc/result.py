"""What robust clustering returns."""

from typing import Any

import numpy as np

from mvstream.frozen import frozen
from mvstream.graph.candidate import Candidate
from mvstream.numerics.blocks import Floats, Ints, Mask
from mvstream.view import Ids


@frozen()
class Result:
    """For n instances and m views."""

    ids: Ids
    views: tuple[str, ...]
    labels: Ints
    """(n,), from 0 by falling cluster size."""
    outlier_score: Floats
    """(n,), the largest over the views of 1 / α, scaled so that above 1 is an outlier."""
    alpha: Floats
    """(n, m), the weights α of Eq. 8 as multiples of each view's median; 0 for an absent row."""
    flags: Mask
    """(n, m), the rows that are outliers in their view."""
    representation: Floats
    """(n, d), the rows of U in an orthonormal basis, its strongest direction first."""
    objective: tuple[float, ...]
    """Eq. 7 for each sampled instance, at the start and after each round."""
    converged: bool
    structured: bool
    """False if the data cannot be told from noise."""
    candidates: tuple[Candidate, ...]
    """By falling vote. Noise has none."""
    filled_cells: int
    warnings: tuple[str, ...]
    seconds: dict[str, float]
    """For each stage."""

    @property
    def clusters(self) -> int:
        """The number of clusters."""
        return int(self.labels.max()) + 1

    @property
    def outlier(self) -> Mask:
        """(n,), the instances that are outliers in any view."""
        return np.asarray(self.flags.any(axis=1))

    def summary(self) -> dict[str, Any]:
        """Everything but the values for each instance, as JSON can hold it."""
        missing, flagged = (self.alpha == 0).sum(axis=0), self.flags.sum(axis=0)
        return {
            "instances": len(self.ids),
            "clusters": self.clusters,
            "structured": self.structured,
            "sizes": np.bincount(self.labels).tolist(),
            "candidates": [{"clusters": c.clusters, "vote": c.vote} for c in self.candidates],
            "outliers": int(self.outlier.sum()),
            "views": [
                {"name": name, "missing": int(missing[v]), "outliers": int(flagged[v])}
                for v, name in enumerate(self.views)
            ],
            "filled_cells": self.filled_cells,
            "converged": self.converged,
            "rounds": len(self.objective) - 1,
            "objective": list(self.objective),
            "warnings": list(self.warnings),
            "seconds": {**self.seconds, "total": round(sum(self.seconds.values()), 4)},
        }
