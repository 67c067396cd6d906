"""Whatever stops a run, the checkpoint is the old one or the new, and a rerun finishes the job."""

import itertools
import json
import random
import resource
import shutil
from pathlib import Path

import pytest

from mvstream.store.checkpoint import load
from mvstream.store.writer import KEPT_STATES
from tests.cli.support import error_line, listing, process, snapshot, taken, write_table
from tests.store.faults import UNHARMED, faulty_runs

CODES = {"SIGKILL": {-9}, "SIGTERM": {143}, "SIGINT": {130}, "bug": {1}, "full": {74, 0}}


@pytest.fixture(scope="module")
def faulty():
    with faulty_runs() as run:
        yield run


def every_moment(faulty, fault, *args):
    """Fail the command at each moment in turn, from the same files, and yield after each."""
    before = snapshot()
    for n in itertools.count(1):
        for folder in ("m.h5.d", "m.results"):
            shutil.rmtree(folder, ignore_errors=True)
        Path("m.h5").unlink(missing_ok=True)
        for name, content in before.items():
            Path(name).parent.mkdir(exist_ok=True)
            Path(name).write_bytes(content)
        code = faulty(fault, n, *args)
        if code == UNHARMED:
            return
        assert code in CODES[fault], n
        yield


def saved_files():
    return [step.name.partition(":")[0] for step in load(Path("m.h5")).history.steps()]


def labels_files(folder="m.results"):
    return {path.name: path.read_bytes() for path in Path(folder).glob("labels-*")}


def assert_tidy(files, labels):
    assert saved_files() == taken() == files
    assert labels_files() == labels
    assert listing("m.results") == ["history.jsonl", *sorted(labels)]
    assert not [name for name in listing(".") + listing("m.h5.d") if name.startswith(".")]


@pytest.mark.parametrize("fault", ["SIGKILL", "SIGTERM", "bug", "full"])
def test_update_stopped_at_every_stage(run, stream, faulty, fault):
    run("update", "m.h5", stream[2])
    run("init", "whole.h5", *stream[:4], "-k", 3)
    seen = set()
    for _ in every_moment(faulty, fault, "update", "m.h5", stream[3]):
        seen.add(len(saved_files()))
        run("update", "m.h5", *stream[:4])
        assert_tidy(stream[:4], labels_files("whole.results"))
        run("rollback", "m.h5")
        assert saved_files() == stream[:3]
    assert seen == {3, 4}


def test_forced_init_killed_at_every_stage(run, stream, faulty):
    run("update", "m.h5", *stream[2:5])
    run("init", "new.h5", *stream[5:], "-k", 2)
    outcomes = {5: (stream[:5], labels_files()), 3: (stream[5:], labels_files("new.results"))}
    seen = set()
    for _ in every_moment(faulty, "SIGKILL", "init", "m.h5", *stream[5:], "-k", "2", "--force"):
        files, labels = outcomes[len(saved_files())]
        seen.add(len(files))
        run("update", "m.h5", *files)
        assert_tidy(files, labels)
        run("rollback", "m.h5", code=66 if len(files) == 3 else 0)
    assert seen == {3, 5}


@pytest.mark.parametrize("first", ["init", "update"])
def test_a_replacement_killed_at_every_stage(run, stream, faulty, first):
    write_table("part.csv", 40)
    write_table("whole.csv", 60)
    run("init", "new.h5", *stream[:2], "whole.csv", "-k", 3)
    run(first, "m.h5", *stream[:2], "part.csv", "-k", 3, *["--force"] * (first == "init"))
    seen = set()
    for _ in every_moment(faulty, "SIGKILL", "update", "m.h5", "whole.csv"):
        seen.add(saved_files()[-1])
        run("update", "m.h5", "part.csv", "whole.csv")
        assert_tidy([*stream[:2], "whole.csv"], labels_files("new.results"))
    assert seen == {"part.csv", "whole.csv"}


def test_rollback_killed_at_every_stage(run, stream, faulty):
    outcomes = {2: labels_files()}
    run("update", "m.h5", stream[2])
    outcomes[3] = labels_files()
    seen = set()
    for _ in every_moment(faulty, "SIGKILL", "rollback", "m.h5"):
        views = len(saved_files())
        seen.add(views)
        run("update", "m.h5", *stream[:3])
        assert_tidy(stream[:views], outcomes[views])
    assert seen == {2, 3}


@pytest.mark.parametrize("limit", [100, 20_000], ids=["labels", "checkpoint"])
def test_full_disk(run, stream, limit):
    before = Path("m.h5").read_bytes(), labels_files()

    def small_disk():
        resource.setrlimit(resource.RLIMIT_FSIZE, (limit, limit))

    result = process("update", "m.h5", stream[2], preexec_fn=small_disk)
    assert result.returncode == 74
    assert "cannot write" in error_line(result)
    assert Path("m.h5").read_bytes() == before[0]
    assert_tidy(stream[:2], before[1])
    run("update", "m.h5", stream[2])
    assert taken() == stream[:3]


@pytest.mark.parametrize("seed", range(4))
def test_random_histories_agree_with_a_simple_model(run, stream, faulty, seed):
    rng = random.Random(seed)
    files, undone, undoable = stream[:2], set(), 0

    def updated(names, again):
        """Each state that the update passes through."""
        states = [(files, undone, undoable)]
        for name in names:
            now, marked, depth = states[-1]
            if again or (name not in now and name not in marked):
                states.append(([*now, name], marked - {name}, min(depth + 1, KEPT_STATES)))
        return states

    def rolled_back():
        states = [(files, undone, undoable)]
        if undoable:
            states.append((files[:-1], undone | ({files[-1]} - set(files[:-1])), undoable - 1))
        return states

    for _ in range(25):
        if rng.random() < 0.35:
            args, states, code = ["rollback", "m.h5"], rolled_back(), 0 if undoable else 66
        else:
            names, again = rng.choices(stream, k=rng.randint(1, 3)), rng.random() < 0.25
            args = ["update", "m.h5", *names, *["--again"] * again]
            states, code = updated(names, again), 0
        if rng.random() < 0.4:
            faulty(rng.choice(list(CODES)), rng.randint(1, 30), *args)
            (state,) = [state for state in states if state[0] == saved_files()]
            run("update", "m.h5", stream[0])
        else:
            run(*args, code=code)
            state = states[-1]
        files, undone, undoable = state
        status = json.loads(run("status", "m.h5", "--json").stdout)
        assert (status["rolled_back"], status["earlier_states"]) == (len(undone), undoable)
        assert saved_files() == taken() == files
    run("init", "whole.h5", *files, "-k", 3, "--again")
    assert_tidy(files, labels_files("whole.results"))
