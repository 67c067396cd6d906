"""The value that readers give to the engines."""

from typing import Any, Protocol, TypeAlias

import numpy as np
from numpy.typing import NDArray

from mvstream.errors import BadInputError
from mvstream.frozen import frozen

Ids: TypeAlias = NDArray[Any]
"""Distinct row names: int64 if each is a plainly written integer, else UTF-8 bytes (dtype S)."""


class Matrix(Protocol):
    """Instances × features: an array, a canonical CSR array, or a file read on demand.

    `matrix[start:stop]` is a real-valued numpy array, or a CSR array if the matrix is one. Several
    threads may slice at once.
    """

    @property
    def shape(self) -> tuple[int, ...]: ...

    def __getitem__(self, rows: slice, /) -> Any: ...


@frozen()
class View:
    """One measurement of the instances. Without ids, rows are matched by position."""

    name: str
    matrix: Matrix
    ids: Ids | None = None
    notes: tuple[str, ...] = ()
    """What the reader decided that the user should hear of, such as turning the matrix."""
    columns: tuple[str, ...] | None = None
    """The name of each column, if the file gives them."""
    time: str | None = None
    """When it was measured, in ISO 8601, if the data says so."""
    period: str | None = None
    """Names the span of a log that it sums up. A later reading of the log may correct it."""
    linked: bool = False
    """Whether its data lies outside the named file, whose timestamps then say nothing about it."""
    categories: tuple[int, ...] | None = None
    """For each column, the number of the column of categories that it indicates, or −1.

    None if no column is an indicator. An indicator is 0 or 1, or NaN where the category is missing;
    where rows were aggregated, it is the share of an instance's rows that had the category.
    """
    finite: bool = False
    """Whether a pass has found that it holds neither NaN nor infinity, which spares another."""


@frozen()
class Refusal:
    """Stands in place of a view that cannot be read, so that those after it still can be."""

    name: str
    error: BadInputError


def is_sparse(data: Any) -> bool:
    """Tell a scipy sparse matrix without importing scipy."""
    return hasattr(data, "tocsr")


def public_ids(ids: Ids) -> NDArray[Any]:
    """A copy as users expect it: integers, or text."""
    return np.strings.decode(ids, "utf-8") if ids.dtype.kind == "S" else ids.copy()


def view_notes(view: View, named: bool, constant: bool) -> list[str]:
    """What to tell the user of a view. `named` is whether an earlier one had ids."""
    notes = list(view.notes)
    if named and view.ids is None:
        notes.append("it has no ids, so its rows are matched to the instances by position")
    if constant:
        notes.append("every column is constant, so it changes nothing; is the sensor dead?")
    return notes
