"""How the memory of feeds and the log of changes are stored. Format 1 had neither."""

from dataclasses import replace

from mvstream.explain.changes import Changes, Log, compacted
from mvstream.explain.memory import Columns, Feed, Memory, Sample
from mvstream.store.tree import Layout, Tree, from_tree, to_tree

COLUMNS = Layout(
    Columns, values=("width", "names_json", "categories"), optional=("names_json", "categories")
)
SAMPLE = Layout(
    Sample,
    values=("ids", "values", "indices", "starts"),
    groups={"columns": COLUMNS},
    optional=("indices", "starts"),
)
FEED = Layout(
    Feed,
    values=(
        "view",
        "name_json",
        "offered",
        "trusted",
        "running",
        "row_counts",
        "shifts",
        "faults_json",
    ),
    groups={"sample": SAMPLE},
)
MEMORY = Layout(
    Memory, values=("setting_aside", "misfit_steps", "misfit_told"), sequences={"feeds": FEED}
)
CHANGES = Layout(Changes, values=("ids", "events", "steps"))
LOG = Layout(Log, values=("segments", "first_view"), sequences={"recent": CHANGES})

SAMPLES = ("/memory/feeds",)
"""What only an update, `explain` and `predict` need."""
TALL = ("/changes/recent/",)
"""The arrays whose paths begin so can stay in the file."""


def explain_tree(memory: Memory, log: Log) -> Tree:
    """Both as they are stored. The recent changes become one table, unless they are many."""
    whole = replace(log, recent=compacted(log.recent) or (Changes(),))
    return {"memory": to_tree(MEMORY, memory), "changes": to_tree(LOG, whole)}


def read_explain(tree: Tree) -> tuple[Memory, Log]:
    """The memory and the log in a tree of any format."""
    if tree["version"] == 1:
        return Memory(), Log(first_view=tree["views"] + 1)
    return from_tree(MEMORY, tree["memory"]), from_tree(LOG, tree["changes"])
