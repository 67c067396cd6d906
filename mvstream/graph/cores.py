"""The cores of the clusters: where a row's nearest cluster mean tells all that its nodes would.

Among many rows, most lie deep inside a cluster. Comparing those with the means alone is many times
faster than searching the anchors. How deep is deep enough is measured on the graph's sample.
"""

import numpy as np

from mvstream.frozen import frozen
from mvstream.numerics.blocks import Floats, Ints, Mask, squared_norms, unit_rows
from mvstream.numerics.kmeans import group_means
from mvstream.numerics.neighbours import rows_by_cell

MISLABELLED = 5e-4
"""At most this share of the sampled rows in a core may have another label from their nodes. With
none allowed, one stray row in thousands would halve a core."""
UNLIKE, TOLERANCE = 0.01, 0.05
"""At most the first share of them may differ from the core by more than the second: in confidence,
or in their values over the length of the core's."""
FEWEST_MEMBERS = 200
"""Fewer sampled rows cannot vouch for a core."""


@frozen(eq=False)
class Cores:
    """All is by cluster."""

    means: Floats
    """Of length 1, as the points are."""
    depth: Floats
    """A row is in the core if its cosine with this mean leads all others by this. It is infinite
    for a cluster without a core."""
    confidence: Floats
    values: Floats

    def find(self, x: Floats) -> tuple[Ints, Mask]:
        """Each point's nearest cluster, and whether it is in the core of that."""
        nearest, depth = _depths(x, self.means)
        return nearest, depth >= self.depth[nearest]


def fit_cores(x: Floats, labels: Ints, confidence: Floats, values: Floats) -> Cores | None:
    """From some points and what their nodes gave them. None if no cluster has a core."""
    count = int(labels.max()) + 1
    means = unit_rows(group_means(x, labels, count))
    nearest, depth = _depths(x, means)
    cores = Cores(
        means,
        np.full(count, np.inf, np.float32),
        np.zeros(count, np.float32),
        np.zeros((count, values.shape[1]), np.float32),
    )
    for label, members in enumerate(rows_by_cell(nearest, count)):
        if len(members) < FEWEST_MEMBERS:
            continue
        rows = members[np.argsort(-depth[members])]
        deeper = rows[: len(rows) // 2]
        sure, usual = confidence[deeper].mean(), values[deeper].mean(axis=0)
        unlike = np.abs(confidence[rows] - sure) > TOLERANCE
        unlike |= squared_norms(values[rows] - usual) > TOLERANCE**2 * (usual @ usual)
        sizes = np.arange(1, len(rows) + 1)
        fits = np.cumsum(labels[rows] != label) <= MISLABELLED * sizes
        fits &= (np.cumsum(unlike) <= UNLIKE * sizes) & (sizes >= FEWEST_MEMBERS) & ~unlike
        if fits.any():
            cores.depth[label] = depth[rows[fits][-1]]
            cores.confidence[label], cores.values[label] = sure, usual
    return cores if np.isfinite(cores.depth).any() else None


def _depths(x: Floats, means: Floats) -> tuple[Ints, Floats]:
    """The mean with the highest cosine, and by how much that leads the next."""
    cosines = x @ means.T
    nearest, rows = cosines.argmax(axis=1), np.arange(len(x))
    best = cosines[rows, nearest]
    cosines[rows, nearest] = -1
    return nearest, best - np.ascontiguousarray(cosines.T).max(axis=0)
