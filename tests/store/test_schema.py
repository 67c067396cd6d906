"""The declared layouts cover the dataclasses, and carry what they declare."""

import json
from dataclasses import asdict, dataclass, fields

import h5py
import numpy as np
import pytest

from mvstream.imsc.settings import Settings
from mvstream.store import container, explain_schema, state_schema
from mvstream.store.history_schema import HISTORY
from mvstream.store.tree import Layout, arrays_of, from_tree, read_tree, to_tree, write_groups
from tests.store.make_version1 import FOLDER


def unstored(layout):
    """The fields of a layout's dataclass, and of those inside it, that it does not name."""
    inner = {**layout.groups, **layout.sequences}
    own = {spec.name for spec in fields(layout.kind)} - {*layout.values, *inner}
    return own.union(*map(unstored, inner.values()))


def test_every_field_is_stored():
    assert unstored(state_schema.STATE) == {"settings"}
    assert unstored(HISTORY) == {"lines"}
    assert unstored(explain_schema.MEMORY) == unstored(explain_schema.LOG) == set()


def test_every_setting_has_its_value_for_version_1():
    """Its default will not do, since a default may change."""
    with h5py.File(FOLDER / "m.h5") as root:
        tree = state_schema.from_version1(read_tree(root))
    assert json.loads(tree["settings"]).keys() == {spec.name for spec in fields(Settings)}


@dataclass(frozen=True)
class Leaf:
    values: np.ndarray
    scale: float | None


@dataclass(frozen=True)
class Branch:
    name: str
    one: Leaf | None
    many: tuple[Leaf, ...]


LEAF = Layout(Leaf, values=("values", "scale"), optional=("scale",))
BRANCH = Layout(Branch, ("name",), {"one": LEAF}, {"many": LEAF}, optional=("one",))
LEAVES = tuple(Leaf(np.ones((size, 2), np.float32), size or None) for size in range(12))


@pytest.mark.parametrize("branch", [Branch("", None, ()), Branch("é", LEAVES[3], LEAVES)])
def test_nested_dataclasses_come_back_as_they_were(tmp_path, branch):
    tree = to_tree(BRANCH, branch)
    with (tmp_path / "f").open("wb") as file:
        container.write(file, b"", arrays_of(tree), lambda root: write_groups(root, tree))
    with h5py.File(tmp_path / "f") as root:
        np.testing.assert_equal(asdict(from_tree(BRANCH, read_tree(root))), asdict(branch))


def test_a_missing_field_is_not_made_up():
    with pytest.raises(KeyError, match="values"):
        from_tree(LEAF, {"scale": 1.0})
