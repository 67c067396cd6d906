"""Write the version-1 checkpoint: `python -m tests.store.make_version1`.

Once format 1 is released the file must stay as it is, since it stands for those that users have.
"""

import shutil
import subprocess
import tempfile
from contextlib import chdir
from pathlib import Path

import numpy as np

from tests.cli.support import GROUPS, MVSTREAM

FILE = Path(__file__).resolve().with_name("version1.h5")


def save_named_views(count):
    """Views made by whole-number arithmetic, so that their hashes are the same everywhere."""
    cells = np.arange(240).reshape(60, 4)
    for view in range(count):
        values = 400 * np.eye(3, 4)[GROUPS] + (cells + view) ** 3 % 101
        np.savez(f"v{view}.npz", X=values, ids=[f"pump-{row}" for row in range(60)])
    return [f"v{view}.npz" for view in range(count)]


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        names = save_named_views(4)
        subprocess.run([*MVSTREAM, "init", "m.h5", *names[:2], "-k", "3"], check=True)
        subprocess.run([*MVSTREAM, "update", "m.h5", *names[2:]], check=True)
        subprocess.run([*MVSTREAM, "rollback", "m.h5"], check=True)
        shutil.copy("m.h5", FILE)
