import os
import pty
import re
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import pytest

from mvstream.cli.main import COMMANDS
from mvstream.numerics import blocks
from mvstream.numerics.cores import THREAD_VARIABLES
from tests.cli.support import error_line, history, process, start, taken

ODD_NAME = "[red]é \x1b[2J\n[old]"


@pytest.mark.parametrize("command", COMMANDS)
def test_help_has_examples(run, command):
    assert f"mvstream {command} " in run(command, "--help").stdout.partition("Example")[2]


@pytest.mark.parametrize(
    "args",
    [
        "nonsense",
        "init m.h5",
        "init m.h5 v.npz -k 1",
        "init m.h5 v.npz -k 3 --half-life nan",
        "update m.h5",
        "update m.h5 v.npz --weight nan",
        "update m.h5 v.npz --weight 0",
        "update m.h5 v.npz --wait inf",
        "update m.h5 v.npz --threads 0",
    ],
)
def test_usage_errors_are_one_line(run, args):
    assert "--help" in error_line(run(*args.split(), code=2))


@pytest.mark.parametrize(
    ("args", "unwanted"),
    [
        (["--help"], {"numpy", "h5py"}),
        (["update", "m.h5", "v3.npz"], {"scipy", "rich", "pyarrow", "distributed"}),
    ],
)
def test_imports_stay_light(stream, args, unwanted):
    result = process(*args, env=os.environ | {"PYTHONPROFILEIMPORTTIME": "1"}, check=True)
    imported = set(re.findall(r"\| +(\w+)", result.stderr))
    assert "click" in imported
    assert not imported & unwanted


@pytest.mark.parametrize(("flags", "expected"), [([], 3), (["--threads", 5], 5)])
def test_threads_are_honoured(run, stream, monkeypatch, flags, expected):
    counts, threads = [], blocks.threads
    for name in THREAD_VARIABLES:
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("OMP_NUM_THREADS", "3")
    monkeypatch.setattr(blocks, "threads", lambda count: counts.append(count) or threads(count))
    run("update", "m.h5", stream[2], *flags)
    assert counts == [expected]


@pytest.mark.parametrize("args", [["labels", "m.h5"], ["update", "m.h5", "v3.npz", "--json"]])
def test_a_closed_pipe_ends_the_run_quietly_after_the_commit(stream, args):
    reader, writer = os.pipe()
    os.close(reader)
    command = start(*args, stdout=writer)
    os.close(writer)
    assert (command.communicate()[1], command.returncode) == (b"", 141)
    assert taken() == stream[: 3 if "update" in args else 2]


@pytest.mark.skipif(sys.platform != "linux", reason="needs /dev/full")
def test_a_full_stdout_exits_74(stream):
    with Path("/dev/full").open("wb") as full:
        command = start("labels", "m.h5", stdout=full)
    assert command.communicate()[1].count(b"\n") == 1
    assert command.returncode == 74


@pytest.mark.skipif(sys.platform != "linux", reason="needs /dev/full")
@pytest.mark.parametrize(("first", "code"), [("absent.npz", 66), ("--bad-option", 2)])
def test_a_full_stderr_changes_neither_the_work_nor_the_exit_code(stream, first, code):
    with Path("/dev/full").open("wb") as full:
        command = start("update", "m.h5", first, stream[2], stderr=full)
    command.communicate()
    assert (command.returncode, taken()) == (code, stream[: 2 if code == 2 else 3])


def test_closed_streams_and_a_narrow_locale_do_not_stop_a_run(stream):
    process("update", "m.h5", stream[2], preexec_fn=lambda: os.closerange(0, 3), check=True)
    environment = os.environ | {"PYTHONIOENCODING": "ascii"}
    assert "\\xe9" in process("update", "m.h5", stream[3], "--name", "é", env=environment).stdout


def test_names_stay_text_off_a_terminal(run, stream):
    printed = run("update", "m.h5", stream[2], "--name", ODD_NAME).stdout
    assert printed.startswith("view 3, [red]é \\x1b[2J\\n[old]: ")
    assert history()[-1]["name"] == ODD_NAME
    assert "\x1b" not in run("status", "m.h5").stdout
    assert "[red]é \\x1b[2J\\n[old]" in error_line(run("update", "m.h5", ODD_NAME, code=66))


def test_a_terminal_gets_a_table_in_which_names_stay_text(stream):
    ours, theirs = pty.openpty()
    args = ("update", "m.h5", stream[2], "[/views/a]", "--name", ODD_NAME)
    environment = os.environ | {"TERM": "xterm", "COLUMNS": "120", "PYTHONUTF8": "1"}
    with start(
        *args, stdin=subprocess.DEVNULL, stdout=theirs, stderr=theirs, env=environment
    ) as update:
        os.close(theirs)
        drawn = b""
        with suppress(OSError):
            while chunk := os.read(ours, 4096):
                drawn += chunk
    os.close(ours)
    assert update.returncode == 66
    for part in ("agreement", "20–20", "[red]é \\x1b[2J\\n[old]", "[/views/a]: no such file"):
        assert part in drawn.decode()
    assert b"\x1b[2J" not in drawn
