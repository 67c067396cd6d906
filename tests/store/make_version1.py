"""Write a stream with release 0.1.0: `python -m tests.store.make_version1 PATH/TO/ITS/mvstream`.

The files must stay as they are, since they stand for those that users have.
"""

import shutil
import subprocess
import sys
import tempfile
from contextlib import chdir
from pathlib import Path

import numpy as np
from scipy import sparse

from tests.cli.support import GROUPS

FOLDER = Path(__file__).resolve().with_name("version1")
IDS = [f"pump-{row}" for row in range(60)]


def values(view):
    """Exact in binary, so that the hashes are the same everywhere."""
    return 50 * np.eye(3, 4)[GROUPS] + (np.arange(240).reshape(60, 4) + view) ** 3 % 101 / 8


def save_table(name, view, rows=60):
    body = [",".join([id_, *map(str, row)]) for id_, row in zip(IDS, values(view), strict=True)]
    Path(name).write_text("\n".join(["id,a,b,c,d", *body[:rows]]) + "\n")


def save_inbox():
    """The four views that the stream holds, the one that it rolled back, and a new one."""
    for name, view in (("first.npz", 0), ("undone.npz", 4), ("new.npz", 5)):
        np.savez(name, X=values(view), ids=IDS)
    sparse.save_npz("sparse.npz", sparse.csr_array(values(1)))
    save_table("table.csv", 2)
    save_table("part.csv", 3, rows=40)
    return ["first.npz", "sparse.npz", "table.csv", "part.csv", "undone.npz", "new.npz"]


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        names = save_inbox()
        for command, *rest in (
            ["init", *names[:2], "-k", "2", "--final-only"],
            ["update", "-k", "3"],
            ["update", *names[2:5]],
            ["rollback"],
        ):
            subprocess.run([sys.argv[1], command, "m.h5", *rest], check=True)
        shutil.copytree(".", FOLDER, ignore=shutil.ignore_patterns(*names))
