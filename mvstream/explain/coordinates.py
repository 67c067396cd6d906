"""The coordinates in which a feed's rows are compared: those of the engine's own map."""

from dataclasses import dataclass

import numpy as np

from mvstream.explain.memory import Sample
from mvstream.explain.rows import Rows, centre_and_spread, dense
from mvstream.imsc.settings import Settings
from mvstream.numerics.blocks import Floats


@dataclass(frozen=True)
class _Map:
    centre: Floats
    spread: Floats

    def transform(self, rows: Rows) -> Floats:
        return np.nan_to_num((dense(rows) - self.centre) / self.spread).astype(np.float32)


def fitted_map(sample: Sample, settings: Settings) -> _Map | None:
    centre, spread = centre_and_spread(dense(sample.rows))
    return _Map(centre, np.where(spread > 0, spread, 1)) if spread.any() else None
