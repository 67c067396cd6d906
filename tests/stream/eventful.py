"""A stream in which all that can happen to a large array does, and ways to compare its results."""

from pathlib import Path

import h5py
import numpy as np
import scipy.sparse

from mvstream.explain import changes
from mvstream.numerics import blocks, growing, rows, tall
from mvstream.views import lazy

INSTANCES = 9000
"""More than a view's sample, so that its rows are read again in the pass."""
TRUTH = np.arange(INSTANCES) % 4


def readings(seed, truth=TRUTH):
    noise = np.random.default_rng(seed).standard_normal((len(truth), 5), np.float32)
    return 7 * np.eye(4, 5, dtype=np.float32)[truth] + noise


def write_views():
    """Views in many forms, in which instances are shuffled, absent, new, and change cluster."""
    rng, everyone = np.random.default_rng(0), np.arange(INSTANCES)
    moved = np.where(everyone % 23 == 0, (TRUTH + 1) % 4, TRUTH)
    chosen = [
        everyone[:8500],
        rng.permutation(8500),
        rng.permutation(INSTANCES)[:8700],
        everyone[300:],
        rng.permutation(everyone[300:]),
        everyone[300:900],
        everyone[300:],
        everyone[300:],
    ]
    names = []
    for number, ids in enumerate(chosen):
        values = readings(number, moved if number > 3 else TRUTH)[ids]
        values[number::1000] = np.nan
        names.append(f"v{number}.{'h5' if number in (2, 3) else 'npz'}")
        if number in (2, 3):
            with h5py.File(names[-1], "w") as file:
                file["ids"] = ids
                file.create_dataset("X", data=values, compression="gzip" if number == 2 else None)
        else:
            np.savez(names[-1], X=values, ids=ids)
    np.savez("junk.npz", X=rng.standard_normal((8600, 3)), ids=np.arange(500, 9100))
    return [*names[:5], "junk.npz", *names[5:]]


def write_sparse_views():
    rng = np.random.default_rng(1)
    for number in range(2):
        words = 50 * TRUTH[:, None] + rng.integers(60, size=(INSTANCES, 8))
        entries = np.ones(words.size), (np.arange(words.size) // 8, words.ravel())
        scipy.sparse.save_npz(f"s{number}.npz", scipy.sparse.csr_array(entries))
    return ["s0.npz", "s1.npz"]


def use_small_blocks(patch):
    patch.setattr(blocks, "BLOCK_CELLS", 1 << 14)


def keep_all_on_disk(patch):
    """Treat these small arrays and views as large ones are treated."""
    patch.setattr(tall, "MEMORY_BYTES", 64)
    patch.setattr(growing, "SHORTEST", 10)
    patch.setattr(changes, "PIECE_EVENTS", 100)
    patch.setattr(rows, "RUN_BYTES", 30_000)
    for name in ("PLAIN_LOAD_BYTES", "PACKED_LOAD_BYTES"):
        patch.setattr(lazy, name, 100_000)


def arrays(path):
    """All the arrays of a checkpoint but those that hold times."""
    found = {}
    with h5py.File(path) as root:
        root.visititems(lambda name, item: found.update({name: item}))
        return {
            name: item[()]
            for name, item in found.items()
            if isinstance(item, h5py.Dataset)
            and not name.startswith(("history/lines", "history/index", "changes"))
        }


def leftovers(path):
    return sorted(Path(f"{path}.d").glob(".*"))


def listed_changes(run, path):
    """The rows of `changes`, without their times."""
    return [
        line.split(",")[:2] + line.split(",")[3:] for line in run("changes", path).stdout.split()
    ]
