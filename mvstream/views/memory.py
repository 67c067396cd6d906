"""Views of data that is already in memory."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from numbers import Real
from typing import Any

import numpy as np

from mvstream.errors import BadInputError
from mvstream.view import View, is_sparse
from mvstream.views.catalog import Request, described
from mvstream.views.ids import canonical_ids
from mvstream.views.matrices import REAL_KINDS, checked_view, column_names
from mvstream.views.options import ReadOptions


def as_views(data: Any) -> Iterator[View]:
    """The views in an iterable, a 3-D stack, a mapping or a MuData. One matrix is one view."""
    if _is_mudata(data):
        data = data.mod
    if isinstance(data, Mapping):
        named = ((str(name), matrix) for name, matrix in data.items())
    else:
        matrices = [data] if _is_one_view(data) else data
        named = ((f"view {number}", matrix) for number, matrix in enumerate(matrices, 1))
    name = None
    for name, matrix in named:
        if _is_mudata(matrix):
            yield from (as_view(part, f"{name}/{key}") for key, part in matrix.mod.items())
        else:
            yield as_view(matrix, name)
    if name is None:
        raise BadInputError("no views were given; give a list of one or more matrices")


def as_view(data: Any, name: str, ids: Any = None) -> View:
    """A view of an array, nested lists, a sparse matrix, a frame or an AnnData. Nothing is changed.

    Unless `ids` is given, a frame's index names the rows; the default index 0, 1, … does not.
    """
    if _is_mudata(data):
        raise BadInputError(
            f"{name}: is a MuData, with a view for each modality; give each of its `mod`"
        )
    if hasattr(data, "to_frame"):
        data = data.to_frame()
    names = None
    if hasattr(data, "obs_names"):
        ids = data.obs_names.to_numpy() if ids is None else ids
        data, names = _annotated_values(data, name), data.var_names
    elif hasattr(data, "iloc"):
        ids = _index_ids(data.index) if ids is None else ids
        if any(dtype.kind not in REAL_KINDS for dtype in data.dtypes):
            return _table_view(data.reset_index(drop=True), name, ids)
        data, names = _frame_values(data), None if _counts_from_0(data.columns) else data.columns
    elif _is_arrow(data):
        return _table_view(data, name, ids)
    elif not is_sparse(data):
        data = _array(data, name)
    view = checked_view(name, data, None if ids is None else canonical_ids(ids, name))
    return view if names is None else replace(view, columns=column_names(lambda: names, view))


def _is_mudata(data: Any) -> bool:
    return hasattr(data, "obs_names") and hasattr(data, "mod")


def _is_arrow(data: Any) -> bool:
    """Whether it is a polars frame, an Arrow table or the like."""
    return hasattr(data, "__arrow_c_stream__") or hasattr(data, "collect_schema")


def _is_one_view(data: Any) -> bool:
    if isinstance(data, list | tuple):
        return bool(data) and all(map(_is_row, data)) and len(set(map(len, data))) == 1
    return getattr(data, "ndim", 3) < 3 or hasattr(data, "obs_names") or _is_arrow(data)


def _is_row(item: Any) -> bool:
    if isinstance(item, list | tuple):
        return bool(item) and _is_number_or_none(item[0])
    return isinstance(item, np.ndarray) and item.ndim == 1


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
    return value is None or isinstance(value, Real | np.bool_)


def _counts_from_0(index: Any) -> bool:
    return (getattr(index, "start", None), getattr(index, "step", None)) == (0, 1)


def _index_ids(index: Any) -> Any:
    return None if _counts_from_0(index) and index.name is None else index.to_numpy()


def _annotated_values(data: Any, name: str) -> Any:
    if data.X is None:
        raise BadInputError(f"{name}: the AnnData has no X; give one of its layers or `obsm`")
    matrix = data.X.to_memory() if hasattr(data.X, "to_memory") else data.X  # if it is on disk
    return matrix if is_sparse(matrix) else np.asarray(matrix)


def _frame_values(frame: Any) -> Any:
    if {getattr(dtype, "fill_value", None) for dtype in frame.dtypes} == {0}:
        return frame.sparse.to_coo()
    values = frame.to_numpy()
    return frame.to_numpy(np.float64, na_value=np.nan) if values.dtype.kind == "O" else values


def _table_view(frame: Any, name: str, ids: Any) -> View:
    """A frame that holds more than numbers, or has no index, is read as a table in a file is."""
    from mvstream.views.tables.arrow import frame_grid
    from mvstream.views.tables.catalog import table_entries

    options = ReadOptions(id_column=None if ids is None else "none")
    entry = table_entries(frame_grid(name, frame), Request(options))[0]
    values = entry.load()
    ids = entry.ids.load() if entry.ids else ids
    view = checked_view(
        name, values, None if ids is None else canonical_ids(ids, name), entry.notes
    )
    return described(view, entry)
