"""`--scheduler`, on real clusters of processes that listen on the loopback address."""

import os
import signal
import socket
import subprocess
import sys
from contextlib import suppress
from pathlib import Path
from unittest import mock

import dask
import numpy as np
import pytest
from distributed import LocalCluster

from mvstream.imsc import step
from mvstream.numerics import tall
from mvstream.stream import tasks, workers
from tests.cli.support import ROOT, error_line, npy, process
from tests.stream import eventful
from tests.stream.eventful import arrays, keep_all_on_disk, leftovers, readings


def local_cluster(count):
    return LocalCluster(
        n_workers=count,
        threads_per_worker=1,
        processes=True,
        host="127.0.0.1",
        dashboard_address=None,
        scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
        silence_logs=50,
    )


@pytest.fixture(scope="module", autouse=True)
def environment():
    """Dask sets its workers' variables, such as OMP_NUM_THREADS, in this process too."""
    with mock.patch.dict(os.environ):
        yield


@pytest.fixture(scope="module")
def cluster():
    with local_cluster(2) as running:
        yield running


@pytest.fixture
def on(cluster):
    return "--scheduler", cluster.scheduler_address


@pytest.fixture
def impatient():
    with dask.config.set({"distributed.comm.timeouts.connect": "1s"}):
        yield


@pytest.fixture
def started(run):
    """m.h5 after one view, with b.npy to follow. The result checks that it is still so."""
    for seed, name in enumerate(("a.npy", "b.npy")):
        np.save(name, readings(seed))
    run("init", "m.h5", "a.npy", "-k", 4)
    before = Path("m.h5").read_bytes()
    return lambda: Path("m.h5").read_bytes() == before and not leftovers("m.h5")


def before_each_block(monkeypatch, action):
    """Have the workers call `action` in the pass that fuses a view. It travels with the work."""
    spread = tall.spread

    def interrupted(work, blocks):
        if work.__module__ != step.__name__:
            return spread(work, blocks)
        return spread(lambda rows: (action(rows), work(rows))[1], blocks)

    monkeypatch.setattr(tall, "spread", interrupted)


@pytest.mark.parametrize("on_disk", [False, True])
def test_the_checkpoint_is_that_of_a_local_run(run, on, monkeypatch, on_disk):
    views = eventful.write_views()
    if on_disk:
        keep_all_on_disk(monkeypatch)
    for name, options in (("local.h5", ()), ("shared.h5", on)):
        run("init", name, *views[:2], "-k", 4, "--retire-after", 3, *options)
        run("update", name, *views[2:], *options)
    np.testing.assert_equal(arrays("shared.h5"), arrays("local.h5"))
    assert run("labels", "shared.h5").stdout == run("labels", "local.h5").stdout
    assert eventful.listed_changes(run, "shared.h5") == eventful.listed_changes(run, "local.h5")
    assert not leftovers("shared.h5")


def test_views_that_only_we_can_read(run, on):
    views = eventful.write_sparse_views()
    np.savetxt("t.csv", readings(0), "%.3f", ",", header="a,b,c,d,e", comments="")
    for name, options in (("local.h5", ()), ("shared.h5", on)):
        run("init", name, *views, "t.csv", "-k", 4, "--final-only", *options)
        run("update", name, "-", *options, stdin=npy(readings(1)))
    np.testing.assert_equal(arrays("shared.h5"), arrays("local.h5"))


def test_what_travels_does_not_grow_with_the_rows(run, on, monkeypatch):
    keep_all_on_disk(monkeypatch)
    sizes, spread = [], workers._spread

    def measured(client, address, work, blocks):
        results = spread(client, address, work, blocks)
        sizes[-1] += len(tasks.packed(work)[0]) + len(tasks.packed(results)[0])
        return results

    monkeypatch.setattr(workers, "_spread", measured)
    for n in (70_000, 270_000):
        ids = np.random.default_rng(0).permutation(n)
        np.save("a.npy", readings(0, np.arange(n) % 4))
        np.savez("b.npz", X=readings(1, ids % 4), ids=ids)
        sizes.append(0)
        run("init", "m.h5", "a.npy", "b.npz", "-k", 4, "--final-only", "--force", *on)
    assert 0 < sizes[1] < sizes[0] + 200_000  # under a byte for each further row


def test_a_worker_killed_in_the_pass_is_survived(run, on, started, monkeypatch):
    mark = Path("killed").absolute()

    def die_once(rows):
        if rows.start and not mark.exists():
            mark.write_text(str(os.getpid()))
            os.kill(os.getpid(), signal.SIGKILL)

    run("init", "local.h5", "a.npy", "b.npy", "-k", 4)
    before_each_block(monkeypatch, die_once)
    run("update", "m.h5", "b.npy", *on)
    assert int(mark.read_text()) != os.getpid()
    assert run("labels", "m.h5").stdout == run("labels", "local.h5").stdout


def test_a_scheduler_killed_in_the_pass_exits_75(run, started, monkeypatch, impatient):
    script = (
        "from tests.stream.test_workers import local_cluster; cluster = local_cluster(1); "
        "print(cluster.scheduler_address, flush=True); input()"
    )
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    with subprocess.Popen(
        [sys.executable, "-c", script], cwd=ROOT, text=True, start_new_session=True, **pipes
    ) as host:
        try:
            address, pid = host.stdout.readline().strip(), host.pid
            before_each_block(monkeypatch, lambda _: os.kill(pid, signal.SIGKILL))
            result = run("update", "m.h5", "b.npy", "--scheduler", address, code=75)
            assert host.wait(60) == -signal.SIGKILL
        finally:
            with suppress(ProcessLookupError):
                os.killpg(host.pid, signal.SIGKILL)
    assert "the scheduler was lost" in error_line(result)
    assert started()


def test_an_unreachable_scheduler_exits_75(started):
    with socket.socket() as listener:
        listener.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{listener.getsockname()[1]}"
    patience = os.environ | {"DASK_DISTRIBUTED__COMM__TIMEOUTS__CONNECT": "1s"}
    for command in (["update", "m.h5"], ["init", "new.h5"]):
        result = process(*command, "b.npy", "--scheduler", address, env=patience)
        assert result.returncode == 75
        assert len(result.stderr.splitlines()) == 1
        assert "cannot be reached" in result.stderr
    assert started()
    assert not list(Path().glob("new.*"))


def test_a_cluster_without_workers_exits_75(run, started, impatient):
    with local_cluster(0) as empty:
        result = run("update", "m.h5", "b.npy", "--scheduler", empty.scheduler_address, code=75)
    assert "has no workers" in error_line(result)
    assert started()


def test_workers_that_lack_the_storage_or_the_release(run, on, started, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(workers, "__version__", "0.0.1")
        assert "same release" in error_line(run("update", "m.h5", "b.npy", *on, code=75))
    monkeypatch.setattr(tasks, "exchange", lambda files: [file.path.unlink() for file in files])
    assert "same storage" in error_line(run("update", "m.h5", "b.npy", *on, code=75))
    assert started()


def test_a_bad_view_is_refused_by_the_workers(run, on, started, monkeypatch):
    keep_all_on_disk(monkeypatch)
    values = readings(1)
    values[8000, 2] = np.inf
    np.save("bad.npy", values)
    assert "row 8000, column 2" in error_line(run("update", "m.h5", "bad.npy", *on, code=65))
    assert started()


@pytest.mark.parametrize("options", [("--scheduler", ""), ("--scheduler", "x", "--dry-run")])
def test_wrong_usage(run, started, options):
    assert "--scheduler" in error_line(run("update", "m.h5", "b.npy", *options, code=2))
