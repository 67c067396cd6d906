"""Read labels or ground truth, and line the two up."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from mvstream.errors import BadInputError
from mvstream.frozen import frozen
from mvstream.numerics.instances import locate
from mvstream.view import Ids, public_ids
from mvstream.views.catalog import Catalog, Entry, Request
from mvstream.views.choose import ID_NAMES, entries_under, ids_entry, is_truth
from mvstream.views.formats.detect import catalogs
from mvstream.views.ids import canonical_ids, canonical_values
from mvstream.views.options import ReadOptions
from mvstream.views.read import load
from mvstream.views.source import failures_named
from mvstream.views.spec import parse_spec


@frozen()
class Classes:
    """A class for each row."""

    name: str
    values: NDArray[Any]
    ids: Ids | None


def read_classes(text: str, options: ReadOptions) -> Classes:
    """The array or column that `FILE:KEY` names, or a bare file's evident labels."""
    spec, found = parse_spec(text), []
    for catalog in catalogs(spec, Request(options, with_columns=True)):
        with failures_named(catalog.name, catalog.source):
            entry = _choose(catalog, spec.key)
            names = ids_entry(catalog, entry, options.ids)
        name, values = catalog.name_of(entry.key), load(catalog, entry)[:]
        if entry.sparse or len(entry.shape) > 2 or not (entry.is_vector or is_truth(entry)):
            raise BadInputError(f"{name}: is a matrix, not a class for each row; name another key")
        if not entry.is_vector:
            values = values.argmax(axis=int(values.shape[0] > values.shape[1]))  # one-hot
        ids = None
        if names:
            ids = load(catalog, names)[:]
            if catalog.format == "text table" and entry.key == "label":
                ids = np.array([text.removeprefix("'") for text in ids], object)
            ids = canonical_ids(ids, catalog.name_of(names.key))
        found.append(Classes(name, canonical_values(values, name, "class"), ids))
        if ids is not None and len(ids) != values.size:
            raise BadInputError(f"{name}: has {values.size} rows but {len(ids)} ids; mend the file")
    if len(found) > 1:
        raise BadInputError(f"{spec.file}: holds several arrays; give one")
    return found[0]


def truth_for(labels: Classes, truth: Classes) -> NDArray[Any]:
    """The true class of each labelled instance: by id if both have them, else by position."""
    n, ids = len(truth.values), labels.ids
    if ids is not None and truth.ids is not None:
        places = locate(truth.ids, ids)
        counted_from_0 = np.array_equal(ids, np.arange(n))
        if counted_from_0 and (places < 0).any():  # the views had no ids, and the truth has
            return truth.values
        if (places < 0).any():
            lost = public_ids(ids[places < 0])
            raise BadInputError(
                f"{truth.name}: has no class for {len(lost)} of the ids, such as '{lost[0]}'; "
                "give the truth for the same instances"
            )
        return truth.values[places]
    if ids is not None and ids.dtype.kind == "i" and ids.min() >= 0 and ids.max() < n:
        return truth.values[ids]
    if len(labels.values) != n:
        raise BadInputError(
            f"{truth.name}: has {n} rows for {len(labels.values)} labels; give both the same ids"
        )
    return truth.values


def _choose(catalog: Catalog, key: str | None) -> Entry:
    if key in catalog.entries:
        return catalog.entries[key]
    pool = [entry for entry in entries_under(catalog, key) if entry.readable and entry.shape]
    if catalog.format == "workbook" and not pool:  # a column, named without its sheet
        return _only(catalog, entries_under(catalog, f"*/{key}"))
    naming = {*ID_NAMES, *(entry.ids.key for entry in pool if entry.ids)}
    vectors = [
        e for e in pool if e.is_vector and naming.isdisjoint((e.key, e.key.rpartition("/")[2]))
    ]
    columns = [entry for entry in vectors if entry.by_name_only]  # a table's matrix repeats one
    return _only(catalog, [entry for entry in pool if is_truth(entry)] or columns or vectors)


def _only(catalog: Catalog, found: list[Entry]) -> Entry:
    """The one entry found, or the first of several copies."""
    if found and all(np.array_equal(found[0].load(), other.load()) for other in found[1:]):
        return found[0]
    raise BadInputError(
        f"{catalog.name}: it is not plain which are the classes; it holds {catalog.listing()}; "
        f"name them as {catalog.name}:KEY"
    )
