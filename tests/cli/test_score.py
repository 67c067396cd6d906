import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from tests.planted import blobs, groups

TRUTH = groups(3, 20)
IDS = ["=1+1", "a,b", "<b>", "'quoted", "-x", 'say "hi"', *(f"p{n}" for n in range(54))]


@pytest.fixture
def labels(run):
    np.savez("view.npz", X=blobs(TRUTH, 0), ids=IDS)
    run("init", "model.h5", "view.npz", "-k", 3)
    return "model.results/labels-000001.csv"


def ari(run, *args, **options):
    return json.loads(run("score", *args, "--json", **options).stdout)["ari"]


def test_rows_are_matched_by_their_exact_ids(run, labels):
    np.savez("truth.npz", ids=IDS[::-1], labels=TRUTH[::-1])
    kinds = np.array(["worn", "fine", "hot"])[TRUTH]
    pd.DataFrame({"pump": IDS, "state": kinds})[::-1].to_csv("truth.csv", index=False)
    pd.DataFrame({"id": IDS, "a": 1.5, "b": TRUTH})[::-1].to_csv("wide.csv", index=False)
    run("labels", "model.h5", "-o", "labels.h5")
    for truth in ("truth.npz", "truth.csv", "truth.csv:state", "wide.csv:b", labels):
        assert ari(run, labels, truth) == ari(run, "labels.h5", truth) == 1
    assert ari(run, "-", "truth.npz", stdin=Path(labels).read_bytes()) == 1
    assert "not plain which" in run("score", labels, "wide.csv", code=65).stderr


def test_truth_without_ids_is_matched_by_position(run, labels):
    np.save("truth.npy", TRUTH)
    np.savez("onehot.npz", Y=np.eye(3)[TRUTH])
    np.savetxt("truth.txt", TRUTH, "%d")
    np.save("shuffled.npy", np.sort(TRUTH))
    assert [ari(run, labels, name) for name in ("truth.npy", "onehot.npz", "truth.txt")] == [1] * 3
    assert ari(run, labels, "shuffled.npy") < 0.1


def test_numbers_index_the_truth(run):
    Path("labels.csv").write_text("id,label\n3,0\n0,1\n2,1\n1,0\n")
    np.save("truth.npy", [5, 6, 5, 6, 9])
    assert run("score", "labels.csv", "truth.npy").stdout == (
        "ACC 1.0000  NMI 1.0000  ARI 1.0000  purity 1.0000\n"
    )


def test_truth_that_does_not_fit_is_refused(run, labels):
    np.savez("some.npz", ids=IDS[1:], labels=TRUTH[1:])
    np.save("short.npy", TRUTH[1:])
    assert "'=1+1'" in run("score", labels, "some.npz", code=65).stderr
    assert "59 rows for 60" in run("score", labels, "short.npy", code=65).stderr
    assert "is a matrix" in run("score", labels, "view.npz:X", code=65).stderr
