"""What a scaling makes of a block of rows."""

from dataclasses import field
from typing import Any

import numpy as np

from mvstream.frozen import frozen
from mvstream.numerics.blocks import Floats, Ints, Mask


@frozen(eq=False)
class Scaled:
    """A block on a common scale, whatever its units, number type and storage were."""

    values: Any
    """float32: a CSR array for a sparse view, else an array."""
    gaps: Ints
    """For each row, how many of its cells were unknown."""
    measured: Mask
    """The rows that hold a measurement."""
    blank: Mask
    """The rows that hold only zeros or a code, where that is no measurement."""
    size: Floats
    """Each sparse row's sum of absolute values; each dense row's largest, in deviations."""
    unknown: Ints = field(default_factory=lambda: np.empty(0, np.intp))
    """For a dense view, the flat places of the unknown cells."""


def as_array(block: Any) -> Any:
    """The block, dense."""
    return block if isinstance(block, np.ndarray) else block.toarray()
