"""Dataclasses as trees of named values, by a declared layout, and such trees as HDF5 groups.

A checkpoint has some hundreds of small members, so they are read and written through h5py's
low-level interface, which saves about a third of the time of a small load or save.
"""

from collections.abc import Callable, Collection, Mapping
from dataclasses import field
from typing import Any, TypeAlias

import h5py
import numpy as np
from numpy.typing import NDArray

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
    root: h5py.File,
    without: Collection[str] = (),
    read: Callable[[str, h5py.h5d.DatasetID], Any] = lambda _, dataset: values_of(dataset),
) -> Tree:
    """All that a file holds. A member whose full path is in `without` is read as empty.

    `read` is given each dataset with its full path.
    """

    def tree_of(group: h5py.h5g.GroupID, path: str) -> Tree:
        attributes = (h5py.h5a.open(group, index=at) for at in range(h5py.h5a.get_num_attrs(group)))
        tree = {attribute.name.decode(): _value_of(attribute) for attribute in attributes}
        names: list[bytes] = []
        group.links.iterate(names.append)
        for name in map(bytes.decode, names):
            if (full := f"{path}/{name}") in without:
                tree[name] = {}
            elif isinstance(member := h5py.h5o.open(group, name.encode()), h5py.h5g.GroupID):
                tree[name] = tree_of(member, full)
            else:
                tree[name] = read(full, member)
        return tree

    return tree_of(root["/"].id, "")


def values_of(dataset: h5py.h5d.DatasetID, out: NDArray[Any] | None = None) -> NDArray[Any]:
    """All of a dataset's values."""
    out = np.empty(dataset.shape, dataset.dtype) if out is None else out
    dataset.read(h5py.h5s.ALL, h5py.h5s.ALL, out)
    return out


def _value_of(attribute: h5py.h5a.AttrID) -> Any:
    attribute.read(value := np.empty((), attribute.dtype))
    return item.decode() if isinstance(item := value.item(), bytes) else item


def write_groups(root: h5py.File, tree: Tree) -> None:
    """Create a tree's groups and attributes. Its arrays are left for `container.write`."""
    scalar, timeless = h5py.h5s.create(h5py.h5s.SCALAR), h5py.h5p.create(h5py.h5p.GROUP_CREATE)
    timeless.set_obj_track_times(False)

    def write(group: h5py.h5g.GroupID, tree: Tree) -> None:
        for name, value in tree.items():
            if isinstance(value, dict):
                write(h5py.h5g.create(group, name.encode(), gcpl=timeless), value)
            elif not isinstance(value, np.ndarray | DiskArray):
                held = np.array(value, h5py.string_dtype() if isinstance(value, str) else None)
                kind = h5py.h5t.py_create(held.dtype, logical=True)
                h5py.h5a.create(group, name.encode(), kind, scalar).write(held)

    write(root["/"].id, tree)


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
