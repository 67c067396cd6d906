"""Decide which of a file's arrays are views, which names the rows and which is ground truth."""

from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase

import numpy as np

from mvstream.errors import BadInputError
from mvstream.views.catalog import Catalog, Entry
from mvstream.views.names import is_truth_name, natural, series_of

ID_NAMES = ("ids", "id", "IDs", "ID", "Ids", "Id", "IDS")
COLUMN_NAMES = ("columns", "column_names", "feature_names", "features", "var_names")


def choose_views(catalog: Catalog, key: str | None, ids_key: str | None) -> list[Entry]:
    """The entries that `FILE` or `FILE:KEY` stands for, in natural order."""
    key = catalog.default if key is None else key.strip("/") or "*"
    if key in catalog.entries:
        if is_truth(catalog.entries[key]):
            raise BadInputError(
                f"{catalog.name_of(key)}: is ground truth by its name, and is never clustered on; "
                "name a view, or store this array under another name"
            )
        return [catalog.entries[key]]
    under = [entry for entry in entries_under(catalog, key) if not _is_beside(entry, ids_key)]
    pool = [entry for entry in under if not entry.by_name_only]
    if not pool and key is None:  # if the file holds only what cannot be read, say why
        pool = [entry for entry in under if not entry.readable][:1]
    elif not pool and key != catalog.default:  # as for a glob under AnnData's obsm
        pool = [entry for entry in under if len(entry.shape) > 1]
    found = [entry for entry in pool if entry.is_real or len(entry.shape) > 1]
    if key is None:
        found = _evident(catalog, [entry for entry in found if entry.is_real] or pool)
    if not found:
        problem = "holds no view" if key is None else f"has no view under the key '{key}'"
        raise BadInputError(f"{catalog.name}: {problem}; it holds {catalog.listing()}")
    return found


def entries_under(catalog: Catalog, key: str | None) -> list[Entry]:
    """The entries that a group or a glob covers, in natural order."""
    entries = list(catalog.entries.values())
    if not catalog.is_table:
        entries.sort(key=lambda entry: natural(entry.key))
    if key is None:
        return entries
    globs = key.split("/")
    return [entry for entry in entries if entry.key.startswith(f"{key}/")] or [
        entry
        for entry in entries
        if len(parts := entry.key.split("/")) >= len(globs) and all(map(fnmatchcase, parts, globs))
    ]


def ids_entry(catalog: Catalog, view: Entry, ids_key: str | None) -> Entry | None:
    """The array that names a view's rows: beside it, or in the nearest group above."""
    if ids_key == "none" and "none" not in catalog.entries and not catalog.is_table:
        return None
    if catalog.is_table or (ids_key is None and view.ids is not None):
        return view.ids
    found = next(
        _beside(catalog, view, ID_NAMES if ids_key is None else [ids_key.strip("/")]), None
    )
    if found is None and ids_key is not None:
        raise BadInputError(
            f"{catalog.name}: has no '{ids_key}' to take ids from; it holds {catalog.listing()}"
        )
    return found


def columns_entry(catalog: Catalog, view: Entry) -> Entry | None:
    """The text that names a view's columns, found as its ids are."""
    for entry in () if view.columns or catalog.is_table else _beside(catalog, view, COLUMN_NAMES):
        if entry.is_vector and entry.dtype.kind in "SUO":
            return entry
    return view.columns


def _beside(catalog: Catalog, view: Entry, names: Sequence[str]) -> Iterator[Entry]:
    groups = view.key.split("/")[:-1]
    for depth in range(len(groups), -1, -1):
        for name in names:
            entry = catalog.entries.get("/".join([*groups[:depth], name]))
            if entry is not None and entry is not view:
                yield entry


def is_truth(entry: Entry) -> bool:
    """Whether an array, or the cell array that holds it, is named as ground truth is.

    `y` also names second views and second axes, so it must hold classes as well.
    """
    *groups, name = entry.key.split("/")
    names = [name, *groups[-1:]] if entry.is_vector else [name]
    if any(map(is_truth_name, names)):
        return True
    if "y" not in map(str.lower, names) or len(entry.shape) not in (1, 2) or entry.sparse:
        return False
    if not entry.is_real:
        return True
    try:
        values = entry.load()[:1000]
    except BadInputError:  # it is refused in its own turn, as a view
        return False
    if entry.is_vector:
        return np.array_equal(values, np.trunc(values), equal_nan=True)
    one_hot = any(((values > 0).sum(axis) == 1).all() for axis in (0, 1))
    return one_hot and bool(np.isin(values, (-1, 0, 1)).all())


def _is_beside(entry: Entry, ids_key: str | None) -> bool:
    """Whether an entry goes with the views rather than being one."""
    name = entry.key.rpartition("/")[2]
    names_rows = name in ID_NAMES or (ids_key or "/").strip("/") in (
        name or None,
        entry.key or None,
    )
    single = entry.readable and entry.shape in ((), (1,), (1, 1))
    return entry.period is None and (names_rows or single or is_truth(entry))


def _evident(catalog: Catalog, pool: list[Entry]) -> list[Entry]:
    """The views of a bare file: its one matrix, its one numbered series or its one group."""
    matrices = [entry for entry in pool if not entry.is_vector and 0 not in entry.shape] or pool
    series = {series_of(entry.key) for entry in matrices}
    # np.savez(file, X, y) numbers its arrays too, so a vector is no part of that series.
    if len(series) <= 1:
        members = [entry for entry in pool if series_of(entry.key) in series]
        return matrices if series == {"arr_0"} else members
    grouped = [entry for entry in matrices if "/" in entry.key]
    groups = {entry.key.rpartition("/")[0] for entry in grouped}
    shapes = {entry.shape for entry in grouped}
    # Loose matrices of the same shapes are the group's views saved a second time.
    copies = len(grouped) == len(matrices) or len(grouped) * 2 == len(matrices) > 2
    if len(groups) == 1 and copies and all(entry.shape in shapes for entry in matrices):
        return [entry for entry in pool if entry.key.rpartition("/")[0] in groups]
    raise BadInputError(
        f"{catalog.name}: holds several matrices: {catalog.listing()}; "
        f"name one as {catalog.name}:KEY, or several with a glob such as '{catalog.name}:*'"
    )
