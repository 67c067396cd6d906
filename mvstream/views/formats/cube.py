"""Arrays of several dimensions as stacks: (time, y, x, band) gives matrices of pixels × bands."""

import math
import threading
from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mvstream.views.formats.dimensions import Layout

SLAB_BYTES = 32 * 2**20
"""Rows are read in slabs of about this size, so that a compressed chunk serves many blocks."""
KEPT_SLABS = 3
"""Threads work on neighbouring blocks, which may straddle two slabs."""


class Cube:
    """Arrays of one shape, side by side. It is sliced as `lazy.DiskMatrix` slices what it stores.

    `dims` names their axes. Those of the instances are flattened into rows, and those of the
    features into columns.
    """

    def __init__(self, arrays: Sequence[Any], dims: Sequence[str], layout: Layout):
        layer_axis = dims.index(layout.layers) if layout.layers else None
        instance_axes = list(map(dims.index, layout.instances))
        self._arrays, self._layer_axis, self._instance_axes = arrays, layer_axis, instance_axes
        sizes = arrays[0].shape
        others = [axis for axis in range(len(sizes)) if axis not in (layer_axis, *instance_axes)]
        layers = [] if layer_axis is None else [layer_axis]
        self._order = [*layers, *instance_axes, *others]
        self.shape = (
            *(sizes[axis] for axis in layers),
            math.prod(sizes[axis] for axis in instance_axes),
            math.prod(sizes[axis] for axis in others) * len(arrays),
        )
        self.dtype = np.result_type(*(array.dtype for array in arrays))
        self._line_rows = math.prod(sizes[axis] for axis in instance_axes[1:])
        line_bytes = self._line_rows * self.shape[-1] * self.dtype.itemsize
        self._slab_lines = max(1, SLAB_BYTES // max(line_bytes, 1))
        self._slab, self._lock = lru_cache(KEPT_SLABS)(self._read_slab), threading.Lock()

    def __getitem__(self, index: tuple[Any, ...]) -> NDArray[Any]:
        *layer, rows, columns = index
        wanted, size = range(self.shape[-2])[rows], self._slab_lines * self._line_rows
        block = np.empty((len(wanted), self.shape[-1]), self.dtype)
        for number in range(wanted.start // size, -(-wanted.stop // size)):
            with self._lock:
                slab = self._slab(sum(layer), number)
            part = slab[max(wanted.start - number * size, 0) : wanted.stop - number * size]
            start = max(number * size - wanted.start, 0)
            block[start : start + len(part)] = part
        if len(wanted) == self.shape[-2]:  # the caller now holds all of it
            self._slab.cache_clear()
        return block[:, columns]

    def _read_slab(self, layer: int, number: int) -> NDArray[Any]:
        index = [slice(None)] * len(self._order)
        index[self._instance_axes[0]] = slice(
            number * self._slab_lines, (number + 1) * self._slab_lines
        )
        if self._layer_axis is not None:
            index[self._layer_axis] = slice(layer, layer + 1)
        width = self.shape[-1] // len(self._arrays)
        parts = (np.asarray(array[tuple(index)]).transpose(self._order) for array in self._arrays)
        return np.hstack([part.reshape(-1, width) for part in parts])
