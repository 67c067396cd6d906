"""How the engine's `State` is stored, and how that of an older format is brought up to date.

To store something new:

1. Name it in a layout below: an array or a number in `values`, a dataclass in `groups`, a tuple of
   dataclasses in `sequences`. A setting needs no entry.
2. Give it the value that it has in a stream of format 1, in `from_version1`.
3. Add its row to docs/checkpoint.md.

Tests fail until all three are done.
"""

import json
from dataclasses import asdict
from typing import Any

from mvstream.imsc.settings import Settings
from mvstream.imsc.state import BaseKernel, Clustering, State
from mvstream.store.tree import Layout, Tree, from_tree, to_tree

KERNEL = Layout(BaseKernel, values=("u", "s", "evidence", "mass", "views", "newest", "active"))
CLUSTERING = Layout(Clustering, values=("embedding", "labels", "confidence"))
STATE = Layout(
    State,
    values=("views", "ids", "named", "settled"),
    groups={"clustering": CLUSTERING},
    sequences={"kernels": KERNEL},
    optional=("clustering",),
)

BULK = ("/kernels",)
"""The sequences that only an update needs. `load(path, kernels=False)` leaves them empty."""


def from_version1(tree: Tree) -> Tree:
    """A tree of format 1, with all that format 2 adds. What is in `BULK` may be empty."""
    new_settings: dict[str, Any] = {}
    settings = new_settings | json.loads(tree["settings"])
    return tree | {"settings": json.dumps(settings), "settled": True}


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
