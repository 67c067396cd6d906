"""Every question has an answer, whatever the stream took in."""

import json

import numpy as np
import pytest
from scipy import sparse

from tests.cli.support import GROUPS, history, lines, matrix
from tests.explain.fleet import rows


def with_gaps(values):
    values[::7], values[1::5, 2], values[:, 3] = np.nan, np.nan, np.nan
    return values


def vast(values):
    entries = np.ones(60), (np.arange(60), 30_000_000 * values.argmax(axis=1))
    return sparse.csr_array(entries, shape=(60, 90_000_000))


FORMS = {
    "tiny": lambda values: values * 1e-12,
    "huge": lambda values: values * 1e60,
    "offset": lambda values: values + 1.7e12,
    "bool": lambda values: values > 4,
    "big-endian": lambda values: values.astype(">f4"),
    "half": lambda values: values.astype(np.float16),
    "one column": lambda values: values[:, 0] + 30 * GROUPS,
    "constant column": lambda values: np.c_[values, np.full(60, 14.62)],
    "gaps": with_gaps,
    "vast": vast,
}


@pytest.mark.parametrize("form", FORMS)
def test_values_of_any_form_are_explained_and_predicted(run, form):
    names = [f"{seed}.npz" for seed in range(4)]
    for seed, name in enumerate(names):
        view = FORMS[form](matrix(seed))
        sparse.save_npz(name, view) if sparse.issparse(view) else np.savez(name, X=view)
    run("init", "m.h5", *names[:3], "-k", 3, "--again", "--fail-on", "any")
    [explained] = lines(run("explain", "m.h5", "--json").stdout)
    assert all(cluster["columns"] and cluster["typical"] for cluster in explained["clusters"])
    pairs = zip(rows(run("predict", "m.h5", names[3])), rows(run("labels", "m.h5")), strict=True)
    assert np.mean([new["label"] == old["label"] for new, old in pairs]) >= 0.95


@pytest.mark.parametrize("options", [[], ["--final-only"]])
def test_a_stream_without_structure(run, options):
    np.save("noise.npy", np.random.default_rng(0).normal(size=(2, 80, 5)))
    np.save("new.npy", np.zeros((1, 5)))
    run("init", "m.h5", "noise.npy", *options)
    [cluster] = json.loads(run("explain", "m.h5", "--json").stdout)["clusters"]
    assert (cluster["size"], cluster["columns"], history()[-1]["clusters"]) == (80, [], 1)
    assert rows(run("predict", "m.h5", "new.npy"))[0]["label"] == "0"
    run("report", "m.h5", "-o", "report.html")
