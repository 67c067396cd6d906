import json
import shutil
from pathlib import Path

import numpy as np
import pytest

from tests.cli.support import error_line, history, lines, listing, matrix, snapshot, taken


def test_json_prints_the_history_lines(run, stream):
    result = run("update", "m.h5", *stream[2:4], "--json", "--name", "noon", "--weight", 0.5)
    assert lines(result.stdout) == history()[2:]
    assert [(r["view"], r["name"], r["weight"]) for r in history()[2:]] == [
        (3, "noon", 0.5),
        (4, "noon", 0.5),
    ]


def test_quiet_is_silent_until_something_fails(run, stream):
    np.save("dead.npy", np.ones((60, 2)))
    assert "constant" in run("update", "m.h5", "dead.npy", "--dry-run").stderr
    assert run("update", "m.h5", *stream[:3], "--quiet").output == ""
    [line] = run("update", "m.h5", "dead.npy", "--quiet").output.splitlines()
    assert line.startswith("mvstream: alert: dead.npy: it is set aside")
    assert "constant" in history()[-1]["warnings"][0]
    assert "no.npz" in error_line(run("update", "m.h5", "no.npz", "--quiet", code=66))


def test_a_view_is_known_by_its_content(run, stream):
    np.save("renamed.npy", matrix(2))
    before = Path("m.h5").read_bytes()
    assert run("update", "m.h5", "renamed.npy").stdout == "renamed.npy: duplicate of view 2\n"
    assert Path("m.h5").read_bytes() == before
    run("update", "m.h5", "renamed.npy", "--again")
    for name in stream[2:4]:
        shutil.copy(name, "latest.npz")
        run("update", "m.h5", "latest.npz")
    assert taken() == [*stream[:2], "renamed.npy", "latest.npz", "latest.npz"]


def test_many_duplicates_are_counted_not_listed(run, stream):
    printed = run("update", "m.h5", *stream[:2] * 20).stdout.splitlines()
    assert (len(printed), printed[-1]) == (11, "40 views passed over in all: 40 duplicate")


@pytest.mark.parametrize("flags", [[], ["--final-only"]])
def test_bad_files_do_not_block_a_backlog(run, stream, flags):
    Path("cut.npz").write_bytes(Path(stream[4]).read_bytes()[:900])
    np.save("short.npy", matrix(9)[:50])
    names = ["cut.npz", stream[2], "no.npz", "short.npy", "m.h5", stream[3]]
    result = run("update", "m.h5", *names, "--json", *flags, code=65)
    assert taken() == stream[:4]
    failed = {r["name"]: r["status"] for r in lines(result.stdout) if "error" in r}
    assert failed == dict.fromkeys(["cut.npz", "short.npy", "m.h5"], "refused") | {
        "no.npz": "missing"
    }
    assert [line.split(": ")[2] for line in result.stderr.splitlines()] == list(failed)
    shutil.copy(stream[4], "cut.npz")
    run("update", "m.h5", "cut.npz", stream[2])
    assert taken() == [*stream[:4], "cut.npz"]


def test_dry_run_tells_what_would_happen_and_writes_nothing(run, stream):
    shutil.copy("m.h5", "copy.h5")
    before = snapshot(), listing(".")
    dry = lines(run("update", "copy.h5", *stream[2:4], "--dry-run", "--json").stdout)
    assert (snapshot(), listing(".")) == before
    assert [record["status"] for record in dry] == ["dry_run"] * 2
    real = lines(run("update", "copy.h5", *stream[2:4], "--json").stdout)
    for key in ("view", "sizes", "moved", "agreement"):
        assert [record[key] for record in dry] == [record[key] for record in real]


def test_the_number_of_clusters_changes_with_or_without_a_view(run, stream):
    def sizes():
        assert (
            Path("m.results", listing("m.results")[-1]).read_text() == run("labels", "m.h5").stdout
        )
        return json.loads(run("status", "m.h5", "--json").stdout)["sizes"]

    for _ in range(2):
        run("update", "m.h5", "-k", 2)
        assert sorted(sizes()) == [20, 40]
    assert [record["status"] for record in history()] == ["taken", "taken", "reclustered"]
    run("update", "m.h5", stream[2], "-k", 4)
    run("update", "m.h5", stream[3])
    assert len(sizes()) == 4
    run("update", "m.h5", stream[3], "-k", 3)
    assert sizes() == [20, 20, 20]
    before = Path("m.h5").read_bytes()
    assert "61 clusters" in error_line(run("update", "m.h5", "-k", 61, code=65))
    run("update", "m.h5", "no.npz", "-k", 5, code=66)
    assert Path("m.h5").read_bytes() == before


def test_lost_results_come_back(run, stream):
    run("update", "m.h5", stream[2])
    before = snapshot("m.results")
    Path("m.results/labels-000003.csv").unlink()
    log = Path("m.results/history.jsonl")
    log.write_bytes(log.read_bytes()[100:-100])
    run("update", "m.h5", stream[2])
    assert snapshot("m.results") == before


def test_a_restored_backup_brings_its_results_back_in_line(run, stream):
    backup, before = Path("m.h5").read_bytes(), snapshot("m.results")
    run("update", "m.h5", *stream[2:5])
    Path("m.h5").write_bytes(backup)
    run("update", "m.h5", stream[0])
    assert snapshot("m.results") == before
    run("update", "m.h5", *stream[:5])
    assert taken() == stream[:5]


def test_a_private_checkpoint_behind_a_symlink_stays_so(run, stream):
    run("update", "m.h5", stream[2])
    Path("vault").mkdir()
    for name in ("m.h5", "m.h5.d"):
        Path(name).rename(f"vault/{name}")
    Path("m.h5").symlink_to("vault/m.h5")
    Path("m.h5").chmod(0o600)
    run("update", "m.h5", *stream[3:5])
    run("rollback", "m.h5")
    run("labels", "m.h5", "-o", "m.results/export.npz")
    assert Path("m.h5").is_symlink()
    files = [name for name, data in (snapshot("vault") | snapshot("m.results")).items() if data]
    assert {name: Path(name).stat().st_mode & 0o777 for name in files} == dict.fromkeys(
        files, 0o600
    )


def test_results_that_cannot_be_written_stop_the_commit(run, stream):
    Path("file").touch()
    before = Path("m.h5").read_bytes()
    assert "file" in error_line(run("update", "m.h5", stream[2], "--out", "file", code=74))
    assert Path("m.h5").read_bytes() == before
    run("update", "m.h5", stream[2])
    run("rollback", "m.h5")


@pytest.mark.parametrize("command", [["update", "v.npz"], ["labels"], ["status"], ["rollback"]])
def test_a_missing_checkpoint(run, command):
    assert "no.h5" in error_line(run(command[0], "no.h5", *command[1:], code=66))
    assert listing(".") == []
