import csv
import io
import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from sklearn.metrics import adjusted_rand_score

from tests.rmvc.shapes import blobs

PAPER = Path(__file__).parents[2] / "configs" / "rmvc-paper.toml"
VIEWS, TRUTH = blobs()
FILES = ("a.npy", "b.npy", "c.npy")


@pytest.fixture(autouse=True)
def _files(tmp_path):
    for name, x in zip(FILES, VIEWS, strict=True):
        np.save(tmp_path / name, x)


def rows(text):
    return list(csv.DictReader(io.StringIO(text)))


def process(*args, **options):
    return subprocess.run([sys.executable, *args], capture_output=True, text=True, **options)


@pytest.mark.parametrize("options", [(), ("--config", PAPER)])
def test_the_table_goes_to_stdout_and_the_summary_to_stderr(run, options):
    result = run("rmvc", *FILES, *options)
    assert result.stdout.startswith("id,label,outlier,outlier_score,alpha_1,alpha_2,alpha_3\n0,")
    assert adjusted_rand_score([row["label"] for row in rows(result.stdout)], TRUTH) > 0.98
    for words in ("300 instances in 3 views: 5 clusters", "counts by vote: 5 (", "converged in"):
        assert words in result.stderr


def test_json_beside_a_file(run):
    summary = json.loads(run("rmvc", *FILES, "-o", "out.csv", "--json").stdout)
    assert (summary["clusters"], summary["sizes"], summary["converged"]) == (5, [60] * 5, True)
    assert summary["candidates"][0]["clusters"] == 5
    assert [view["name"] for view in summary["views"]] == list(FILES)
    assert summary["seconds"]["total"] > summary["seconds"]["solve"] > 0
    assert Path("out.csv").read_text() == run("rmvc", *FILES).stdout
    assert json.loads(run("rmvc", *FILES, "--json").stdout)["sizes"] == summary["sizes"]


def test_quiet_is_silent(run):
    assert run("rmvc", *FILES, "-o", "out.csv", "--quiet").output == ""


def test_a_flag_wins_over_the_config(run):
    Path("c.toml").write_text("clusters = 4\nneighbours = 12\n")
    for flags, count in [((), 4), (("-k", 7), 7)]:
        summary = json.loads(run("rmvc", *FILES, "--config", "c.toml", "--json", *flags).stdout)
        assert summary["clusters"] == count


def test_noise_is_one_cluster_said_plainly(run):
    np.save("noise.npy", np.random.default_rng(0).normal(size=(300, 6)))
    result = run("rmvc", "noise.npy")
    assert {row["label"] for row in rows(result.stdout)} == {"0"}
    assert "found no structure" in result.stderr


def test_an_instance_missing_from_a_view_has_no_weight_there(run):
    ids = np.array(["=1+1", *(f"s{i}" for i in range(1, 300))])
    np.savez("a.npz", X=VIEWS[0], ids=ids)
    np.savez("b.npz", X=VIEWS[1][:0:-1], ids=ids[:0:-1])
    first, second, *_ = rows(run("rmvc", "a.npz", "b.npz").stdout)
    assert (first["id"], float(first["alpha_2"])) == ("'=1+1", 0)
    assert float(second["alpha_2"]) > 0


def test_views_from_stdin(run):
    piped = b"".join(Path(name).read_bytes() for name in FILES)
    assert run("rmvc", "-", stdin=piped).stdout == run("rmvc", *FILES).stdout


@pytest.mark.parametrize(
    ("arguments", "code", "words"),
    [
        (["absent.npy"], 66, "absent.npy"),
        (["short.npy"], 65, "short.npy: 20 rows"),
        (["inf.npy"], 65, "inf.npy: infinity at row 3, column 1"),
        (["-k", 301], 65, "only 300 distinct"),
        (["-k", 1], 2, "-k"),
        (["--seed", -1], 2, "seed"),
    ],
)
def test_bad_input_gets_one_line_and_leaves_the_output(run, arguments, code, words):
    np.save("short.npy", VIEWS[0][:20])
    spoiled = VIEWS[0].copy()
    spoiled[3, 1] = np.inf
    np.save("inf.npy", spoiled)
    Path("out.csv").write_text("before")
    (line,) = run("rmvc", "a.npy", *arguments, "-o", "out.csv", code=code).stderr.splitlines()
    assert words in line
    assert Path("out.csv").read_text() == "before"


@pytest.mark.parametrize("output", ["t.csv", "./t.csv", "soft.csv", "hard.csv", "model", "b.npy"])
def test_the_output_never_replaces_data_or_a_checkpoint(run, output):
    np.savetxt("t.csv", VIEWS[0], delimiter=",")
    Path("soft.csv").symlink_to("t.csv")
    Path("hard.csv").hardlink_to("t.csv")
    run("init", "model", "a.npy", "-k", 5)
    before = Path(output).read_bytes()
    run("rmvc", "t.csv", "a.npy", "-o", output, code=2)
    assert Path(output).read_bytes() == before


def test_the_output_never_replaces_the_file_on_stdin(tmp_path):
    table = tmp_path / "t.csv"
    np.savetxt(table, VIEWS[0], delimiter=",")
    with table.open() as file:
        result = process("-m", "mvstream", "rmvc", "-", "-o", table, stdin=file)
    assert result.returncode == 2
    assert "is an input" in result.stderr


@pytest.mark.parametrize("output", ["absent/out.csv", "."])
def test_an_output_that_cannot_be_made_is_refused_before_reading(run, output):
    run("rmvc", "absent.npy", "-o", output, code=74)


@pytest.mark.parametrize(("arguments", "unwanted"), [(FILES, "scipy"), (["--help"], "numpy")])
def test_imports_stay_light(tmp_path, arguments, unwanted):
    result = process("-X", "importtime", "-m", "mvstream", "rmvc", *arguments, cwd=tmp_path)
    assert result.returncode == 0
    imported = {line.rpartition("|")[2].strip() for line in result.stderr.splitlines()}
    assert "click" in imported
    assert not imported & {unwanted, "rich", "distributed"}
