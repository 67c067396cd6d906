import gzip
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from mvstream.views.options import ReadOptions
from mvstream.views.read import read_all
from mvstream.views.tables import large_text, text
from tests.views.support import CLASSES, NAMES, A, check, read, refused

FRAME = pd.DataFrame(A, pd.Index(NAMES, name="pump"), list("abcd"))
CLEAN = FRAME.to_csv()
HEADER, *LINES = CLEAN.splitlines()


def write(content, name="t.csv"):
    Path(name).write_bytes(content if isinstance(content, bytes) else content.encode())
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
    "percentiles for names": lines("pump,5%,25%,75%,95%", *LINES),
    "no header": lines(*LINES),
    "unnamed index": FRAME.to_csv(index_label=""),
    "numbered columns": FRAME.set_axis(range(4), axis=1).to_csv(index_label=""),
    "a counter beside the ids": FRAME.reset_index().to_csv(),
    "typeset minus": CLEAN.replace("-", "−"),
    "decomposed accents": CLEAN.replace("é", "e\u0301"),
    "gzip": gzip.compress(CLEAN.encode()),
    "UTF-16": FRAME.to_csv(sep="\t").encode("utf-16"),
    "Windows-1252": CLEAN.encode("cp1252"),
    "old Mac line ends": CLEAN.replace("\n", "\r"),
    "Excel's separator line": "sep=;\n" + FRAME.to_csv(sep=";", decimal=","),
    "the header again": lines(HEADER, *LINES[:9], HEADER, *LINES[9:]),
    "quotes after spaces": FRAME.to_csv(quoting=1).replace(",", ", "),
    "some trailing commas": lines(HEADER, *LINES[:9], LINES[9] + ",,", *LINES[10:]),
}


@pytest.fixture(autouse=True, params=["Python", "Arrow", "Arrow, as one column"])
def parser(request, monkeypatch):
    """Small, large and wide files are split in different ways, which must agree."""
    if request.param != "Python":
        monkeypatch.setattr(text, "SMALL_BYTES", 0)
    if request.param == "Arrow, as one column":
        monkeypatch.setattr(large_text, "WIDE_COLUMNS", 1)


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


@pytest.mark.parametrize("suffix", ["bz2", "xz", "zip"])
def test_a_compressed_table(suffix):
    FRAME.to_csv(f"t.csv.{suffix}")
    assert check(f"t.csv.{suffix}", A, ids=NAMES)[0].columns == tuple("abcd")


@pytest.mark.parametrize("header", [True, False])
@pytest.mark.parametrize("delimiter", ";\t")
def test_decimal_commas_without_ids(delimiter, header):
    FRAME.to_csv("t.csv", sep=delimiter, decimal=",", index=False, header=header)
    check("t.csv", A)


@pytest.mark.parametrize(
    ("cells", "options", "values"),
    [
        (["1,234.5", "987", "12,500"], {}, [1234.5, 987, 12500]),
        (["1.234,5", "987", "12.500"], {}, [1234.5, 987, 12500]),
        (["1\u00a0234,5", "987", "2,5"], {}, [1234.5, 987, 2.5]),
        (["$1,234.50", "($987.00)", "12-"], {}, [1234.5, -987, -12]),
        (["1.234,5 €", "-9 €", "2 €"], {}, [1234.5, -9, 2]),
        (["12.5%", "-50 %", "100%"], {}, [0.125, -0.5, 1]),
        (["1,234", "9,870", "12,500"], {}, [1.234, 9.87, 12.5]),
        (["1,234", "987", "12,500"], {"decimal": "."}, [1234, 987, 12500]),
        (["1,234", "987", "12,500"], {"decimal": ","}, [1.234, 987, 12.5]),
    ],
)
def test_decimal_marks_and_grouping(cells, options, values):
    write(lines("a;b", *(f"{cell};7" for cell in cells)))
    check("t.csv", np.column_stack([values, [7] * 3]), **options)


def test_a_comma_below_the_first_rows_is_not_guessed_at():
    write(lines("a;b", *["5;7"] * 600, "1,234;7"))
    refused("t.csv", "'1,234' in data row 601.*--decimal")


def test_one_column_of_decimal_commas_takes_the_option():
    check(write(lines("pressure", "1,5", "2,25", "3")), [[1.5], [2.25], [3]], delimiter=";")


def test_ids_that_look_like_numbers_stay_as_written():
    check(write(lines("id,a", "007,1.5", "1e3,2.5")), [[1.5], [2.5]], ids=["007", "1e3"])


def test_categories_become_indicators():
    site = np.array(["north", "None", "", "east"])[np.arange(30) % 4]
    write(FRAME[["a"]].assign(site=site, b=FRAME.b, age=["18-24", "65+"] * 15).to_csv())
    sites = np.where(site[:, None] == "", np.nan, site[:, None] == ["east", "None", "north"])
    [view] = check(
        "t.csv", np.hstack([A[:, :1], sites, A[:, 1:2], np.eye(2)[[0, 1] * 15]]), ids=NAMES
    )
    assert view.columns == (
        "a",
        "site=east",
        "site=None",
        "site=north",
        "b",
        "age=18-24",
        "age=65+",
    )
    assert view.categories == (-1, 2, 2, 2, -1, 4, 4)
    assert "'site', 'age' are clustered on" in view.notes[0]
    assert not read("t.csv", keep_columns=("site,age",))[0][0].notes
    assert check("t.csv", A[:, :2], ids=NAMES, drop_columns=("site,age",))[0].categories is None


def test_spellings_of_one_category_are_merged():
    sites = ["north", "NORTH", "north.", "north", "far east", "far\u00a0east"] * 3
    write(lines("site,gene", *map(",".join, zip(sites, ["AA", "Aa", "aa"] * 6, strict=True))))
    [(view, values)] = read("t.csv")
    assert view.columns[1:] == ("site=north", "gene=AA", "gene=Aa", "gene=aa")
    assert values.sum(axis=0).tolist() == [6, 12, 6, 6, 6]


def test_a_table_of_categories_alone():
    write(lines("Survey,,", "colour,size,region", *["red,S,NA", "blue,M,EU"] * 3))
    [view] = check("t.csv", [[0, 1, 0, 1, 0, 1], [1, 0, 1, 0, 1, 0]] * 3)
    assert view.columns[-1] == "region=NA"


def test_a_column_that_begins_empty_is_judged_by_its_later_values():
    write(lines("a,site", *["1.5,"] * 600, *["2.5,north"] * 3))
    assert read("t.csv")[0][0].columns == ("a", "site=north")


def omics(name, rows, samples=30):
    values = np.random.default_rng(rows).normal(size=(rows, samples)).round(3)
    index = pd.Index([f"{name}{row}" for row in range(rows)], name="")
    pd.DataFrame(values, index, [f"TCGA-{n:02}" for n in range(samples)]).to_csv(f"{name}.csv")
    return values.T


def test_tables_whose_headers_name_the_same_samples_are_turned():
    expected = omics("gene", 50), omics("mir", 40, 28)
    views = list(read_all(["gene.csv", "mir.csv"], ReadOptions()))
    for view, values in zip(views, expected, strict=True):
        np.testing.assert_array_equal(view.matrix, values)
    assert (views[0].ids[3], views[1].columns[3]) == (b"TCGA-03", "mir3")
    assert "header names the instances" in views[0].notes[0]


def test_a_table_whose_header_names_the_models_ids_is_turned(run):
    omics("gene", 50), omics("mir", 40), omics("protein", 20, 25)
    run("init", "m.h5", "gene.csv", "mir.csv", "-k", 2)
    assert "header names the instances" in run("update", "m.h5", "protein.csv").stderr
    ids = [line.partition(",")[0] for line in run("labels", "m.h5").stdout.splitlines()[1:]]
    assert ids == [f"TCGA-{n:02}" for n in range(30)]


@pytest.mark.parametrize("order", [1, -1])
def test_a_table_whose_header_names_the_rows_of_another_is_turned(order):
    omics("gene", 50)
    FRAME.set_axis([f"TCGA-{n:02}" for n in range(30)]).to_csv("clinic.csv")
    views = read_all(["gene.csv", "clinic.csv"][::order], ReadOptions())
    assert [view.matrix.shape for view in views] == [(30, 50), (30, 4)][::order]


@pytest.mark.parametrize(
    "columns", [list("abcd"), ["x1", "x2", "x3", "x4"], ["a1", "a2", "a3", "a4"]]
)
def test_batches_of_new_instances_are_not_turned(columns):
    for site in ("north", "south"):
        ids = pd.Index([f"{site}{n}" for n in range(30)], name="pump_id")
        pd.DataFrame(A, ids, columns).to_csv(f"{site}.csv")
    assert [v.matrix.shape for v in read_all(["north.csv", "south.csv"], ReadOptions())] == [
        (30, 4)
    ] * 2


def test_missing_values_and_flags():
    table = lines("id,a,b", "7,NA,true", "8,,FALSE", "9,#N/A,1", "10,2.5,nan", "11,1,0", "12,3,1")
    expected = [[np.nan, 1], [np.nan, 0], [np.nan, 1], [2.5, np.nan], [1, 0], [3, 1]]
    check(write(table), expected, ids=list(range(7, 13)))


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
        ("diagnosis", np.array(list("abc"))[CLASSES]),
        ("seen", "03-May-2026"),
        ("verdict", "it runs well, but is a little loud"),
        ("operator", [f"name {n // 2}" for n in range(30)]),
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
    "is not text": bytes(range(256)),
    "CRC check failed": gzip.compress(CLEAN.encode())[:-8] + bytes(8),
    "cut short": gzip.compress(CLEAN.encode())[:-20],
    "decimals or thousands": lines("a;b", "1,234;7", "987;2", "12,500;4"),
    "two columns or mark decimals": lines("pressure", "1,5", "2,25", "3,5"),
    "'a' holds text, such as '5 kg'": lines("id,a,b", "1,5 kg,1", "2,5 kg,2"),
    "such as '5.1 kg'": lines("a,b", "5.1 kg,1", "5.2 kg,2"),
    "'about 5' in data row 1": lines("a,b", "about 5,1.5", *["2.5,3"] * 5),
    r"mixes \$ and €": lines("a,b", "$5.5,1", "€2.5,2"),
    "sums up the others": lines(HEADER, *LINES, "Total,1,2,3,4"),
    "'pump é0' is repeated": lines(HEADER, *LINES, LINES[0]),
    "is repeated": lines("id,a", "7,1.5", "8,2", "7,3"),
    "has no id": lines("id,a", "7,1.5", ",2", "9,3"),
    "line 11 has a quote": lines(HEADER, *LINES[:9], '"x,1,2,3,4', *LINES[9:]),
    "line 3 has a quote": lines("a,b,remark", "1.5,2,ok", '2.5,3,"bad', "3.5,4,ok", "1.5,3,ok"),
    "is empty": "",
}


@pytest.mark.parametrize("message", BAD)
def test_what_cannot_be_read_is_refused_with_its_cause(message):
    refused(write(BAD[message]), message)


@pytest.mark.parametrize("name", ["a[old].csv", "it's *.csv", "12:30 é.csv"])
def test_a_file_name_is_only_a_name(name):
    write(lines(HEADER, *LINES[:5]), "ao.csv")
    assert check(write(CLEAN, name), A, ids=NAMES)[0].name == name
