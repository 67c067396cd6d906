"""Dataclasses as trees of named values, by a declared layout, and such trees as HDF5 groups."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import field
from typing import Any, TypeAlias

import h5py
import numpy as np

from mvstream.frozen import frozen
from mvstream.numerics.disk import DiskArray, OpenFile
from mvstream.store.container import Arrays

Tree: TypeAlias = dict[str, Any]
"""By name: an array (a dataset), a number, bool or text (an attribute), or a Tree (a group)."""


@frozen()
class Layout:
    """Which fields of a dataclass are stored, and how. Each is stored under its own name."""

    kind: type[Any]
    values: tuple[str, ...] = ()
    """Fields that hold an array, a number, a bool or a text."""
    groups: Mapping[str, "Layout"] = field(default_factory=dict)
    """Fields that hold another dataclass."""
    sequences: Mapping[str, "Layout"] = field(default_factory=dict)
    """Fields that hold a tuple of dataclasses, which become the groups 0, 1, and so on."""
    optional: tuple[str, ...] = ()
    """Those of the values and groups that may be None, and are then left out."""


def to_tree(layout: Layout, value: Any) -> Tree:
    """The fields of a dataclass that its layout names."""
    given = {name: item for name, item in vars(value).items() if item is not None}
    tree = {name: given[name] for name in layout.values if name in given}
    for name, inner in layout.groups.items():
        if name in given:
            tree[name] = to_tree(inner, given[name])
    for name, inner in layout.sequences.items():
        tree[name] = {str(number): to_tree(inner, item) for number, item in enumerate(given[name])}
    return tree


def from_tree(layout: Layout, tree: Tree, **others: Any) -> Any:
    """The dataclass, with `others` for the fields that are not in its layout."""
    tree = dict.fromkeys(layout.optional) | tree
    values = {name: tree[name] for name in layout.values}
    for name, inner in layout.groups.items():
        values[name] = None if tree[name] is None else from_tree(inner, tree[name])
    for name, inner in layout.sequences.items():
        items = (tree[name][str(number)] for number in range(len(tree[name])))
        values[name] = tuple(from_tree(inner, item) for item in items)
    return layout.kind(**values, **others)


def read_tree(
    group: h5py.Group,
    without: Collection[str] = (),
    read: Callable[[h5py.Dataset], Any] = lambda dataset: dataset[()],
) -> Tree:
    """All that a group holds. A member whose full path is in `without` is read as empty."""
    tree = {name: np.asarray(value).item() for name, value in group.attrs.items()}
    for name, member in group.items():
        if member.name in without:
            tree[name] = {}
        else:
            is_group = isinstance(member, h5py.Group)
            tree[name] = read_tree(member, without, read) if is_group else read(member)
    return tree


def write_groups(group: h5py.Group, tree: Tree) -> None:
    """Create a tree's groups and attributes. Its arrays are left for `container.write`."""
    for name, value in tree.items():
        if isinstance(value, dict):
            write_groups(group.create_group(name), value)
        elif not isinstance(value, np.ndarray | DiskArray):
            group.attrs[name] = value


def arrays_of(tree: Tree, path: str = "/") -> Arrays:
    """A tree's arrays, by their full paths."""
    arrays: Arrays = {}
    for name, value in tree.items():
        if isinstance(value, dict):
            arrays |= arrays_of(value, f"{path}{name}/")
        elif isinstance(value, np.ndarray | DiskArray):
            arrays[path + name] = value
    return arrays


def relocated(tree: Tree, file: OpenFile, offsets: Mapping[str, int], path: str = "/") -> Tree:
    """The tree with the arrays that lie in files taken from `file`, by their full paths."""
    result = dict(tree)
    for name, value in tree.items():
        if isinstance(value, dict):
            result[name] = relocated(value, file, offsets, f"{path}{name}/")
        elif isinstance(value, DiskArray):
            result[name] = DiskArray(file, offsets[path + name], value.shape, value.dtype)
    return result
