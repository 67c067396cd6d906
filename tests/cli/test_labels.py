import json
from pathlib import Path

import h5py
import numpy as np
import polars
import pytest

from tests.cli.support import error_line, history, matrix

IDS = ["=1+1", "a,b", "<b>", "é", *(f"r{row}" for row in range(56))]


@pytest.fixture
def named(run):
    np.savez("v.npz", X=matrix(1), ids=IDS)
    run("init", "m.h5", "v.npz", "-k", 3)


def test_csv_is_the_latest_labels_file(run, named):
    text = run("labels", "m.h5").stdout
    run("labels", "m.h5", "-o", "out.csv")
    assert text == Path("out.csv").read_text() == Path("m.results/labels-000001.csv").read_text()
    assert [line.rsplit(",", 2)[0] for line in text.splitlines()[:4]] == [
        "id",
        "'=1+1",
        '"a,b"',
        "<b>",
    ]


def test_array_files_keep_ids_exact_and_hold_the_embedding(run, named):
    run("labels", "m.h5", "-o", "out.npz")
    run("labels", "m.h5", "-o", "out.h5")
    with np.load("out.npz") as npz, h5py.File("out.h5") as hdf5, h5py.File("m.h5") as model:
        assert npz["ids"].tolist() == hdf5["ids"].asstr()[()].tolist() == IDS
        for key in ("labels", "confidence", "embedding"):
            np.testing.assert_array_equal(npz[key], model[key])
            np.testing.assert_array_equal(hdf5[key], model[key])


@pytest.mark.parametrize("ids", [IDS, list(range(-3, 57))], ids=["text", "numbers"])
def test_parquet_keeps_ids_exact(run, ids):
    np.savez("v.npz", X=matrix(1), ids=ids)
    run("init", "m.h5", "v.npz", "-k", 3)
    run("labels", "m.h5", "-o", "out.parquet")
    table = polars.read_parquet("out.parquet")
    assert table.columns == ["id", "label", "confidence"]
    with h5py.File("m.h5") as model:
        expected = zip(ids, model["labels"], model["confidence"], strict=True)
        assert table.rows() == list(expected)


@pytest.mark.parametrize("name", ["m.h5", "out.xlsx"])
def test_a_wrong_output_is_refused(run, named, name):
    assert name in error_line(run("labels", "m.h5", "-o", name, code=2))
    run("status", "m.h5")


def test_status(run, stream):
    status = json.loads(run("status", "m.h5", "--json").stdout)
    assert (status["views"], status["instances"], status["sizes"]) == (2, 60, [20, 20, 20])
    assert (status["updated"], status["settings"]["clusters"]) == (history()[-1]["time"], 3)
    text = run("status", "m.h5").stdout
    assert all(part in text for part in ("20 20 20", status["updated"], "seed=0"))
