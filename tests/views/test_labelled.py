"""NetCDF, Zarr, and HDF5 with their attributes."""

import sys

import h5py
import netCDF4
import numpy as np
import pandas as pd
import pytest
import xarray as xr
import zarr

from mvstream.views import lazy
from mvstream.views.formats import cube
from mvstream.views.options import ReadOptions
from mvstream.views.read import read_views
from tests.views.support import CLASSES, NAMES, A, B, check, read, refused

pytestmark = pytest.mark.filterwarnings("ignore:Consolidated metadata", "ignore:The data type")

VALUES = np.arange(2 * 5 * 6 * 3).reshape(2, 5, 6, 3) / 4
VALUES[1, 2, 3] = np.nan
CUBE = xr.DataArray(
    VALUES,
    {
        "time": pd.date_range("2026-03-01", periods=2),
        "y": np.arange(5) / 2,
        "x": np.arange(6),
        "band": ["red", "green", "nir"],
    },
    name="refl",
)
PIXELS = [f"y={y / 2:g} x={x}" for y in range(5) for x in range(6)]
PACKED = {"dtype": "i2", "scale_factor": 0.25, "add_offset": 10.0, "_FillValue": -32768}


@pytest.fixture(params=["NETCDF3_CLASSIC", "NETCDF4", "Zarr 2", "Zarr 3"])
def save(request):
    def save(data, **encoding):
        if request.param.startswith("Zarr"):
            data.to_zarr("f", zarr_format=int(request.param[-1]), encoding=encoding)
        else:
            data.to_netcdf("f", format=request.param, engine="netcdf4", encoding=encoding)
        return "f"

    return save


@pytest.mark.parametrize("dims", [("time", "y", "x", "band"), ("band", "time", "x", "y")])
def test_a_packed_cube_is_a_stream_of_pixels(save, dims):
    views = check(save(CUBE.transpose(*dims), refl=PACKED), *VALUES.reshape(2, 30, 3), ids=PIXELS)
    assert [view.time for view in views] == ["2026-03-01T00:00:00", "2026-03-02T00:00:00"]
    assert views[0].columns == ("red", "green", "nir")


def test_variables_on_one_grid_are_the_columns(save):
    bands = CUBE.to_dataset("band").assign(
        height=CUBE[0, :, :, 0].drop_vars(["time", "band"]), crs=0
    )
    bands["qa"] = bands.red.assign_attrs(flag_values=[0, 1])
    bands["green"] = bands.green.transpose()
    views = read(save(bands))
    order = [["red", "green", "nir"].index(name) for name in views[0][0].columns]
    np.testing.assert_array_equal(
        [values for _, values in views], VALUES.reshape(2, 30, 3)[..., order]
    )
    assert "height: left out" in views[0][0].notes[0]
    check("f:nir", *VALUES.reshape(2, 30, 3)[..., 2:], ids=PIXELS)


def test_one_scene_keeps_its_time(save):
    [view] = check(save(CUBE[1]), VALUES[1].reshape(30, 3), ids=PIXELS)
    assert view.time == "2026-03-02T00:00:00"


def test_a_large_cube_is_read_in_blocks(save, monkeypatch):
    monkeypatch.setattr(lazy, "PACKED_LOAD_BYTES", 10)
    monkeypatch.setattr(cube, "SLAB_BYTES", 300)
    views = read_views(save(CUBE), ReadOptions())
    for view, expected in zip(views, VALUES.reshape(2, 30, 3), strict=True):
        assert isinstance(view.matrix, lazy.DiskMatrix)
        for rows in (slice(0, 7), slice(7, 26), slice(26, 99)):
            np.testing.assert_array_equal(view.matrix[rows], expected[rows])


@pytest.mark.parametrize("other", ["band", "time"])
@pytest.mark.parametrize("turned", [False, True])
def test_coordinates_are_ids(save, run, other, turned):
    data = xr.Dataset({"flow": (("pump", other), A), "label": ("pump", CLASSES)}, {"pump": NAMES})
    check(save(data.transpose() if turned else data), A, ids=NAMES)
    np.savez("labels.npz", ids=NAMES[::-1], labels=CLASSES[::-1])
    assert "ARI 1.0000" in run("score", "labels.npz", "f").stdout


def test_options_choose_the_instances(save):
    days = pd.date_range("2026-03-01", periods=4)
    save(xr.DataArray(A, {"pump": NAMES, "time": days}, name="flow"))
    assert read("f", ids="none")[0][0].ids is None
    [(view, values)] = read("f", ids="time")
    assert (view.ids[0], view.columns[0]) == (b"2026-03-01T00:00:00", NAMES[0])
    np.testing.assert_array_equal(values, A.T)


@pytest.mark.parametrize("format", ["NETCDF3_64BIT_OFFSET", "NETCDF4"])
def test_what_netcdf_itself_would_mask_is_missing(format):
    with netCDF4.Dataset("f.nc", "w", format=format) as file:
        file.createDimension("a", 30), file.createDimension("b", 4)
        variable = file.createVariable("v", "f4", ("a", "b"))
        variable.setncatts({"missing_value": np.float32(-999.9), "valid_max": np.float32(1.5)})
        variable[:25] = np.where(A < -1, -999.9, A)[:25]
    with netCDF4.Dataset("f.nc") as file:
        expected = file["v"][:].filled(np.nan)
    assert np.isnan(expected[25:]).all()
    check("f.nc", expected)


@pytest.mark.parametrize("large", [False, True])
def test_hdf5_with_the_same_attributes(monkeypatch, large):
    monkeypatch.setattr(lazy, "PLAIN_LOAD_BYTES", 10 if large else 10**6)
    stored = np.nan_to_num((VALUES - 10) * 4, nan=-1).astype("i2")
    stored[np.isnan(VALUES)] = -999
    with h5py.File("f.h5", "w") as file:
        file.update(cube=stored, matrix=stored[1].reshape(30, 3))
        part = file.create_dataset("part", (30, 3), "i2", chunks=(6, 3), fillvalue=-999)
        part[:6] = stored[0, 0]
        for dataset in file.values():
            dataset.attrs.update(_FillValue=np.int16(-999), scale_factor=0.25, add_offset=[10.0])
    check("f.h5:cube", *VALUES.reshape(2, 30, 3))
    check("f.h5:matrix", VALUES[1].reshape(30, 3))
    check("f.h5:part", np.vstack([VALUES[0, 0], np.full((24, 3), np.nan)]))


@pytest.mark.parametrize("every_axis", [False, True])
def test_dimension_scales_in_hdf5_are_ids(every_axis):
    with h5py.File("f.nc", "w") as file:
        file.update(refl=A, station=np.arange(500, 530), band=np.arange(4))
        for axis, name in enumerate(("station", "band")[: 1 + every_axis]):
            file[name].make_scale(name)
            file["refl"].dims[axis].attach_scale(file[name])
    check("f.nc", A, ids=list(range(500, 530)))


def test_the_labels_of_an_hdf5_cube_give_the_order_of_its_axes():
    with h5py.File("f.h5", "w") as file:
        file["refl"] = VALUES.transpose(0, 3, 1, 2)
        for axis, label in zip(file["refl"].dims, ("time", "band", "y", "x"), strict=True):
            axis.label = label
    check("f.h5", *VALUES.reshape(2, 30, 3))


def test_zarr_without_dimension_names():
    zarr.save("one.zarr", A)
    zarr.save_group("two.zarr", day1=A, day2=B, ids=np.arange(30))
    assert check("one.zarr", A)[0].linked
    check("two.zarr", A, B, ids=list(range(30)))


def test_zarr_that_is_not_installed_is_named(monkeypatch):
    zarr.save("f.zarr", A)
    monkeypatch.setitem(sys.modules, "zarr", None)
    refused("f.zarr", "pip install zarr")


@pytest.mark.parametrize("format", ["NETCDF3_CLASSIC", "NETCDF4"])
def test_a_cut_file_is_refused(format, tmp_path):
    CUBE.to_netcdf("f.nc", format=format)
    (tmp_path / "f.nc").write_bytes((tmp_path / "f.nc").read_bytes()[:-300])
    refused("f.nc", "cut short")
