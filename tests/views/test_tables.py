import gzip
from pathlib import Path

import duckdb
import numpy as np
import pandas as pd
import pytest

from tests.views.support import CLASSES, NAMES, A, check, read, refused

FRAME = pd.DataFrame(A, pd.Index(NAMES, name="pump"), list("abcd"))
CLEAN = FRAME.to_csv()
HEADER, *LINES = CLEAN.splitlines()


def write(text, name="t.csv"):
    Path(name).write_bytes(text if isinstance(text, bytes) else text.encode())
    return name


def lines(*rows):
    return "\n".join(rows) + "\n"


SAME = {
    "clean": CLEAN,
    "tabs": FRAME.to_csv(sep="\t"),
    "semicolons": FRAME.to_csv(sep=";"),
    "decimal commas": FRAME.to_csv(sep=";", decimal=","),
    "quoted decimal commas": FRAME.to_csv(decimal=","),
    "spaces and quotes": FRAME.to_csv(sep=" ", quoting=2),
    "R's short header": FRAME.to_csv(sep="\t", index_label=False),
    "R's write.table": FRAME.to_csv(sep=" ", quoting=2, index_label=False),
    "Windows": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "mixed line ends": CLEAN.replace("\n", "\r\n", 3),
    "no last line end": CLEAN.rstrip(),
    "title": "Pump survey, 3 May\n\n" + CLEAN,
    "padded title": lines("Pump survey,,,,", ",,,,", HEADER, *LINES, ",,,,"),
    "units": lines(HEADER, ",kPa,K,m/s,Hz", *LINES),
    "dashes for units": lines(HEADER, ",-,-,-,-", *LINES),
    "blank rows": lines("", HEADER, *LINES[:5], "", "  ", *LINES[5:], "", ""),
    "spaces after commas": CLEAN.replace(",", ", "),
    "trailing commas": CLEAN.replace("\n", ",\n"),
    "no header": lines(*LINES),
    "unnamed index": FRAME.to_csv(index_label=""),
    "numbered columns": FRAME.set_axis(range(4), axis=1).to_csv(index_label=""),
    "a counter beside the ids": FRAME.reset_index().to_csv(),
    "typeset minus": CLEAN.replace("-", "−"),
    "decomposed accents": CLEAN.replace("é", "e\u0301"),
    "gzip": gzip.compress(CLEAN.encode()),
}


@pytest.mark.parametrize("form", SAME)
def test_the_same_table_however_it_was_saved(form):
    check(write(SAME[form]), A, ids=NAMES)


@pytest.mark.parametrize(
    "save",
    [
        lambda: np.savetxt("t.csv", A),
        lambda: np.savetxt("t.csv", A, "%9.3f", header="a b c d"),
        lambda: np.savetxt("t.csv", A, delimiter=",", header="a,b,c,d"),
        lambda: pd.DataFrame(A).to_csv("t.csv", index=False),
    ],
)
def test_tables_without_ids(save):
    save()
    check("t.csv", A)


def test_one_column():
    check(write(lines("pressure", *map(str, A[:, 0]))), A[:, :1])


def test_parquet():
    frame = FRAME.reset_index().astype({"pump": object})
    duckdb.from_df(frame.assign(label=CLASSES)).write_parquet("t.parquet")
    check("t.parquet", A, ids=NAMES)


def test_missing_values_and_flags():
    text = lines("id,a,b", "7,NA,true", "8,,FALSE", "9,#N/A,1", "10,2.5,nan", "11,1,0", "12,3,1")
    expected = [[np.nan, 1], [np.nan, 0], [np.nan, 1], [2.5, np.nan], [1, 0], [3, 1]]
    check(write(text), expected, ids=list(range(7, 13)))


def test_an_empty_row_is_an_instance_if_the_count_says_so():
    holed = A.copy()
    holed[4] = np.nan
    pd.DataFrame(holed, columns=list("abcd")).to_csv("t.csv", index=False)
    check("t.csv", holed, rows=30)
    [view] = check("t.csv", np.delete(A, 4, 0))
    assert "empty rows" in view.notes[0]
    check("t.csv:with-empty-rows", holed)


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("class", CLASSES),
        ("Label", np.array(list("abc"))[CLASSES]),
        ("y", CLASSES),
        ("timestamp", 1.7e9 + np.arange(30)),
        ("t", np.arange(30) / 2),
        ("when", "2026-05-03 10:00"),
        ("Remarks", "checked"),
        ("site_id", CLASSES),
    ],
)
def test_ids_times_and_labels_are_left_out_with_a_note(name, values):
    [view] = check(write(FRAME.assign(**{name: values}).to_csv()), A, ids=NAMES)
    assert f"'{name}' is left out" in view.notes[0]


def test_options_choose_the_columns():
    serial = np.random.default_rng(0).permutation(30) + 100
    write(FRAME.assign(serial=serial, label=CLASSES).to_csv())
    refused("t.csv", "'serial' looks like ids")
    options = {"id_column": "serial", "drop_columns": ("pump,2", "B"), "keep_columns": ("lab*",)}
    check("t.csv", np.column_stack([A[:, 2:], CLASSES]), ids=serial.tolist(), **options)
    refused("t.csv", "no column 'seral'", id_column="seral")


def test_a_turned_table_takes_its_ids_from_the_header():
    check(write(FRAME.T.to_csv()), A, ids=NAMES, transpose=True)


def test_a_first_row_that_could_be_names_needs_an_option():
    write(lines("pump,2020,2021,2022,2023", *LINES))
    refused("t.csv", "--header or --no-header")
    check("t.csv", A, ids=NAMES, header=True)
    assert read("t.csv", header=False)[0][1].shape == (31, 4)


BAD = {
    "no rows": HEADER,
    "number of fields": lines(HEADER, *LINES[:9], "x,1,2", *LINES[9:]),
    "differ in their number": lines("1.5,2", *(line.partition(",")[2] for line in LINES)),
    "line 6002 has 3 fields": lines(HEADER, *(f"p{n},1,2,3,4" for n in range(6000)), "x,1,2"),
    "'broken' in data row 6001": lines(
        HEADER, *(f"p{n},1,2,3,4" for n in range(6000)), "x,1,broken,3,4"
    ),
    "not UTF-8": CLEAN.encode("latin-1"),
    "UTF-8": CLEAN.encode("utf-16"),
    "decimals or thousands": lines("a;b", "1,234;7", "987;2", "12,500;4"),
    "columns or mark decimals": lines("1,5;2,1", "2,5;3,2", "3,5;4,4"),
    "'a' holds text, such as '5 kg'": lines("id,a,b", "1,5 kg,1", "2,5 kg,2"),
    "such as '5.1 kg'": lines("a,b", "5.1 kg,1", "5.2 kg,2"),
    "sums up the others": lines(HEADER, *LINES, "Total,1,2,3,4"),
    "'pump é0' is repeated": lines(HEADER, *LINES, LINES[0]),
    "is repeated": lines("id,a", "7,1.5", "8,2", "7,3"),
    "has no id": lines("id,a", "7,1.5", ",2", "9,3"),
    "quote|fields": lines(HEADER, *LINES[:9], '"x,1,2,3,4', *LINES[9:]),
    "is empty": "",
}


@pytest.mark.parametrize("message", BAD)
def test_what_cannot_be_read_is_refused_with_its_cause(message):
    refused(write(BAD[message]), message)


@pytest.mark.parametrize("name", ["a[old].csv", "it's *.csv", "12:30 é.csv"])
def test_a_file_name_is_only_a_name(name):
    write(lines(HEADER, *LINES[:5]), "ao.csv")
    assert check(write(CLEAN, name), A, ids=NAMES)[0].name == name
