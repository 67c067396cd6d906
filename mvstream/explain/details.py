"""What the stream knows of each instance, beyond its label and its confidence."""

import numpy as np

from mvstream.imsc.state import State
from mvstream.numerics.blocks import Mask
from mvstream.numerics.tall import Tall


def is_outlier(state: State) -> Mask:
    """For each instance, whether the last view that measured it found it odd."""
    return np.greater(state.outlier_score[:], 1)


def details(state: State) -> dict[str, Tall]:
    """The columns that `labels --details` adds."""
    assert state.clustering is not None
    return {
        "last_seen": state.last_seen,
        "since": state.clustering.since,
        "previous": state.clustering.previous,
        "outlier": is_outlier(state),
        "outlier_score": state.outlier_score,
    }
