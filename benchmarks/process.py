"""Time whole processes, from start to exit."""

import os
import shutil
import subprocess
import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from benchmarks.data import Array
from mvstream.numerics.scores import Scores, scores

MVSTREAM = str(Path(sys.executable).with_name("mvstream"))
PEER = (sys.executable, "-P", str(Path(__file__).with_name("peers.py")))
CONFIGS = Path(__file__).parent.parent / "configs"

# A child inherits its parent's peak memory, so a small process does the measuring.
_MEASURE = """
import resource, subprocess, sys, time
start = time.perf_counter()
subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL)
print(time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""


@dataclass(frozen=True, order=True)
class Cost:
    seconds: float
    megabytes: float

    def __str__(self) -> str:
        return f"{self.seconds:.{2 if self.seconds < 10 else 1}f} s, {self.megabytes:.0f} MB"


def measure(*command: object, runs: int = 3, before: Callable[[], None] | None = None) -> Cost:
    """The run of median time."""
    costs = []
    for _ in range(runs):
        if before:
            before()
        os.sync()
        result = subprocess.run(
            [sys.executable, "-S", "-c", _MEASURE, *map(str, command)],
            capture_output=True,
            text=True,
            check=False,
        )
        if result.returncode:
            raise RuntimeError(f"{command} failed: {result.stderr}")
        seconds, peak = map(float, result.stdout.split())
        costs.append(Cost(seconds, peak / (1e6 if sys.platform == "darwin" else 1e6 / 1024)))
    return sorted(costs)[runs // 2]


def start(files: Sequence[str], clusters: int, *options: object) -> None:
    """Make the checkpoint that `reset` returns to."""
    command = MVSTREAM, "init", "start.h5", *files, "-k", clusters, "--force", "--final-only"
    measure(*command, *options, runs=1)


def reset() -> None:
    """Make model.h5 a copy of the checkpoint of `start`, with its results."""
    for folder in ("model.h5.d", "model.results"):
        shutil.rmtree(folder, ignore_errors=True)
    shutil.copyfile("start.h5", "model.h5")
    shutil.copytree("start.results", "model.results")


def update(*arguments: object, runs: int = 3) -> Cost:
    """One `mvstream update` of the checkpoint of `start`."""
    return measure(MVSTREAM, "update", "model.h5", *arguments, runs=runs, before=reset)


def our_scores(truth: Array, file: Path | None = None) -> Scores:
    """The scores of a labels file: by default, the newest of model.h5."""
    file = file or max(Path("model.results").glob("labels-*.csv"))
    return scores(np.loadtxt(file, int, delimiter=",", skiprows=1, usecols=1), truth)


def peer(
    name: str, clusters: int, files: Sequence[str], truth: Array, runs: int = 3
) -> tuple[Cost, Scores]:
    """The cost and the scores of a script that clusters all the views again."""
    cost = measure(*PEER, name, clusters, *files, runs=runs)
    return cost, scores(np.load("peer.npy"), truth)
