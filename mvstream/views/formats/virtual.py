"""Whether a virtual HDF5 dataset has a source for each value. HDF5 silently fills in any other."""

import math
from collections.abc import Iterator
from contextlib import nullcontext
from pathlib import Path
from typing import Any

import h5py
from h5py import h5s

Slab = tuple[tuple[int, ...], ...]
"""The start, count, stride and block of a selection, each with a number for every axis."""


def is_whole(dataset: h5py.Dataset) -> bool:
    covered = h5s.create_simple(dataset.shape)
    covered.select_none()
    for part in dataset.virtual_sources():
        slabs = list(_slabs(part.vspace, dataset.shape))
        needed = sum(math.prod(count + block) for _, count, _, block in slabs)
        if _source_size(dataset, part) < needed:
            return False
        for slab in slabs:
            covered.select_hyperslab(*slab, op=h5s.SELECT_OR)
    return bool(covered.get_select_npoints() == dataset.size)


def _slabs(space: Any, shape: tuple[int, ...]) -> Iterator[Slab]:
    """A selection as regular pieces. One that may grow without limit is cut at the shape."""
    ones = (1,) * len(shape)
    if space.get_select_type() == h5s.SEL_ALL:
        yield (0,) * len(shape), ones, ones, shape
    elif space.get_select_type() != h5s.SEL_HYPERSLABS:
        return
    elif space.is_regular_hyperslab():
        start, stride, count, block = space.get_regular_hyperslab()
        left = [max(size - first, 0) for size, first in zip(shape, start, strict=True)]
        steps = (-(-size // step) for size, step in zip(left, stride, strict=True))
        yield start, tuple(map(min, count, steps)), stride, tuple(map(min, block, left))
    else:
        for first, last in space.get_select_hyper_blocklist():
            yield tuple(first), ones, ones, tuple(map(int, last - first + 1))


def _source_size(dataset: h5py.Dataset, part: Any) -> int:
    """The number of values in a source, or 0 if its file or its dataset is missing."""
    places = Path(dataset.file.filename).parent / part.file_name, Path(part.file_name)
    path = next(filter(Path.is_file, places), None)
    if path is None and part.file_name != ".":
        return 0
    with h5py.File(path, "r") if path else nullcontext(dataset.file) as file:
        return getattr(file.get(part.dset_name), "size", None) or 0
