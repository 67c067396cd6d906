"""Take in the views one at a time, and match their rows to instances."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from mvstream.errors import BadInputError, TooFewInstancesError
from mvstream.factor.fit import Reading, joined
from mvstream.factor.intake import fit_view
from mvstream.numerics.blocks import map_blocks
from mvstream.numerics.instances import match_instances
from mvstream.numerics.stopwatch import Stopwatch
from mvstream.rmvc.joint import Joint, join
from mvstream.rmvc.settings import Settings
from mvstream.view import Ids, View, view_notes


@dataclass(frozen=True)
class Batch:
    """All that is kept of the views."""

    ids: Ids
    names: tuple[str, ...]
    varying: list[int]
    """The places among `names` of the views in `joint`."""
    joint: Joint
    filled_cells: int
    warnings: tuple[str, ...]

    @property
    def title(self) -> str:
        """The views, for a message."""
        return _title(self.names)


def gather(
    views: Iterable[View], settings: Settings, rng: np.random.Generator, watch: Stopwatch
) -> Batch:
    """Factor each view before the next is asked for, then join the factors."""
    ids: Ids = np.zeros(0, np.int64)
    named, filled = False, 0
    names: list[str] = []
    readings: list[Reading] = []
    warnings, varying, places = [], [], []
    for view in views:
        watch.lap("read")
        ids, rows = match_instances(ids, named, view)
        own = np.random.default_rng([settings.seed, len(readings), 1])
        fitted = fit_view(view, settings.rank, settings.values, settings.kernel, own)
        notes = [*view_notes(view, named, constant=fitted.reader is None), *fitted.notes]
        if reader := fitted.reader:
            width = max(reader.width, 2 * settings.rank)
            readings.append(joined(map_blocks(reader.__getitem__, len(rows), width)))
            varying.append(len(names))
            places.append(rows)
            filled += int(readings[-1].gaps.sum())
        warnings += [f"{view.name}: {note}" for note in notes]
        names.append(view.name)
        named = named or view.ids is not None
        watch.lap("factor")
    if not names:
        raise BadInputError("there is no view to cluster; give at least one")
    if not readings:
        raise TooFewInstancesError(
            f"{_title(tuple(names))}: every column is constant, so no instances can be told apart; "
            "give a view that varies"
        )
    joint = join(readings, places, len(ids), settings.kernel == "prepared", rng)
    return Batch(ids, tuple(names), varying, joint, filled, tuple(warnings))


def _title(names: tuple[str, ...]) -> str:
    return names[0] + (f" and {len(names) - 1} more" if len(names) > 1 else "")
