"""What a stream remembers of its feeds. A feed is the views that have one set of columns."""

import json
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mvstream.explain.members import UNLABELLED, Members
from mvstream.explain.rows import Rows, computable, csr, narrowest
from mvstream.frozen import frozen
from mvstream.numerics.blocks import Ints
from mvstream.view import Ids, View, is_sparse

MOST_FEEDS = 12
"""Each feed adds about 5 ms to the reading and writing of a checkpoint."""
FEED_BYTES = 4 << 20
MEMORY_BYTES = 4 * FEED_BYTES
"""With the ids and names. A larger memory would slow down the update of a small stream."""


@frozen()
class Columns:
    """What a view says of its columns."""

    width: int
    names_json: NDArray[np.uint8] | None = None
    categories: NDArray[np.int32] | None = None
    """As in `View`."""

    @staticmethod
    def of(view: View) -> "Columns":
        text = view.columns and json.dumps(view.columns).encode()
        return Columns(
            int(view.matrix.shape[1]),
            np.frombuffer(text, np.uint8) if text else None,
            np.array(view.categories, np.int32) if view.categories else None,
        )

    @cached_property
    def names(self) -> list[str] | None:
        return None if self.names_json is None else json.loads(self.names_json.tobytes())

    def name(self, column: int) -> str:
        """Columns without names are numbered from 1, as the reading options number them."""
        return self.names[column] if self.names else f"column {column + 1}"

    def part(self, kept: Ints) -> "Columns":
        """With only those columns."""
        names = np.frombuffer(json.dumps(list(map(self.name, kept))).encode(), np.uint8)
        return Columns(len(kept), names, None if self.categories is None else self.categories[kept])

    def is_category(self, column: int) -> bool:
        return self.categories is not None and bool(self.categories[column] >= 0)


@frozen()
class Sample:
    """Raw rows of some instances: a dense matrix in `values`, or the three arrays of a CSR one."""

    columns: Columns
    ids: Ids
    values: NDArray[Any]
    indices: Ints | None = None
    starts: Ints | None = None

    @staticmethod
    def of(columns: Columns, ids: Ids, rows: Rows) -> "Sample":
        if not is_sparse(rows):
            return Sample(columns, ids, narrowest(rows))
        indices, starts = rows.indices.astype(np.int32), rows.indptr.astype(np.int32)
        return Sample(columns, ids, narrowest(rows.data), indices, starts)

    @property
    def sparse(self) -> bool:
        return self.indices is not None

    @cached_property
    def rows(self) -> Rows:
        values = computable(self.values)
        if not self.sparse:
            return values
        return csr((values, self.indices, self.starts), shape=(len(self.ids), self.columns.width))

    def first_rows(self, count: int) -> Rows:
        """`rows[:count]`, without converting the others."""
        return self.rows[:count] if self.sparse else computable(self.values[:count])

    @property
    def row_bytes(self) -> int:
        return self.values.nbytes + (0 if self.indices is None else self.indices.nbytes)

    def part(self, rows: Ints) -> "Sample":
        """With only those rows."""
        if np.array_equal(rows, np.arange(len(self.ids))):
            return self
        return Sample.of(self.columns, self.ids[rows], self.rows[rows])

    def labelled(self, members: Members) -> tuple["Sample", Ints]:
        """The rows of the instances that have a label, and those labels."""
        labels = members.labels_of(self.ids)
        kept = np.flatnonzero(labels != UNLABELLED)
        return self.part(kept), labels[kept]


@frozen()
class Feed:
    """The latest sound row of some instances, and how the feed has behaved of late."""

    sample: Sample
    view: int
    """The number of the newest view whose rows are in the sample."""
    name_json: str
    """That view's name. As JSON, HDF5 can store it even if it is not UTF-8."""
    offered: int
    """The number of its newest view, sound or not."""
    trusted: bool
    """Whether the sample is from a view that was not set aside."""
    running: bool
    """Whether its newest view was of a period that had not ended."""
    row_counts: Ints
    """Of its recent views."""
    shifts: NDArray[np.float32]
    """(recent views, columns): how far each column moved in each view, in spreads."""
    faults_json: str = "{}"
    """For each fault of its newest view, how many views in a row have had it."""

    @property
    def name(self) -> str:
        return json.loads(self.name_json)

    @property
    def size(self) -> int:
        names = self.sample.columns.names_json
        extra = self.shifts.nbytes + (0 if names is None else names.nbytes)
        return self.sample.row_bytes + self.sample.ids.nbytes + extra


@frozen()
class Memory:
    """`Memory()` is that of a new stream."""

    feeds: tuple[Feed, ...] = ()
    """Newest first."""
    setting_aside: bool = False
    """Whether the last view was set aside."""
    misfit_steps: int = 0
    """For how many settled steps in a row a group has had no cluster of its own."""
    misfit_told: bool = False
    """Whether that has raised its alert."""

    def with_feed(self, feed: Feed, instead_of: Feed | None) -> "Memory":
        """Past the bounds, the feeds that were set aside are forgotten first, then the oldest."""
        feeds = [feed, *(other for other in self.feeds if other is not instead_of)]
        ranked = sorted(feeds, key=lambda each: each is not feed and not each.trusted)
        totals = np.cumsum([each.size for each in ranked[:MOST_FEEDS]])
        kept = ranked[: max(1, int(np.sum(totals <= MEMORY_BYTES)))]
        return replace(self, feeds=tuple(sorted(kept, key=lambda each: -each.offered)))

    def only_of(self, members: Members) -> "Memory":
        """Without the rows of the instances that the stream has dropped."""
        feeds = [
            replace(feed, sample=feed.sample.part(kept))
            for feed in self.feeds
            if len(kept := np.flatnonzero(members.find(feed.sample.ids) >= 0))
        ]
        return replace(self, feeds=tuple(feeds))
