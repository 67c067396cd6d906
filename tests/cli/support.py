"""Small views, real processes and a look at what a run left, for the tests of the commands."""

import io
import json
import subprocess
import sys
import time
from pathlib import Path

import numpy as np

from mvstream.views.watch import Watch

ROOT = Path(__file__).parents[2]
MVSTREAM = [sys.executable, "-m", "mvstream"]
GROUPS = np.arange(60) % 3


def matrix(seed):
    """A view of the three GROUPS."""
    return 8 * np.eye(3, 4)[GROUPS] + np.random.default_rng(seed).normal(size=(60, 4))


def npy(array):
    file = io.BytesIO()
    np.save(file, array)
    return file.getvalue()


def save_views(count, folder="."):
    """Write v1.npz, v2.npz, ... and return their names."""
    Path(folder).mkdir(exist_ok=True)
    names = [str(Path(folder, f"v{seed}.npz")) for seed in range(1, count + 1)]
    for seed, name in enumerate(names, 1):
        np.savez(name, X=matrix(seed))
    return names


def write_table(name, rows):
    body = [
        f"{row}," + ",".join(f"{x:.3f}" for x in values) for row, values in enumerate(matrix(40))
    ]
    Path(name).write_text("\n".join(["id,a,b,c,d", *body[:rows]]) + "\n")


def settle(name):
    """Wait until a file is old enough for a run to remember what it holds."""
    with Path(name).open("rb") as file:
        while Watch.of(file.fileno()).fingerprint("") is None:
            time.sleep(0.01)


def start(*args, **options):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    return subprocess.Popen([*MVSTREAM, *args], **pipes | options)


def process(*args, **options):
    command = [*MVSTREAM, *args]
    return subprocess.run(command, capture_output=True, text=True, timeout=120, **options)


def lines(text):
    """Parse JSON lines, refusing NaN and Infinity."""

    def refuse(word):
        raise ValueError(word)

    return [json.loads(line, parse_constant=refuse) for line in text.splitlines()]


def history(folder="m.results"):
    return lines(Path(folder, "history.jsonl").read_text())


def taken(folder="m.results"):
    """The files that the history says were taken in."""
    return [record["name"].partition(":")[0] for record in history(folder) if record["hash"]]


def listing(folder):
    return sorted(path.name for path in Path(folder).iterdir())


def snapshot(folder="."):
    """Every file below a folder, with its bytes."""
    return {str(path): path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}


def error_line(result):
    """The one line that a refusal prints."""
    (line,) = result.stderr.splitlines()
    assert line.startswith("mvstream: error: ")
    return line
