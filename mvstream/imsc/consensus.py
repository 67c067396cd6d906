"""The points that are clustered: the rows of the consensus kernel's factor."""

from dataclasses import replace
from functools import cached_property

import numpy as np

from mvstream.factor.idle import idle_group, with_idle_axis
from mvstream.frozen import frozen
from mvstream.graph.nodes import Coordinates
from mvstream.imsc.fusion import fuse
from mvstream.imsc.missing import complete
from mvstream.imsc.state import BaseKernel, State
from mvstream.numerics.blocks import Floats, Ints, Mask, unit_rows
from mvstream.numerics.tall import shared

FRESH_SHARE = 0.6
"""An instance with under this share of the most evidence that any has is new, or has changed."""
FAINT = np.float32(1e-30)
"""The evidence of an instance that only kernels set aside have measured."""


@frozen(eq=False)
class Consensus:
    """The mean of the active kernels."""

    kernel: BaseKernel
    idle: Mask | None
    """The instances that have only ever given blank rows, if they are enough for a group."""
    unit: bool
    """Whether points are scaled to length 1, as the cosine graph needs."""

    @cached_property
    def placed(self) -> Mask:
        """The instances that have a point."""
        return (self.kernel.evidence > 0) | (False if self.idle is None else self.idle)

    def fresh(self, rows: Ints) -> Mask:
        """Whether each of these instances came, or changed, well after the stream began."""
        evidence = self.kernel.evidence[rows]
        return evidence < FRESH_SHARE * evidence.max()

    @cached_property
    def points(self) -> Coordinates:
        """Gives rows of U S^½, and is fit for `tall.spread`."""
        u, root, unit = shared(self.kernel.u), self.kernel.root, self.unit
        idle = None if self.idle is None else shared(self.idle)

        def points(rows: Ints | slice) -> Floats:
            x = u[rows] * root
            x = unit_rows(x) if unit else x
            return x if idle is None else with_idle_axis(x, idle[rows])

        return points


def consensus_of(state: State, rank: int, rng: np.random.Generator) -> Consensus:
    """Instances that only the kernels set aside have measured are placed by those."""
    kernel = fuse([k for k in state.kernels if k.active], rank, rng)
    for other in state.kernels:
        if (only := (kernel.evidence == 0) & (other.evidence > 0)).any():
            kernel = replace(complete(kernel, other), evidence=kernel.evidence + FAINT * only)
    idle = idle_group((kernel.evidence == 0) & (state.last_seen > 0), state.living)
    return Consensus(kernel, idle, state.settings.graph == "cosine")
