"""Values packed as the CF conventions describe: fill values, a valid range, a scale and an offset.

xarray could unpack them, but it ignores the valid range and NetCDF's default fill values, and a
plain HDF5 file should not pay the 0.4 s of its import.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mvstream.frozen import frozen

NETCDF_FILLS = {"i2": -32767, "u2": 65535, "i4": -2147483647, "u4": 4294967295}
NETCDF_FLOAT_FILL = 9.969209968386869e36
"""What NetCDF gives for a value that was never written, if the variable names no fill value."""


@frozen()
class Packing:
    missing: tuple[Any, ...]
    low: float
    high: float
    scale: float
    offset: float
    unsigned: bool

    def unpack(self, values: NDArray[Any]) -> NDArray[Any]:
        """The measured values, with NaN where missing. Plain ones keep their type."""
        absent = np.isin(values, self.missing)
        if self.unsigned:
            values = values.astype(f"u{values.itemsize}")
        elif (self.low, self.high) != (-np.inf, np.inf):
            absent |= (values < self.low) | (values > self.high)
        if (self.scale, self.offset) != (1, 0):
            values = values.astype(np.float64) * self.scale + self.offset
        if not absent.any():
            return values
        return np.where(absent, np.nan, values.astype(self.unpacked_type(values.dtype), copy=False))

    def unpacked_type(self, stored: np.dtype[Any]) -> np.dtype[Any]:
        return np.result_type(stored, np.float32 if (self.scale, self.offset) == (1, 0) else float)


@frozen()
class Unpacked:
    """An array on disk, unpacked as it is sliced."""

    stored: Any
    packing: Packing

    @property
    def shape(self) -> tuple[int, ...]:
        return self.stored.shape

    @property
    def dtype(self) -> np.dtype[Any]:
        return self.packing.unpacked_type(self.stored.dtype)

    def __getitem__(self, index: Any) -> NDArray[Any]:
        return self.packing.unpack(np.asarray(self.stored[index])).astype(self.dtype, copy=False)


def packing_of(
    attributes: Mapping[str, Any], dtype: np.dtype[Any], netcdf: bool = False
) -> Packing | None:
    """How an array with these attributes is packed, or None if it is not."""
    if dtype.kind not in "iuf":
        return None

    def numbers(name: str) -> NDArray[Any]:
        values = np.ravel(attributes.get(name, ()))
        return values if values.dtype.kind in "iuf" else np.empty(0)

    missing = [*numbers("_FillValue"), *numbers("missing_value")]
    if netcdf and "_FillValue" not in attributes:
        default = NETCDF_FLOAT_FILL if dtype.kind == "f" else NETCDF_FILLS.get(dtype.str[1:])
        missing += [] if default is None else [default]
    if dtype.kind == "f":  # 1e20 as a float64 attribute is not 1e20 in float32 data
        with np.errstate(over="ignore"):
            missing = [dtype.type(value) for value in missing if not np.isnan(value)]
    scale, offset = (*numbers("scale_factor"), 1)[0], (*numbers("add_offset"), 0)[0]

    def bound(name: str, end: int, default: float) -> float:
        values = numbers("valid_range") if len(numbers("valid_range")) == 2 else numbers(name)
        # Some writers give the range in unpacked units, which shows in its type.
        in_other_units = (scale, offset) != (1, 0) and values.dtype.kind != dtype.kind
        return values[end] if len(values) and not in_other_units else default

    low, high = bound("valid_min", 0, -np.inf), bound("valid_max", -1, np.inf)
    unsigned = dtype.kind == "i" and attributes.get("_Unsigned") in ("true", b"true")
    packing = Packing(tuple(missing), low, high, float(scale), float(offset), unsigned)
    return None if packing == Packing((), -np.inf, np.inf, 1, 0, False) else packing
