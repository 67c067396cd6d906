import json
from pathlib import Path

import numpy as np
import pytest

from tests.cli.support import (
    GROUPS,
    error_line,
    history,
    lines,
    listing,
    matrix,
    npy,
    process,
    save_views,
    snapshot,
    start,
    taken,
)


def test_labels_are_written_from_the_second_view_on(run):
    result = run("init", "m.h5", *save_views(3), "-k", 3)
    assert listing("m.results") == ["history.jsonl", "labels-000002.csv", "labels-000003.csv"]
    assert [line.endswith(" s") for line in result.stdout.splitlines()] == [True] * 3
    table = np.genfromtxt("m.results/labels-000003.csv", delimiter=",", names=True)
    assert table.dtype.names == ("id", "label", "confidence")
    assert table["id"].tolist() == list(range(60))
    assert len(set(table["label"])) == len(set(zip(table["label"], GROUPS, strict=True))) == 3


def test_a_lone_view_gets_labels(run):
    run("init", "m.h5", *save_views(1), "-k", 3, "--out", "deep/out")
    assert listing("deep/out") == ["history.jsonl", "labels-000001.csv"]


def test_final_only_clusters_once(run):
    run("init", "m.h5", *save_views(3), "-k", 3, "--final-only")
    assert listing("m.results") == ["history.jsonl", "labels-000003.csv"]
    assert [record["sizes"] for record in history()] == [None, None, [20, 20, 20]]


def test_four_processes_equal_one(run):
    rng = np.random.default_rng(0)
    names = [f"v{view}.npy" for view in range(4)]
    for view, name in enumerate(names):
        np.save(name, matrix(view) + 4 * rng.normal(size=(60, 4)))
    run("init", "one.h5", *names, "-k", 4, "--seed", 5)
    process("init", "m.h5", names[0], "-k", "4", "--seed", "5", check=True)
    for name in names[1:]:
        process("update", "m.h5", name, check=True)
    assert run("labels", "m.h5").stdout == run("labels", "one.h5").stdout


def test_it_overwrites_only_by_force_and_leaves_nothing_stale(run, stream):
    run("update", "m.h5", *stream[2:5])
    before = snapshot()
    assert "--force" in error_line(run("init", "m.h5", stream[5], "-k", 3, code=2))
    assert snapshot() == before
    run("init", "m.h5", *stream[5:7], "-k", 3, "--force")
    assert listing("m.results") == ["history.jsonl", "labels-000002.csv"]
    assert taken() == stream[5:7]
    assert not list(Path("m.h5.d").glob("*.h5"))


@pytest.mark.parametrize(("name", "code"), [("bad.npz", 65), ("no.npz", 66), ("no*.npz", 66)])
def test_a_bad_file_leaves_everything_as_it_was(run, stream, name, code):
    Path("bad.npz").write_bytes(Path(stream[0]).read_bytes()[:500])
    names, before = listing("."), (Path("m.h5").read_bytes(), snapshot("m.results"))
    for state in ("m.h5", "new.h5"):
        result = run("init", state, *stream[2:6], name, "-k", 3, "--force", code=code)
        assert name in error_line(result)
        assert result.stdout == ""
    assert (listing("."), (Path("m.h5").read_bytes(), snapshot("m.results"))) == (names, before)


def test_too_few_instances_matter_only_at_the_last_view(run):
    np.save("two.npy", GROUPS % 2)
    assert "two.npy: only 2 distinct" in error_line(
        run("init", "m.h5", "two.npy", "-k", 3, code=65)
    )
    run("init", "m.h5", "two.npy", *save_views(1), "-k", 3)
    assert [record["sizes"] for record in history()] == [None, [20, 20, 20]]


def test_a_repeated_view_counts_once(run):
    names = save_views(2)
    assert "duplicate of view 1" in run("init", "m.h5", *names, names[0], "-k", 3).stdout
    assert taken() == names


def test_each_piped_view_is_answered_before_the_next_is_sent(run):
    with start("init", "m.h5", "-", "-k", "3", "--json") as init:
        for view in (1, 2, 3):
            init.stdin.write(npy(matrix(view)))
            init.stdin.flush()
            assert json.loads(init.stdout.readline())["view"] == view
            assert (
                Path(f"m.results/labels-{view:06d}.csv").read_text() == run("labels", "m.h5").stdout
            )
    assert init.returncode == 0
    assert listing("m.results") == ["history.jsonl", "labels-000002.csv", "labels-000003.csv"]


def test_a_bad_view_in_the_pipe_does_not_end_the_stream(run):
    data = b"".join(map(npy, [matrix(1), matrix(2)[:50], matrix(3)]))
    result = run("init", "m.h5", "-", "-k", 3, "--json", stdin=data, code=65)
    assert [record["status"] for record in lines(result.stdout)] == ["taken", "refused", "taken"]


def test_the_results_of_another_checkpoint_are_not_taken_over(run, stream):
    before = snapshot("m.results")
    result = run("init", "b.h5", stream[2], "-k", 3, "--out", "m.results", code=2)
    assert "another checkpoint" in error_line(result)
    assert snapshot("m.results") == before


def test_a_missing_folder_is_not_created(run):
    assert "nowhere/m.h5" in error_line(
        run("init", "nowhere/m.h5", *save_views(1), "-k", 3, code=74)
    )
