"""Cells held by Arrow: Parquet, Feather, data frames and large text tables.

`to_numpy` and `pyarrow.array` are avoided, because they import pandas, which takes 0.4 s.
"""

from collections.abc import Callable, Sequence
from itertools import accumulate
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from mvstream.errors import BadInputError
from mvstream.frozen import frozen
from mvstream.numerics.blocks import current_threads, parallel
from mvstream.views.matrices import check_shape
from mvstream.views.tables.grid import Coded, Grid, Places, coded, head_rows, spelled

BATCH_ROWS = 8192
"""Columns are turned into rows in batches of this many, which stay in cache."""


@frozen()
class ArrowCells:
    table: pa.Table
    as_written: Callable[[int], pa.ChunkedArray] | None = None
    """Reads a column of a text table again, since its numbers no longer tell 007 from 7."""

    def __len__(self) -> int:
        return self.table.num_rows

    def is_parsed(self, at: int) -> bool:
        return _is_real(self.table.field(at).type)

    def texts(self, at: int) -> Coded:
        column = self.as_written(at) if self.as_written and self.is_parsed(at) else self.table[at]
        if pa.types.is_nested(column.type) or isinstance(column.type, pa.BaseExtensionType):
            return coded(_spelled(column))
        distinct = column.dictionary_encode(null_encoding="encode").combine_chunks()
        levels = coded(
            _spelled(distinct.dictionary), _is_text(column.type) and not column.null_count
        )
        codes: Any = np.from_dlpack(distinct.indices)
        return Coded(levels.codes[codes], levels.levels)

    def numbers(self, columns: Sequence[int], decimal: str | None) -> NDArray[Any] | None:
        table = self.table.select(list(columns))
        if len(columns) == 1 and _is_list(table.field(0).type):
            return _lists_as_matrix(table.column(0))
        if len(columns) == 1 and pa.types.is_string(table.field(0).type) and decimal != ",":
            try:
                table = table.cast(pa.schema([table.field(0).with_type(pa.float64())]))
            except pa.ArrowInvalid:
                return None
        return matrix_of(table) if all(map(_is_real, table.schema.types)) else None

    def take(self, rows: Places) -> "ArrowCells":
        return ArrowCells(self.table.take(_integers(rows)))


def parquet_grid(name: str, content: bytes) -> Grid:
    from pyarrow import parquet

    pa.set_cpu_count(current_threads())
    reader = parquet.ParquetFile(pa.BufferReader(content), page_checksum_verification=True)
    return table_grid(name, reader.read())


def feather_grid(name: str, content: bytes) -> Grid:
    table = pa.ipc.open_file(pa.BufferReader(content)).read_all()
    table.validate(full=True)  # Arrow trusts the offsets in the file
    return table_grid(name, table)


def frame_grid(name: str, frame: Any) -> Grid:
    """The grid of a pandas or polars frame, or of anything else that offers Arrow data."""
    try:
        table = pa.table(frame.collect() if hasattr(frame, "collect") else frame)  # if it is lazy
    except (pa.ArrowException, ValueError, TypeError) as error:
        cause = " ".join(map(str, error.args)).splitlines()[0]
        raise BadInputError(
            f"{name}: is not a table of numbers and text ({cause}); mend that column"
        ) from error
    return table_grid(name, table)


def table_grid(name: str, table: pa.Table) -> Grid:
    check_shape(name, table.shape, sparse=False)
    table, index = _with_index(table)
    while any(map(pa.types.is_struct, table.schema.types)):
        table = table.flatten()
    names = table.column_names
    table = pa.Table.from_arrays([_simplified(column) for column in table.columns], names)
    lists = [at for at, kind in enumerate(table.schema.types) if _is_list(kind)]
    top = table.slice(0, head_rows(len(names))).columns
    for at in lists:
        top[at] = ["0.5"] * len(top[at])  # any fraction makes it count as a measurement
    head = zip(
        *(cells if isinstance(cells, list) else _spelled(cells) for cells in top), strict=True
    )
    return Grid(
        name,
        len(names),
        [[cell.strip() for cell in row] for row in head],
        lambda _start, _numeric, _decimal: ArrowCells(table),
        names,
        index=[at for at, column in enumerate(names) if column in index],
        lengths={at: _list_length(table.column(at)) for at in lists},
    )


def _with_index(table: pa.Table) -> tuple[pa.Table, list[str]]:
    """The names of the pandas index's columns. A range is stored as metadata, so it is added."""
    names = []
    for level in (table.schema.pandas_metadata or {}).get("index_columns", ()):
        if isinstance(level, str):
            names.append(level)
        elif level["name"] is not None or (level["start"], level["step"]) != (0, 1):
            values = np.arange(level["start"], level["stop"], level["step"])
            if len(values) == table.num_rows:  # else a later tool kept stale metadata
                taken = level["name"] is None or level["name"] in table.column_names
                names.append("__index_level_0__" if taken else str(level["name"]))
                table = table.append_column(names[-1], _integers(values))
    return table, names


def _simplified(column: pa.ChunkedArray) -> pa.ChunkedArray:
    """A column in one of the types that the rest of this module handles."""
    kind = column.type
    if isinstance(kind, pa.FixedShapeTensorType):
        return pa.chunked_array([chunk.storage for chunk in column.chunks], kind.storage_type)
    if pa.types.is_dictionary(kind):
        values = [
            _simplified(pa.chunked_array([c.dictionary])).take(c.indices) for c in column.chunks
        ]
        return pa.chunked_array([chunk for part in values for chunk in part.chunks], values[0].type)
    if pa.types.is_string_view(kind) or pa.types.is_null(kind):
        return column.cast(pa.large_string())
    if pa.types.is_duration(kind):
        return column.cast(pa.int64())
    if pa.types.is_decimal(kind):
        return column.cast(pa.string())  # parsed from text, it rounds as it does in a CSV file
    return column.cast(pa.float32()) if pa.types.is_float16(kind) else column


def _spelled(column: Any) -> list[str]:
    if pa.types.is_timestamp(column.type):
        from pyarrow import compute

        column = compute.replace_substring_regex(column.cast(pa.string()), r"\.0+(\D|$)", r"\1")
    plain = _is_real(column.type) or _is_text(column.type)
    return list(map(str if plain and not column.null_count else spelled, column.to_pylist()))


def _is_real(kind: pa.DataType) -> bool:
    return pa.types.is_floating(kind) or pa.types.is_integer(kind)


def _is_text(kind: pa.DataType) -> bool:
    return kind in (pa.string(), pa.large_string())


def _integers(values: NDArray[Any]) -> pa.Array:
    buffer = pa.py_buffer(np.ascontiguousarray(values, np.int64))
    return pa.Array.from_buffers(pa.int64(), len(values), [None, buffer])


def _is_list(kind: pa.DataType) -> bool:
    """Whether a type is a list of numbers, or of such lists."""
    lists = pa.ListType | pa.LargeListType | pa.FixedSizeListType
    return isinstance(kind, lists) and (
        _is_real(kind.value_type)
        or pa.types.is_boolean(kind.value_type)
        or _is_list(kind.value_type)
    )


def matrix_of(table: pa.Table) -> NDArray[Any]:
    """Columns of numbers side by side, with NaN for nulls."""
    single = all(map(pa.types.is_float32, table.schema.types))
    matrix = np.empty(table.shape, np.float32 if single else np.float64)
    batches = list(filter(len, table.to_batches(max_chunksize=BATCH_ROWS)))
    stops = list(accumulate(map(len, batches)))

    def convert(at: int) -> None:
        tensor = batches[at].to_tensor(null_to_nan=True)
        matrix[stops[at] - len(batches[at]) : stops[at]] = np.asarray(tensor)

    list(parallel(convert, range(len(batches))))
    return matrix


def _list_sizes(column: pa.ChunkedArray) -> NDArray[Any]:
    from pyarrow import compute

    return np.nan_to_num(
        matrix_of(pa.Table.from_arrays([compute.list_value_length(column)], [""]))[:, 0]
    )


def _list_length(column: pa.ChunkedArray) -> int | None:
    """How many numbers each list holds, or None if that varies."""
    from pyarrow import compute

    length, allowed_empty = 1, {0}
    while _is_list(column.type):
        lengths = set(np.unique(_list_sizes(column))) - allowed_empty
        if len(lengths) != 1:
            return None
        column, length, allowed_empty = (
            compute.list_flatten(column),
            length * int(lengths.pop()),
            set(),
        )
    return length or None


def _lists_as_matrix(column: pa.ChunkedArray) -> NDArray[Any]:
    """Lists of one length as rows. A list that is null or empty gives a row of NaN."""
    from pyarrow import compute

    flat, filled = compute.list_flatten(column, recursive=True), _list_sizes(column) > 0
    flat = flat.cast(pa.int8()) if pa.types.is_boolean(flat.type) else _simplified(flat)
    rows = matrix_of(pa.Table.from_arrays([flat], [""])).reshape(filled.sum(), -1)
    if filled.all():
        return rows
    matrix = np.full((len(filled), rows.shape[1]), np.nan, rows.dtype)
    matrix[filled] = rows
    return matrix
