"""Spread runs that are not timed over processes."""

import multiprocessing
import os
from collections.abc import Callable, Iterable
from typing import Any


def each(work: Callable[..., Any], arguments: Iterable[tuple[Any, ...]]) -> list[Any]:
    """`work(*a)` for each a, in processes of one thread."""
    with multiprocessing.get_context("spawn").Pool(initializer=_one_thread) as pool:
        return pool.starmap(work, arguments, chunksize=1)


def _one_thread() -> None:
    from threadpoolctl import threadpool_limits

    os.environ["OMP_NUM_THREADS"] = "1"
    threadpool_limits(1)
