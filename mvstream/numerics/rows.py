"""Fetch a view's rows: chosen ones, all in another order, or all from where workers can read."""

from collections.abc import Callable, Sequence
from typing import Any, TypeVar

import numpy as np

from mvstream.frozen import frozen
from mvstream.numerics import tall
from mvstream.numerics.blocks import Ints, map_blocks, parallel, row_blocks
from mvstream.numerics.disk import DiskArray
from mvstream.numerics.tall import Tall
from mvstream.view import Matrix, is_sparse

Result = TypeVar("Result")

RUN_BYTES = 16 * 2**20
"""A view on disk is sorted in runs of this size, and then merged in windows of this size."""


def row_width(matrix: Matrix) -> int:
    """The values that a row of the matrix stores, on average."""
    n, d = matrix.shape
    return int(getattr(matrix, "nnz", n * d) // n + 1)


def stacked(parts: Sequence[Any]) -> Any:
    """Arrays or CSR arrays one below another: sparse if any of them is."""
    if len(parts) == 1:
        return parts[0]
    if not any(map(is_sparse, parts)):
        return np.concatenate(parts)
    from scipy.sparse import csr_array, vstack

    return vstack([csr_array(part) for part in parts], format="csr")


def take_rows(matrix: Any, wanted: Ints, convert: Callable[[Any], Any] | None = None) -> Any:
    """matrix[wanted]. `convert` is applied block by block, so it may make the rows smaller."""
    convert = convert or (lambda rows: rows)
    direct = matrix if _in_memory(matrix) else _plain(matrix)
    if direct is not None:
        parts = row_blocks(len(wanted), row_width(matrix))
        return stacked([convert(direct[wanted[part]]) for part in parts])
    order = np.argsort(wanted)
    starts = [block.start for block in row_blocks(*matrix.shape)]
    runs = np.split(wanted[order], np.searchsorted(wanted[order], starts))

    def read(run: Ints) -> Any:
        return convert(matrix[int(run[0]) : int(run[-1]) + 1][run - run[0]])

    return stacked(list(parallel(read, [run for run in runs if len(run)])))[np.argsort(order)]


def scan(
    matrix: Matrix,
    work: Callable[[slice, Any], Result],
    blocks: Sequence[slice],
) -> list[Result]:
    """`work` on each block and its rows: by the workers, if they can open the matrix themselves."""
    if (stored := for_workers(matrix)) is not None:
        return tall.spread(lambda rows: work(rows, stored[rows]), blocks)
    return list(parallel(lambda rows: work(rows, matrix[rows]), blocks))


def for_workers(matrix: Matrix) -> DiskArray | None:
    """The matrix as it lies in its file, if there are workers and they can open that."""
    stored = _plain(matrix) if tall.has_workers() else None
    return stored if stored is not None and stored.file.path else None


def arranged(matrix: Any, order: Ints | None) -> Matrix:
    """matrix[order], or the matrix as it is, in a form that `tall.spread` can read by slices."""
    if order is not None:
        matrix = _Reordered(matrix, order) if _in_memory(matrix) else _sorted(matrix, order)
    if not tall.has_workers():
        return matrix
    if (stored := for_workers(matrix)) is not None:
        return stored
    if is_sparse(first := matrix[:1]):
        whole = matrix[:]
        return _SharedCsr(whole.shape, *map(tall.shared, (whole.data, whole.indices, whole.indptr)))
    copy = tall.empty(matrix.shape, first.dtype)
    map_blocks(lambda rows: copy.__setitem__(rows, matrix[rows]), *matrix.shape)
    return copy


@frozen(eq=False)
class _Reordered:
    """matrix[order], a block at a time."""

    matrix: Any
    order: Ints

    @property
    def shape(self) -> tuple[int, ...]:
        return self.matrix.shape

    def __getitem__(self, rows: slice, /) -> Any:
        return self.matrix[self.order[rows]]


@frozen(eq=False)
class _SharedCsr:
    """A CSR array whose parts may lie in files."""

    shape: tuple[int, ...]
    data: Tall
    indices: Tall
    starts: Tall

    def __getitem__(self, rows: slice, /) -> Any:
        from scipy.sparse import csr_array

        starts = self.starts[rows.start : rows.stop + 1]
        held = slice(starts[0], starts[-1])
        parts = self.data[held], self.indices[held], starts - starts[0]
        return csr_array(parts, shape=(len(starts) - 1, self.shape[1]))


def _sorted(matrix: Any, order: Ints) -> Matrix:
    """matrix[order] by an external merge sort, since reading row by row would be many times slower.

    A window of the result needs only one unbroken piece of each sorted run.
    """
    n, first = len(order), matrix[:1]
    size = max(RUN_BYTES // first.nbytes, 1)
    blocks = [slice(start, min(start + size, n)) for start in range(0, n, size)]
    places = np.empty_like(order)
    for rows in blocks:
        places[order[rows]] = np.arange(rows.start, rows.stop)
    runs, result = (tall.empty(matrix.shape, first.dtype) for _ in range(2))

    def sort_run(rows: slice) -> None:
        """Afterwards `places` tells where each row lies in the runs, not in the result."""
        turn = np.argsort(places[rows])
        runs[rows] = matrix[rows].take(turn, axis=0)
        places[rows][turn] = np.arange(rows.start, rows.stop)

    list(parallel(sort_run, blocks))
    list(parallel(lambda rows: result.__setitem__(rows, runs[places[order[rows]]]), blocks))
    return result


def _in_memory(matrix: Any) -> bool:
    return isinstance(matrix, np.ndarray) or is_sparse(matrix)


def _plain(matrix: Any) -> DiskArray | None:
    """The matrix as a plain array in a file, if it is stored so."""
    return matrix if isinstance(matrix, DiskArray) else getattr(matrix, "plain", None)
