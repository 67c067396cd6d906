"""How the engine's `State` is stored, and how that of an older format is brought up to date.

To store something new:

1. Name it in a layout below: an array or a number in `values`, a dataclass in `groups`, a tuple of
   dataclasses in `sequences`. A setting needs no entry.
2. Give it the value that it has in a stream of format 1, in `from_version1`.
3. Add its row to docs/checkpoint.md.

Tests fail until all three are done.
"""

import json
from dataclasses import asdict, replace

import numpy as np

from mvstream.graph.candidate import Candidate
from mvstream.imsc.settings import Settings
from mvstream.imsc.state import (
    FIRM,
    LEAST_PATIENCE,
    BaseKernel,
    Clustering,
    Roster,
    State,
    Suspects,
    new_roster,
)
from mvstream.numerics.blocks import map_blocks
from mvstream.store.tree import Layout, Tree, from_tree, to_tree

SUSPECTS = Layout(Suspects, values=("rows", "factor", "evidence", "odds"))
KERNEL = Layout(
    BaseKernel,
    values=(
        *("u", "s", "evidence", "mass", "views", "newest", "active"),
        *("oldest", "streak", "firmness", "labels"),
    ),
    groups={"suspects": SUSPECTS},
    optional=("suspects", "labels"),
)
ROSTER = Layout(Roster, values=("held", "alive", "width", "apart", "twin", "alike"))
CLUSTERING = Layout(
    Clustering,
    values=(
        *("embedding", "labels", "confidence", "since", "previous"),
        *("view", "leader", "asked", "open_votes"),
    ),
    groups={"roster": ROSTER},
    sequences={"candidates": Layout(Candidate, values=("clusters", "vote"))},
)
STATE = Layout(
    State,
    values=(
        *("views", "ids", "named", "settled"),
        *("last_seen", "outlier_score", "patience", "structured"),
    ),
    groups={"clustering": CLUSTERING},
    sequences={"kernels": KERNEL},
    optional=("clustering",),
)

BULK = ("/kernels",)
"""The sequences that only an update needs. `load(path, kernels=False)` leaves them empty."""
TALL = ("/u", "/factor", "/embedding", "/confidence", "/since", "/previous", "/outlier_score")
"""The paths that end so are of arrays which are only used by blocks, and can stay in the file."""


def from_version1(tree: Tree) -> Tree:
    """A tree of format 1, with all that format 2 adds. What is in `BULK` may be empty.

    Format 1 did not record when instances were seen or labelled, so both date from its last view.
    """
    settings = {"retire_after": None, "values": "auto"} | json.loads(tree["settings"])
    views, labels, count = tree["views"], tree["labels"], settings["clusters"]
    sizes = np.bincount(labels, minlength=count)
    roster = replace(new_roster(count), held=sizes, alive=sizes > 0)
    y = tree["embedding"]
    placed = np.concatenate(map_blocks(lambda rows: y[rows].any(axis=1), *y.shape))
    kernels = _kernels_from_version1(tree["kernels"], settings["fusion"])
    return tree | {
        "settings": json.dumps(settings),
        "settled": True,
        "last_seen": (views * placed).astype(np.int32),
        "outlier_score": np.zeros(len(labels), np.float32),
        "patience": float(LEAST_PATIENCE),
        "structured": True,
        "kernels": kernels,
        "since": np.full(len(labels), views, np.int32),
        "previous": np.full(len(labels), -1, np.int32),
        "view": views,
        "leader": next((k["oldest"] for k in kernels.values() if k["firmness"]), 0),
        "asked": count,
        "open_votes": 0,
        "roster": to_tree(ROSTER, roster),
        "candidates": {},
    }


def _kernels_from_version1(kernels: Tree, fusion: str) -> Tree:
    """The kernel that led, by format 1's rule, becomes the first and the firm one.

    That was the oldest of several views, unless another had over twice its mass.
    """
    ordered = [kernels[str(number)] for number in range(len(kernels))]
    masses = [k["mass"] * (k["views"] > 1 and fusion == "agreement") for k in ordered]
    leaders = [at for at, mass in enumerate(masses) if mass and 2 * mass >= max(masses)][:1]
    places = leaders + [at for at in range(len(ordered)) if at not in leaders]
    return {
        str(number): ordered[at]
        | {"oldest": at + 1, "streak": 0, "firmness": FIRM * (at in leaders)}
        for number, at in enumerate(places)
    }


def state_tree(state: State) -> Tree:
    """The state as it is stored. The clustering lies at the root, where scripts look for it."""
    tree = to_tree(STATE, state)
    clustering = tree.pop("clustering", {})
    return tree | clustering | {"settings": json.dumps(asdict(state.settings))}


def read_state(tree: Tree) -> State:
    """The state in a tree of the current format."""
    settings = Settings(**json.loads(tree["settings"]))
    clustering = tree if "labels" in tree else None
    return from_tree(STATE, tree | {"clustering": clustering}, settings=settings)
