"""Take in the views, and match their rows to instances."""

from collections.abc import Iterable, Iterator
from dataclasses import fields, replace

import numpy as np

from mvstream.errors import BadInputError, TooFewInstancesError
from mvstream.factor.dense import varying_columns
from mvstream.factor.intake import Fitted, Reader, fit_view
from mvstream.factor.sparse import SparseScaling
from mvstream.frozen import frozen
from mvstream.numerics.blocks import Ints, map_blocks, parallel
from mvstream.numerics.instances import match_instances
from mvstream.numerics.stopwatch import Stopwatch
from mvstream.rmvc.joint import Factor, Joint, join
from mvstream.rmvc.settings import Settings
from mvstream.view import Ids, View, view_notes

SMALL_CELLS, GROUP_VIEWS = 1 << 20, 8
"""Up to the second number of views, each with at most the first of cells, are held at once."""


@frozen(eq=False)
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
    """Factor the views, then join the factors. Only copies of small views are held meanwhile."""
    ids: Ids = np.zeros(0, np.int64)
    named, filled = False, 0
    names: list[str] = []
    factors: list[Factor] = []
    warnings, varying, places, sparse = [], [], [], []
    for view, fitted in _fitted(views, settings, watch):
        ids, rows = match_instances(ids, named, view)
        notes = [*view_notes(view, named, constant=fitted.reader is None), *fitted.notes]
        if reader := fitted.reader:
            factor, gaps = _read(reader, settings.rank)
            factors.append(factor)
            varying.append(len(names))
            places.append(rows)
            sparse.append(isinstance(reader.map.scaling, SparseScaling))
            filled += gaps
        warnings += [f"{view.name}: {note}" for note in notes]
        names.append(view.name)
        named = named or view.ids is not None
        watch.lap("factor")
    if not names:
        raise BadInputError("there is no view to cluster; give at least one")
    if not factors:
        raise TooFewInstancesError(
            f"{_title(tuple(names))}: every column is constant, so no instances can be told apart; "
            "give a view that varies"
        )
    for v, rows in enumerate(places):  # one at a time, so that only one is held twice
        factors[v] = _by_instance(factors[v], rows, len(ids))
    joint = join(factors, np.array(sparse), settings.kernel == "prepared", rng)
    return Batch(ids, tuple(names), varying, joint, filled, tuple(warnings))


def _fitted(
    views: Iterable[View], settings: Settings, watch: Stopwatch
) -> Iterator[tuple[View, Fitted]]:
    """Each view with its map. A view's draws follow from how many views before it vary."""
    varying = 0

    def fit(turn: tuple[int, View]) -> Fitted:
        rng = np.random.default_rng([settings.seed, turn[0], 1])
        return fit_view(turn[1], settings.rank, settings.values, settings.kernel, rng)

    for group in _groups(views):
        watch.lap("read")
        maps = list(parallel(fit, list(enumerate(group, varying))))
        varying += sum(fitted.reader is not None for fitted in maps)
        yield from zip(group, maps, strict=True)


def _groups(views: Iterable[View]) -> Iterator[list[View]]:
    """Copies of some small views, to be fitted side by side, or any other view alone.

    The fit of one small view is too brief to share out among threads.
    """
    group: list[View] = []
    for view in views:
        x = view.matrix
        if isinstance(x, np.ndarray) and x.size <= SMALL_CELLS and varying_columns(x).any():
            group.append(replace(view, matrix=x.copy()))
            if len(group) == GROUP_VIEWS:
                yield group
                group = []
        else:
            yield from filter(None, (group, [view]))
            group = []
    if group:
        yield group


def _read(reader: Reader, rank: int) -> tuple[Factor, int]:
    """All of a view's rows through its map, and the number of cells that were filled."""
    n, like = reader.view.matrix.shape[0], reader.sampled
    kept = {spec.name: getattr(like, spec.name) for spec in fields(Factor)}
    kept = {name: np.empty((n, *each.shape[1:]), each.dtype) for name, each in kept.items()}

    def read(rows: slice) -> int:
        reading = reader[rows]
        for name, values in kept.items():
            values[rows] = getattr(reading, name)
        return int(reading.gaps.sum())

    return Factor(**kept), sum(map_blocks(read, n, max(reader.width, 2 * rank)))


def _by_instance(factor: Factor, places: Ints, n: int) -> Factor:
    """Each row at its place among the n instances. Those that the view lacks are zero."""
    if np.array_equal(places, np.arange(n)):
        return factor
    spread = [np.zeros((n, *each.shape[1:]), each.dtype) for each in vars(factor).values()]
    for target, values in zip(spread, vars(factor).values(), strict=True):
        target[places] = values
    return Factor(*spread)


def _title(names: tuple[str, ...]) -> str:
    return names[0] + (f" and {len(names) - 1} more" if len(names) > 1 else "")
