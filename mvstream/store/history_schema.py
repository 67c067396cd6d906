"""How the `History` is stored, and how that of an older format is brought up to date."""

from itertools import accumulate

from mvstream.store.history import History, as_hashes, index_of
from mvstream.store.lines import Lines
from mvstream.store.records import decode
from mvstream.store.tree import Layout, Tree

HISTORY = Layout(
    History,
    values=(
        *("stream", "commit", "parent", "version1_views"),
        *("hashes", "index", "rolled_back", "replaced"),
    ),
)
LINES = "/history/lines"
"""Not in the layout, because its compressed chunks are copied as they are."""


def from_version1(tree: Tree, text: bytes) -> tuple[Tree, Lines]:
    """The history group and the lines of format 1, as format 2 has them."""
    lines = text.splitlines(keepends=True)
    starts = accumulate(map(len, lines), initial=0)
    added = {
        "index": index_of(zip(starts, map(decode, lines), strict=False)),
        "rolled_back": as_hashes(tree["rolled_back"]),
        "replaced": as_hashes(),
        "version1_views": len(tree["hashes"]),
    }
    return tree | added, Lines().extended(text)
