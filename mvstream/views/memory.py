"""Views of data that is already in memory."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from mvstream.errors import BadInputError
from mvstream.view import View
from mvstream.views.ids import canonical_ids
from mvstream.views.matrices import REAL_KINDS, checked_view, is_sparse


def as_views(data: Any) -> Iterator[View]:
    """The views in an iterable, a 3-D stack or a mapping by name; a lone matrix is one view."""
    if isinstance(data, Mapping):
        named = ((str(name), matrix) for name, matrix in data.items())
    else:
        matrices = [data] if getattr(data, "ndim", 3) < 3 else data
        named = ((f"view {number}", matrix) for number, matrix in enumerate(matrices, 1))
    name = None
    for name, matrix in named:
        yield as_view(matrix, name)
    if name is None:
        raise BadInputError("no views were given; give a list of one or more matrices")


def as_view(data: Any, name: str, ids: Any = None) -> View:
    """A view of an array, nested lists, a sparse matrix or a data frame. Nothing is changed.

    Unless `ids` is given, a frame's index names the rows; the default index 0, 1, … does not.
    """
    if hasattr(data, "to_frame"):
        data = data.to_frame()
    if hasattr(data, "columns") and hasattr(data, "iloc"):
        ids = _index_ids(data.index) if ids is None else ids
        data = _frame_values(data, name)
    elif not is_sparse(data):
        data = _array(data, name)
    return checked_view(name, data, None if ids is None else canonical_ids(ids, name))


def _array(data: Any, name: str) -> Any:
    try:
        array = np.asarray(data)
    except (ValueError, TypeError) as error:
        raise BadInputError(
            f"{name}: is not a matrix; give rows of numbers, all of one length"
        ) from error
    if array.dtype.kind in REAL_KINDS and np.any(mask := getattr(data, "mask", False)):
        return np.where(mask, np.nan, array)
    if array.dtype.kind == "O" and array.ndim and all(map(_is_number_or_none, array.flat)):
        return array.astype(np.float64)
    return array


def _is_number_or_none(value: Any) -> bool:
    return value is None or isinstance(value, int | float | np.integer | np.floating)


def _index_ids(index: Any) -> Any:
    counts_rows = (getattr(index, "start", None), getattr(index, "step", None)) == (0, 1)
    return None if counts_rows and index.name is None else index.to_numpy()


def _frame_values(frame: Any, name: str) -> Any:
    if {getattr(dtype, "fill_value", None) for dtype in frame.dtypes} == {0}:
        return frame.sparse.to_coo()
    for column, dtype in frame.dtypes.items():
        if dtype.kind not in REAL_KINDS:
            raise BadInputError(
                f"{name}: the column '{column}' holds {dtype}, not real numbers; "
                "drop it, or make it the index"
            )
    values = frame.to_numpy()
    return frame.to_numpy(np.float64, na_value=np.nan) if values.dtype.kind == "O" else values
