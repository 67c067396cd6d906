"""Arrays with a row for each instance, and the passes that make them.

Without a workspace they are numpy arrays and the passes run on our threads. A workspace puts the
large ones in files, and may send the passes to other processes. The work on a block is the same.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import replace
from typing import Any, TypeAlias, TypeVar

import numpy as np
from numpy.typing import DTypeLike, NDArray

from mvstream.frozen import frozen
from mvstream.numerics.blocks import Floats, Mask, map_blocks, parallel, row_blocks, sum_blocks
from mvstream.numerics.disk import DiskArray
from mvstream.numerics.growing import appended

Tall: TypeAlias = NDArray[Any] | DiskArray
"""Index it by a slice or by places. `tall[:]` is all of it in memory."""
Scratch: TypeAlias = Callable[[tuple[int, ...], np.dtype[Any], bool], DiskArray]
"""Makes an array of a shape and a type in a new file, which may be a lasting one."""
Workers: TypeAlias = Callable[[Callable[[slice], Any], Sequence[slice]], list[Any]]
"""Gives the results of some work on each block, computed in other processes."""
Result = TypeVar("Result")

MEMORY_BYTES = 48 * 2**20
"""A larger array lies in a file. Holding one of 40 MB is still a little faster."""
TRAVELLING_BYTES = 2**16
"""A smaller array goes to the workers with their task, which is quicker than a file."""


@frozen()
class Workspace:
    """Where large arrays go, and who works on their blocks."""

    scratch: Scratch
    workers: Workers | None = None


_workspace: ContextVar[Workspace | None] = ContextVar("workspace", default=None)


@contextmanager
def working_in(workspace: Workspace) -> Iterator[None]:
    """Use a workspace for the enclosed work. Work on a block never sees it."""
    token = _workspace.set(workspace)
    try:
        yield
    finally:
        _workspace.reset(token)


def has_workers() -> bool:
    """Whether `spread` sends work to other processes."""
    workspace = _workspace.get()
    return bool(workspace and workspace.workers)


def is_large(shape: tuple[int, ...], dtype: DTypeLike) -> bool:
    """Whether such an array is better kept in a file."""
    return math.prod(shape) * np.dtype(dtype).itemsize > MEMORY_BYTES


def empty(shape: tuple[int, ...], dtype: DTypeLike = np.float32, lasting: bool = False) -> Tall:
    """An array for `spread` to fill by slices. A `lasting` one is likely to be saved as it is."""
    workspace = _workspace.get()
    if workspace and math.prod(shape) and (workspace.workers or is_large(shape, dtype)):
        # A worker that was given up for lost may yet write, so what it can reach is never saved.
        return workspace.scratch(shape, np.dtype(dtype), lasting and not workspace.workers)
    return np.empty(shape, dtype)


def empty_here(shape: tuple[int, ...], dtype: DTypeLike = np.float32) -> Tall:
    """The same for an array that this process fills, which is in a file only if it is large."""
    return empty(shape, dtype) if is_large(shape, dtype) else np.empty(shape, dtype)


def empty_vector(n: int, dtype: DTypeLike) -> Tall:
    """`empty` for a vector that is then wanted in memory, so is in a file only for workers."""
    return empty((n,), dtype) if has_workers() else np.empty(n, dtype)


def shared(values: Tall) -> Tall:
    """The values, where the work of `spread` can read them without carrying them along."""
    if isinstance(values, DiskArray) or not has_workers() or values.nbytes <= TRAVELLING_BYTES:
        return values
    copy = empty(values.shape, values.dtype)
    copy[:] = values
    return copy


def spread(work: Callable[[slice], Result], blocks: Sequence[slice]) -> list[Result]:
    """The results of `work` on each block, in order: from the workers, or else from our threads.

    The work must hold only small values and `shared` arrays, write only to `empty` ones, and give
    the same outcome if it is done twice.
    """
    workspace = _workspace.get()
    if workspace and workspace.workers:
        return workspace.workers(work, blocks)
    return list(parallel(work, blocks))


def tall_rows(work: Callable[[slice], Any], shape: tuple[int, ...], width: int) -> Tall:
    """The float32 array whose row blocks `work` computes. A large one is made by `spread`."""
    out = empty_here(shape)

    def fill(rows: slice) -> None:
        out[rows] = work(rows)

    if isinstance(out, DiskArray):
        spread(fill, row_blocks(shape[0], width))
    else:
        map_blocks(fill, shape[0], width)
    return out


def joint_product(factors: Sequence[Tall], small: Floats) -> Tall:
    """F @ small for F = [factors side by side], without forming F."""
    shape = len(factors[0]), small.shape[1]
    factors = list(map(shared, factors)) if is_large(shape, np.float32) else factors
    parts = np.split(small.astype(np.float32), np.cumsum([f.shape[1] for f in factors])[:-1])

    def combine(rows: slice) -> Floats:
        total = factors[0][rows] @ parts[0]
        for factor, part in zip(factors[1:], parts[1:], strict=True):
            total += factor[rows] @ part
        return total

    return tall_rows(combine, shape, max(small.shape))


def joint_gram(factors: Sequence[Tall]) -> Floats:
    """FᵀF for F = [factors side by side], without forming F."""
    width = sum(factor.shape[1] for factor in factors)

    def gram(rows: slice) -> Floats:
        side_by_side = np.hstack([factor[rows] for factor in factors])
        return side_by_side.T @ side_by_side

    return sum_blocks(gram, len(factors[0]), (width, width))


def padded(values: Any, n: int, fill: float = 0) -> Any:
    """An array followed by rows of `fill` up to n. One in a file takes only zeros, at no cost."""
    extra = n - len(values)
    if not extra:
        return values
    if isinstance(values, DiskArray):
        assert not fill
        return replace(values, shape=(n, *values.shape[1:]), padding=values.padding + extra)
    more = np.full((extra, *values.shape[1:]), fill, values.dtype)
    return appended(values, more) if values.ndim == 1 else np.concatenate([values, more])


def kept_rows(values: Tall, kept: Mask) -> Tall:
    """values[kept]."""
    if isinstance(values, np.ndarray):
        return values[kept]
    out = empty_here((int(np.count_nonzero(kept)), *values.shape[1:]), values.dtype)
    blocks = row_blocks(len(values), math.prod(values.shape[1:]))
    starts = starts_of(kept, blocks)

    def copy(rows: slice) -> None:
        part, start = values[rows][kept[rows]], starts[rows.start]
        out[start : start + len(part)] = part

    list(parallel(copy, blocks))
    return out


def starts_of(marked: Mask, blocks: Sequence[slice]) -> dict[int, int]:
    """By the first row of each block, how many rows before it are marked."""
    sums = np.cumsum([0, *(np.count_nonzero(marked[rows]) for rows in blocks)]).tolist()
    return {rows.start: before for rows, before in zip(blocks, sums, strict=False)}
