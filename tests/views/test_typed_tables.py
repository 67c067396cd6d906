"""Parquet, Feather and workbooks, whose cells have types."""

from decimal import Decimal
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from pyarrow import parquet

from tests.views.support import CLASSES, NAMES, A, B, check, read, refused

PLAIN = pd.DataFrame(A, columns=list("abcd"))
FRAME = PLAIN.set_axis(pd.Index(NAMES, name="pump"))
SERIALS = np.random.default_rng(0).integers(10**6, size=30).tolist()
DAYS = pd.date_range("2026-03-01", periods=30, name="day")


@pytest.mark.parametrize(
    ("index", "ids"),
    [
        (pd.RangeIndex(30), None),
        (pd.RangeIndex(30, name="pump"), list(range(30))),
        (pd.RangeIndex(100, 160, 2), list(range(100, 160, 2))),
        (pd.Index(SERIALS, name="serial"), SERIALS),
        (pd.Index(SERIALS), SERIALS),
        (pd.Index(NAMES), NAMES),
        (pd.CategoricalIndex(NAMES, name="species"), NAMES),
        (DAYS, [f"{day}" for day in DAYS]),
        (pd.MultiIndex.from_arrays([DAYS, SERIALS], names=["day", "serial"]), SERIALS),
    ],
)
def test_the_pandas_index_names_the_rows(index, ids):
    PLAIN.set_axis(index).to_parquet("t.parquet")
    assert check("t.parquet", A, ids=ids)[0].columns == tuple("abcd")


def test_an_id_column_is_better_than_an_index_left_by_filtering():
    FRAME.reset_index().assign(label=CLASSES)[CLASSES > 0].to_parquet("t.parquet")
    check("t.parquet", A[CLASSES > 0], ids=np.array(NAMES)[CLASSES > 0].tolist())


@pytest.mark.parametrize("kind", [pl.List(pl.Float64), pl.Array(pl.Float64, 4)])
@pytest.mark.parametrize("write", [pl.DataFrame.write_parquet, pl.DataFrame.write_ipc])
def test_list_columns_are_features(kind, write):
    vectors = pl.Series([None, *A[1:].tolist()], dtype=kind)
    write(pl.DataFrame({"id": NAMES, "e": vectors, "x": B[:, 0]}), "t")
    expected = np.column_stack([A, B[:, 0]])
    expected[0, :4] = np.nan
    assert check("t", expected, ids=NAMES)[0].columns == ("e[0]", "e[1]", "e[2]", "e[3]", "x")


def test_lists_of_unequal_length_are_refused():
    pd.DataFrame({"tokens": [[1, 2], [3]], "x": [0.5, 1.5]}).to_parquet("t.parquet")
    refused("t.parquet", "'tokens' differ in length.*--drop-columns")
    check("t.parquet", [[0.5], [1.5]], drop_columns=("tokens",))


def test_the_types_of_parquet():
    columns = {
        "whole": pa.array([1, None, 1, 7], pa.int8()),
        "flag": [True, False, None, True],
        "price": [Decimal("0.10"), Decimal("2.35"), None, Decimal("1.00")],
        "half": np.float16([0.5, 1, 2, 4]),
        "place": [{"lat": 1.5}, {"lat": 2.5}, None, {"lat": 0.5}],
        "site": pa.array(["n", "n", "n", "n"]).dictionary_encode(),
        "wait": pa.array([5, 1, 9, 2], pa.duration("s")),
        "grid": A[:4].reshape(4, 2, 2).tolist(),
        "tensor": pa.FixedShapeTensorArray.from_numpy_ndarray(A[:4, :2].copy()),
    }
    parquet.write_table(pa.table(columns), "t.parquet", row_group_size=3)
    nan = np.nan
    expected = [[1, nan, 1, 7], [1, 0, nan, 1], [0.1, 2.35, nan, 1], [0.5, 1, 2, 4]]
    expected += [[1.5, 2.5, nan, 0.5], [1] * 4, [5, 1, 9, 2], *A[:4].T, *A[:4, :2].T]
    assert check("t.parquet", np.transpose(expected))[0].columns[4:6] == ("place.lat", "site=n")


def test_parquet_that_is_empty_or_cut_is_refused():
    FRAME.assign(site=pd.Categorical(["n"] * 30))[:0].to_parquet("t.parquet")
    refused("t.parquet", "is empty")
    Path("t.parquet").write_bytes(FRAME.to_parquet()[:-50])
    refused("t.parquet", "cut short")


def test_a_workbook_with_a_title_and_other_sheets(run):
    with pd.ExcelWriter("t.xlsx") as writer:
        pd.DataFrame({"About": ["Pump survey", "by Ann"]}).to_excel(
            writer, sheet_name="Notes", index=False
        )
        FRAME.assign(label=CLASSES).to_excel(writer, sheet_name="Data", startrow=3, startcol=1)
        writer.sheets["Data"]["B2"] = "Pump survey"
        FRAME.to_excel(writer, sheet_name="Old")
        writer.sheets["Old"].sheet_state = "hidden"
    [view] = check("t.xlsx", A, ids=NAMES)
    assert (view.name, view.columns) == ("t.xlsx:Data", tuple("abcd"))
    np.savez("labels.npz", ids=NAMES, labels=CLASSES)
    for truth in ("t.xlsx", "t.xlsx:label", "t.xlsx:Data/label"):
        assert "ARI 1.0000" in run("score", "labels.npz", truth).stdout


def test_sheets_are_views_in_the_workbooks_order():
    with pd.ExcelWriter("t.xlsx") as writer:
        FRAME.to_excel(writer, sheet_name="Jan")
        (-FRAME).to_excel(writer, sheet_name="Feb")
    refused("t.xlsx", r"several matrices: Jan \(30 × 4\), Feb")
    check("t.xlsx:*", A, -A, ids=NAMES)
    check("t.xlsx:Feb", -A, ids=NAMES)


def test_formulas_that_were_never_calculated_are_noted():
    FRAME.assign(twice=[f"=2*B{row}" for row in range(2, 32)]).to_excel("t.xlsx", engine="openpyxl")
    assert "formulas" in read("t.xlsx")[0][0].notes[0]


def test_the_cells_of_a_workbook():
    book = openpyxl.Workbook()
    for row in [("id", "a", "b"), (7, 1.234, "2,5"), (8, "#DIV/0!", True), (9, 1e-7, 3)]:
        book.active.append(row)
    book.save("t.xlsx")
    refused("t.xlsx", "'2,5' in data row 1.*--decimal")
    check("t.xlsx", [[1.234, 2.5], [np.nan, 1], [1e-7, 3]], ids=[7, 8, 9], decimal=",")


@pytest.mark.parametrize("suffix", ["xlsx", "parquet"])
def test_a_log_with_typed_times(suffix):
    log = pd.concat([FRAME.assign(time=DAYS[0] + pd.Timedelta(hours=h)) for h in (0, 12, 24)])
    log = log.set_index("time", append=True).swaplevel()  # to_excel merges the cells of one time
    getattr(log, {"xlsx": "to_excel", "parquet": "to_parquet"}[suffix])(f"t.{suffix}")
    views = read(f"t.{suffix}", time_column="time", every="1d")
    assert [view.time for view, _ in views] == ["2026-03-01T00:00:00", "2026-03-02T00:00:00"]
    np.testing.assert_array_equal(views[0][1], A)
