"""A 64-bit hash of each row, computed for many rows at once.

It is the sum of the values' bits times their columns' keys, modulo 2⁶⁴. Zeros add nothing, so
sparse and dense rows hash alike. Checkpoints depend on every constant here.
"""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from mvstream.view import Ids

Words: TypeAlias = NDArray[np.uint64]

CACHED_CELLS = 2**16
"""Values hashed at a time. Their two copies take 1 MB, and so stay in a core's own cache."""


def dense_hashes(block: NDArray[Any]) -> Words:
    """The hash of each row of an array."""
    keys = _keys(np.arange(block.shape[1]))
    step = max(CACHED_CELLS // len(keys), 1)
    parts = (block[start : start + step] for start in range(0, len(block), step))
    return np.concatenate([np.einsum("ij,j->i", _bits(part), keys) for part in parts])


def sparse_hashes(matrix: Any, rows: slice) -> Words:
    """The hash of those rows of a CSR matrix."""
    ends = matrix.indptr[rows.start : rows.stop + 1]
    stored = slice(ends[0], ends[-1])
    running = np.zeros(ends[-1] - ends[0] + 1, np.uint64)
    np.cumsum(_bits(matrix.data[stored]) * _keys(matrix.indices[stored]), out=running[1:])
    return np.diff(running[ends - ends[0]])


def id_hashes(ids: Ids) -> Words:
    """The hash of each id."""
    if ids.dtype.kind != "S":
        return scrambled(ids.astype(np.uint64))
    width = -(-ids.itemsize // 8)
    words = ids.astype(f"S{8 * width}").view("<u8").reshape(-1, width)
    return scrambled(np.einsum("ij,j->i", _folded(words), _keys(np.arange(width))))


def scrambled(words: Words) -> Words:
    """One step of SplitMix64: each bit that goes in changes about half of those that come out."""
    words = words + np.uint64(0x9E3779B97F4A7C15)
    words = (words ^ (words >> 30)) * np.uint64(0xBF58476D1CE4E5B9)
    words = (words ^ (words >> 27)) * np.uint64(0x94D049BB133111EB)
    return np.bitwise_xor(words, words >> 31)


def standard_form(values: NDArray[Any]) -> NDArray[Any]:
    """The values with one bit pattern for zero and one for NaN. Usually they need no copy."""
    if values.dtype.kind != "f":
        return values
    values = values.astype(np.float32 if values.itemsize <= 4 else np.float64, copy=False)
    signed = values.view(f"i{values.itemsize}")
    negative_zero = np.iinfo(signed.dtype).min
    if signed.min(initial=0) != negative_zero and not np.isnan(values.max(initial=0)):
        return values
    with np.errstate(invalid="ignore"):
        values = values + 0.0
    values[np.isnan(values)] = np.nan
    return values


def _bits(values: NDArray[Any]) -> Words:
    return _folded(standard_form(values).astype(np.float64, order="C").view(np.uint64))


def _folded(words: Words) -> Words:
    """Copy the high bits down, in place. Otherwise two changes of sign in a row would cancel."""
    words ^= words >> 32
    return words


def _keys(columns: NDArray[Any]) -> Words:
    """An odd number for each column, which looks random and is the same on every machine."""
    return np.bitwise_or(scrambled(columns.astype(np.uint64)), 1)
