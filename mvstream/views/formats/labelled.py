"""NetCDF and Zarr, whose dimensions have names and coordinates, as xarray opens them."""

import math
import re
import warnings
from collections.abc import Iterator, Mapping
from contextlib import ExitStack
from dataclasses import replace
from fnmatch import fnmatchcase
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import xarray

from mvstream.errors import BadInputError
from mvstream.frozen import frozen
from mvstream.limits import MAX_NAMED_PIXELS
from mvstream.views import lazy
from mvstream.views.catalog import Catalog, Entry, keyed, loaded
from mvstream.views.choose import ID_NAMES
from mvstream.views.formats.cube import Cube
from mvstream.views.formats.dimensions import Layout, is_time, layout_of
from mvstream.views.formats.packing import Unpacked, packing_of
from mvstream.views.matrices import REAL_KINDS
from mvstream.views.names import is_truth_name
from mvstream.views.options import ReadOptions
from mvstream.views.source import Source

_UNDECODED: dict[str, Any] = {
    "mask_and_scale": False,
    "decode_times": False,
    "decode_timedelta": False,
    "cache": False,
}


def netcdf_catalog(
    source: Source, version: int, options: ReadOptions, cleanup: ExitStack
) -> Catalog:
    source.file.seek(0)
    file: Any = source.path or source.file
    if version == 3:
        mapped = source.path is not None and source.size > lazy.PLAIN_LOAD_BYTES
        groups = {"/": xarray.open_dataset(file, engine="scipy", mmap=mapped, **_UNDECODED)}
    else:
        groups = xarray.open_groups(file, engine="h5netcdf", phony_dims="access", **_UNDECODED)
    return _catalog(source, f"NetCDF {version}", groups, options, cleanup)


def zarr_catalog(source: Source, folder: Path, options: ReadOptions, cleanup: ExitStack) -> Catalog:
    try:
        import zarr
    except ImportError:
        raise BadInputError(
            f"{source.name}: is a Zarr store; run `pip install zarr` to read it"
        ) from None

    root: Any = zarr.open(folder.absolute(), mode="r")
    if "encoding-type" in root.attrs:
        raise BadInputError(f"{source.name}: is AnnData stored as Zarr; save it with write_h5ad")
    members = {"": root} if isinstance(root, zarr.Array) else dict(root.members(max_depth=None))
    arrays = {key: array for key, array in members.items() if isinstance(array, zarr.Array)}
    if "" not in arrays and all(map(_names_dimensions, arrays.values())):
        groups = xarray.open_groups(
            folder.absolute(), engine="zarr", consolidated=False, **_UNDECODED
        )
        return _catalog(source, "Zarr", groups, options, cleanup)
    entries = [
        Entry(
            key, array.shape, array.dtype, partial(lazy.loaded_if_small, source, array, packed=True)
        )
        for key, array in arrays.items()
    ]
    return Catalog(source.name, "Zarr", source, keyed(entries))


def _names_dimensions(array: Any) -> bool:
    named = "_ARRAY_DIMENSIONS" in array.attrs or getattr(array.metadata, "dimension_names", None)
    return bool(named) or not array.shape


def _catalog(
    source: Source, format: str, groups: Mapping[str, Any], options: ReadOptions, cleanup: ExitStack
) -> Catalog:
    entries: list[Entry] = []
    for path, dataset in groups.items():
        cleanup.callback(dataset.close)
        entries += _Group(source, path.strip("/"), dataset, options, format != "Zarr").entries()
    return Catalog(source.name, format, source, keyed(entries))


@frozen(eq=False)
class _Group:
    source: Source
    path: str
    dataset: Any
    options: ReadOptions
    netcdf: bool

    def entries(self) -> Iterator[Entry]:
        """Each variable by name. The bare group stands for those with the most dimensions.

        Of those, the ones that hold one value for each instance are the columns of one view.
        """
        variables = self.dataset.variables
        measured = [name for name in self.dataset.data_vars if self._is_measured(name)]
        most = max((variables[name].ndim for name in measured), default=0)
        chosen = [name for name in measured if variables[name].ndim == most]
        left = [name for name in measured if name not in chosen and variables[name].ndim > 1]
        notes = (
            f"{', '.join(left)}: left out for having fewer dimensions; name one as FILE:KEY",
        ) * bool(left)
        flat = [name for name in chosen if not self._layout(name).features]
        family = [name for name in flat if {*variables[name].dims} == {*variables[flat[0]].dims}]
        family = family if len(family) > 1 else []
        if family:
            yield replace(
                self._matrices(family, self._layout(family[0])), key=self.path, notes=notes
            )
        for name, variable in variables.items():
            is_matrix = variable.ndim > 1 and variable.dtype.kind in REAL_KINDS
            entry = self._single(name) if is_matrix else self._vector(name)
            if name in chosen and name not in family:
                yield replace(entry, notes=entry.notes + notes)
            else:
                yield replace(entry, by_name_only=True)

    def _is_measured(self, name: str) -> bool:
        variable, options = self.dataset.variables[name], self.options
        bounds = {other.attrs.get("bounds") for other in self.dataset.variables.values()}
        flags = {"flag_values", "flag_masks", "cf_role"} & variable.attrs.keys()
        dropped = (part.strip() for text in options.drop_columns for part in text.split(","))
        return not (
            variable.dtype.kind not in REAL_KINDS
            or not variable.ndim
            or name in (*bounds, *ID_NAMES, options.ids)
            or flags
            or is_truth_name(name)
            or any(fnmatchcase(name, pattern) for pattern in dropped)
        )

    def _key(self, name: str) -> str:
        return f"{self.path}/{name}".lstrip("/")

    def _layout(self, name: str) -> Layout:
        named = self.dataset.variables.get((self.options.ids or "").rpartition("/")[2])
        asked = () if named is None else named.dims
        return layout_of(
            self.dataset.variables[name].dims, self.dataset.variables, asked, self.options.transpose
        )

    def _stored(self, name: str, dims: tuple[str, ...]) -> Any:
        variable = self.dataset.variables[name]
        variable = variable if variable.dims == dims else variable.transpose(*dims)
        packing = packing_of(variable.attrs, variable.dtype, self.netcdf)
        return Unpacked(variable, packing) if packing else variable

    def _values(self, name: str) -> Any:
        """A small variable, unpacked, with times as ISO 8601."""
        variable = self.dataset.variables[name]
        if times := _iso_times(variable):
            return np.array(times)
        packing = packing_of(variable.attrs, variable.dtype, self.netcdf)
        return packing.unpack(variable.values) if packing else variable.values

    def _vector(self, name: str) -> Entry:
        variable = self.dataset.variables[name]
        ids = self._ids(variable.dims) if variable.ndim == 1 else None
        return Entry(
            self._key(name), variable.shape, variable.dtype, partial(self._values, name), ids=ids
        )

    def _single(self, name: str) -> Entry:
        """A lone (time, station) variable is one view, of stations with their series."""
        layout, notes = self._layout(name), []
        if layout.layers and not layout.features and len(layout.instances) == 1:
            [dim], time = layout.instances, layout.layers
            notes.append(f"each {dim} is an instance; --ids {time} would cluster the times")
            layout = Layout(None, (dim,), (time,))
        return replace(self._matrices([name], layout), notes=tuple(notes))

    def _matrices(self, names: list[str], layout: Layout) -> Entry:
        dims = self.dataset.variables[names[0]].dims
        cube = Cube([self._stored(name, dims) for name in names], dims, layout)
        ids = self._ids(layout.instances)
        return Entry(
            self._key(names[0]),
            cube.shape,
            cube.dtype,
            partial(lazy.loaded_if_small, self.source, cube, packed=True),
            ids=ids,
            columns=self._columns(layout.features)
            if layout.features
            else loaded("", np.array(names)),
            turned=False if layout.is_certain or ids else None,
            times=self._times(layout.layers),
        )

    def _namer(self, dim: str) -> str | None:
        """The variable that names the places along a dimension."""
        along = {name: v for name, v in self.dataset.variables.items() if v.dims == (dim,)}
        found = [
            *(name for name, v in along.items() if name in ID_NAMES or "cf_role" in v.attrs),
            *[dim] * (dim in along),
            *(
                name
                for name, v in along.items()
                if v.dtype.kind in "SUOT" and re.search("(?i)(id|name)s?$", name)
            ),
        ]
        return found[0] if found else None

    def _ids(self, dims: tuple[str, ...]) -> Entry | None:
        """A pixel's id is made of its coordinates. Without them, pixels are numbered row by row."""
        namers = [name for name in map(self._namer, dims) if name]
        count = math.prod(self.dataset.sizes[dim] for dim in dims)
        if len(namers) < len(dims) or (len(dims) > 1 and count > MAX_NAMED_PIXELS):
            return None
        load = (
            partial(self._values, namers[0])
            if len(dims) == 1
            else partial(self._crossed, namers, "=")
        )
        return Entry(self._key(",".join(namers)), (count,), np.dtype(object), load)

    def _columns(self, dims: tuple[str, ...]) -> Entry | None:
        namers = [name for name in map(self._namer, dims) if name]
        if len(namers) < len(dims):
            return None
        is_text = len(dims) == 1 and self.dataset.variables[namers[0]].dtype.kind not in REAL_KINDS
        return loaded("", self._values(namers[0]) if is_text else self._crossed(namers, " "))

    def _crossed(self, names: list[str], sign: str) -> Any:
        """Every combination of some coordinates, as in b"y=40.5 x=3"."""
        crossed = np.array([b""])
        for number, name in enumerate(names):
            texts = (
                value.decode() if isinstance(value, bytes) else str(value)
                for value in self._values(name)
            )
            parts = [
                f"{' ' * bool(number)}{name}{sign}{text.removesuffix('.0')}".encode()
                for text in texts
            ]
            crossed = np.strings.add(crossed[:, None], np.array(parts, "S")).ravel()
        return crossed

    def _times(self, layers: str | None) -> tuple[str, ...]:
        """The time of each layer, or the one time of a file that has no layers."""
        for name, variable in self.dataset.variables.items():
            if variable.dims == ((layers,) if layers else ()) and is_time(
                name, self.dataset.variables
            ):
                return _iso_times(variable)
        return ()


def _iso_times(variable: Any) -> tuple[str, ...]:
    """Empty unless the variable holds times that xarray can decode."""
    if " since " not in str(variable.attrs.get("units")):
        return ()
    try:
        with warnings.catch_warnings(action="ignore"):
            values = xarray.decode_cf(xarray.Dataset({"times": variable.to_base_variable()}))[
                "times"
            ].values.ravel()
    except (ValueError, OverflowError, ImportError):  # such as "months since", or a rare calendar
        return ()
    if values.dtype.kind != "M":
        return tuple(value.isoformat() for value in values)
    return (
        ()
        if np.isnat(values).any()
        else tuple(time.isoformat() for time in values.astype("M8[us]").tolist())
    )
