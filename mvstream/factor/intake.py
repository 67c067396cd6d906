"""The global part of reading a view, which both methods share: a sample, a map, and what to say."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from mvstream.factor.dense import DenseScaling
from mvstream.factor.fit import Kernel, Reading, ViewMap, fit_map, fit_scaling, joined
from mvstream.factor.links import as_neighbourhoods, links_of
from mvstream.factor.sample import Sample, draw_sample
from mvstream.factor.sparse import SparseScaling, as_csr, is_mostly_zero
from mvstream.frozen import frozen
from mvstream.numerics import tall
from mvstream.numerics.blocks import Ints, Mask, map_blocks, row_blocks
from mvstream.numerics.rows import arranged, row_width
from mvstream.numerics.vectors import ENTRY_WIDTH, is_rising
from mvstream.validation import Values
from mvstream.view import View

TURNED_DOWN = 0.5
"""A column with less than this weight is reported as turned down."""


@frozen(eq=False)
class Reader:
    """A view with its map. `reader[start:stop]` is those rows, read through the map."""

    view: View
    """For a graph of links, its matrix holds the instances' neighbourhoods."""
    map: ViewMap
    sample: Sample
    sampled: Reading
    """The sample, through the map."""
    seed: int

    @property
    def width(self) -> int:
        """The values that a raw row holds."""
        return row_width(self.view.matrix)

    def __getitem__(self, rows: slice) -> Reading:
        if len(self.sample.rows) == self.view.matrix.shape[0]:
            return _part(self.sampled, rows)
        return self.map.read_rows(self.view.matrix, rows, self.seed)

    def by_instance(
        self, places: Ints, n: int, blocks: Sequence[slice]
    ) -> Callable[[slice], tuple[Ints, Reading | None]]:
        """A function that is fit for `tall.spread`, given the instance of each row, among n.

        For one of the blocks of instances, it gives the places in the block of those that the view
        has, and their rows if there are any.
        """
        has = np.zeros(n, bool)
        has[places] = True
        order = None if is_rising(places) else _order(places, has)
        starts, marks = tall.starts_of(has, blocks), tall.shared(has)
        view_map, seed, sampled, matrix = self.map, self.seed, None, None
        if len(self.sample.rows) == len(places):
            sampled = self.sampled if order is None else _part(self.sampled, order)
        else:
            matrix = arranged(self.view.matrix, order)

        def read(block: slice) -> tuple[Ints, Reading | None]:
            at, start = np.flatnonzero(marks[block]), starts[block.start]
            rows = slice(start, start + len(at))
            if not len(at):
                return at, None
            return at, _part(sampled, rows) if sampled else view_map.read_rows(matrix, rows, seed)

        return read


def _part(reading: Reading, rows: slice | Ints) -> Reading:
    return Reading(*(values[rows] for values in vars(reading).values()))


def _order(places: Ints, has: Mask) -> Ints:
    """`np.argsort` of distinct places, in linear time. `has` marks them."""
    order = np.empty(len(has), places.dtype)
    for rows in row_blocks(len(places), ENTRY_WIDTH):
        order[places[rows]] = np.arange(rows.start, rows.stop)
    return order if len(places) == len(has) else order[has]


@frozen(eq=False)
class Fitted:
    """What became of a view."""

    reader: Reader | None
    """None if the view tells no instances apart."""
    notes: tuple[str, ...] = ()
    """What the user should hear of the values that are taken for missing."""


def fit_view(
    view: View,
    rank: int,
    values: Values,
    kernel: Kernel,
    rng: np.random.Generator,
    needed: Mask | None = None,
) -> Fitted:
    """Check a view and fit its map. The sample includes some of the `needed` rows."""
    sample = draw_sample(view, rng, needed)
    if kernel == "prepared" and (links := _links(view, values)) is not None:
        view, values = as_neighbourhoods(view, links), "links"
        sample = draw_sample(view, rng, needed)
    if values in ("auto", "sparse") and not view.categories and is_mostly_zero(sample.values):
        sample = replace(sample, values=as_csr(sample.values))  # once, not at every use
    view_map = fit_map(sample.values, rank, rng, view.categories, values, kernel)
    if view_map is None:
        return Fitted(None)
    seed, width = int(rng.integers(2**62)), max(row_width(sample.values), 2 * rank)
    read = partial(view_map.read_rows, sample.values, seed=seed)
    sampled = joined(map_blocks(read, len(sample.rows), width))
    return Fitted(
        Reader(view, view_map, sample, sampled, seed), tuple(_missing_notes(view_map.scaling))
    )


def treatment(view: View, values: Values = "auto") -> list[str]:
    """In words, how a view would be scaled. The first phrase starts with the name of its kind."""
    rng = np.random.default_rng(0)
    sample = draw_sample(view, rng)
    if _links(view, values) is not None:
        return ["links: each instance is described by those within two links of it"]
    scaling = fit_scaling(sample.values, rng, view.categories, values)
    if scaling is None:
        return ["constant: it would change nothing"]
    if isinstance(scaling, SparseScaling):
        return ["sparse: tf-idf and rows of length 1; an empty row is missing"]
    kind = "counts: rows divided by their totals, and" if scaling.by_depth else "numbers:"
    counts = {
        "skewed columns logged": len(scaling.logged),
        "columns of small counts, with their ties broken": len(scaling.coarse),
        "constant columns left out": view.matrix.shape[1] - len(scaling.columns),
        "columns turned down as unrelated to the rest": (
            0 if scaling.weights is None else np.sum(scaling.weights < TURNED_DOWN)
        ),
    }
    details = [f"{words}: {count}" for words, count in counts.items() if count]
    return [f"{kind} columns standardised", *details, *_missing_notes(scaling)]


def _links(view: View, values: Values) -> object:
    return links_of(view, forced=values == "links") if values in ("auto", "links") else None


def _missing_notes(scaling: DenseScaling | SparseScaling) -> list[str]:
    if isinstance(scaling, SparseScaling):
        return []
    what = [f"cells of {code:g}" for code in scaling.codes] + [
        "rows of zeros"
    ] * scaling.zero_is_blank
    return [f"{each} lie far from the other values, so they are taken for missing" for each in what]
