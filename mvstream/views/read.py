"""Read the views that VIEW arguments stand for."""

import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache
from typing import Any

from mvstream.errors import BadInputError, MvstreamError
from mvstream.view import Ids, Refusal, View
from mvstream.views.catalog import Catalog, Entry, failing
from mvstream.views.choose import choose_views, ids_entry, is_truth
from mvstream.views.formats.detect import catalogs, is_quick_to_list
from mvstream.views.ids import canonical_ids
from mvstream.views.matrices import check_declared_size, check_shape, checked_view, shape_text
from mvstream.views.options import ReadOptions
from mvstream.views.orient import Shape, shared_rows, turns
from mvstream.views.source import failures_named
from mvstream.views.spec import parse_spec

MOST_FILES_COMPARED = 8


@dataclass(frozen=True)
class Reading:
    """How one entry becomes a view, or a stack of them."""

    entry: Entry
    ids: Entry | None
    turned: bool


def read_views(
    text: str, options: ReadOptions, rows: int | None = None
) -> Iterator[View | Refusal]:
    """The views of one argument, each valid until the next is asked for.

    A view that cannot be read gives a `Refusal`. An error is raised only if the input cannot be
    followed further: it is missing, still being written, or damaged as a whole.

    `rows` is the instance count of the model or of earlier views: a matrix without ids is turned
    if only its columns fit it.
    """
    spec = parse_spec(text)
    for catalog in catalogs(spec, options):
        try:
            readings = plan(catalog, spec.key, options, rows)
        except BadInputError as error:
            yield Refusal(catalog.name, error)
            continue
        for view in views_of(catalog, readings):
            if isinstance(view, View):
                rows = rows or view.matrix.shape[0]
            yield view


def read_all(texts: Sequence[str], options: ReadOptions) -> Iterator[View]:
    """The views of several arguments, oriented between them. The first refusal is raised."""
    rows = rows_across(texts, options)
    for text in texts:
        for view in read_views(text, options, rows):
            if isinstance(view, Refusal):
                raise view.error
            rows = rows or view.matrix.shape[0]
            yield view


def rows_across(texts: Sequence[str], options: ReadOptions) -> int | None:
    """The instance count, where the first few files tell it only when taken together."""
    if len(texts) < 2 or options.transpose:
        return None
    shapes: list[Shape] = []
    formats = set()
    for spec in filter(is_quick_to_list, map(parse_spec, texts[:MOST_FILES_COMPARED])):
        with suppress(MvstreamError):  # the file is refused in its turn
            for catalog in catalogs(spec, options):
                formats.add(catalog.format)
                for reading in plan(catalog, spec.key, options, None):
                    if reading.ids is not None:
                        return None
                    height, width = _matrix_shape(reading.entry)
                    shapes.append((width, height) if reading.turned else (height, width))
    return shared_rows(shapes, all(map(_often_turned, formats)))


def plan(
    catalog: Catalog, key: str | None, options: ReadOptions, rows: int | None
) -> list[Reading]:
    """Choose the entries, their ids and their orientation, from names and shapes."""
    if (
        key is None
        and catalog.alternative
        and catalog.entries[catalog.alternative].shape[0] == rows
    ):
        key = catalog.alternative
    with failures_named(catalog.name, catalog.source):
        entries = choose_views(catalog, key, options.ids)
        ids = [_ids_or_refused(catalog, entry, options.ids) for entry in entries]
        truths = [
            entry for entry in catalog.entries.values() if entry.is_vector and is_truth(entry)
        ]
    shapes = [_matrix_shape(entry) for entry in entries]
    lengths = {math.prod(entry.shape) for entry in truths}
    counts = [
        rows,
        lengths.pop() if len(lengths) == 1 else None,
        shared_rows(shapes, _often_turned(catalog.format)),
    ]
    turned = turns(shapes, [[math.prod(names.shape)] if names else counts for names in ids])
    return [
        Reading(entry, names, len(entry.shape) > 1 and (options.transpose or turn))
        for entry, names, turn in zip(entries, ids, turned, strict=True)
    ]


def _ids_or_refused(catalog: Catalog, entry: Entry, ids_key: str | None) -> Entry | None:
    """Ids that cannot be found fail when they are loaded, so that only their own view fails."""
    try:
        return ids_entry(catalog, entry, ids_key)
    except BadInputError as error:
        return failing(entry.key, error)


def views_of(catalog: Catalog, readings: Sequence[Reading]) -> Iterator[View | Refusal]:
    """Load the planned views one at a time."""
    ids_of = cache(lambda key: canonical_ids(load(catalog, key)[:], catalog.name_of(key)))
    for reading in readings:
        try:
            yield from _layers(catalog, reading, ids_of)
        except BadInputError as error:
            yield Refusal(catalog.name_of(reading.entry.key), error)


def _layers(
    catalog: Catalog, reading: Reading, ids_of: Callable[[str], Ids]
) -> Iterator[View | Refusal]:
    """The view that a matrix is, or one for each layer of a stack."""
    entry, name = reading.entry, catalog.name_of(reading.entry.key)
    if not entry.readable:
        entry.load()
    stacked = len(entry.shape) == 3 and entry.shape[0] > 0
    stored = entry.shape[1:] if stacked else entry.shape
    if not entry.sparse:
        check_declared_size(name, stored, entry.dtype.itemsize)
    check_shape(name, stored[::-1] if reading.turned else stored, entry.sparse)
    notes = entry.notes
    if reading.turned:
        notes += (f"stored as {shape_text(stored)}; turned, so that its columns are instances",)
    if reading.ids and not reading.ids.readable:
        reading.ids.load()
    ids = ids_of(reading.ids.key) if reading.ids else None
    linked = entry.linked or bool(reading.ids and reading.ids.linked)
    data = load(catalog, entry.key)
    for layer in range(entry.shape[0] if stacked else 1):
        layer_name = f"{name}[{layer}]" if stacked else name
        try:
            with failures_named(layer_name, catalog.source):
                matrix = data[layer] if stacked else data
                matrix = matrix.transpose() if reading.turned else matrix
                view = checked_view(layer_name, matrix, ids, notes)
        except BadInputError as error:
            yield Refusal(layer_name, error)
        else:
            yield replace(view, linked=linked)


def load(catalog: Catalog, key: str) -> Any:
    with failures_named(catalog.name_of(key), catalog.source):
        return catalog.entries[key].load()


def _matrix_shape(entry: Entry) -> Shape:
    height, width = (*entry.shape[-2:], 1, 1)[:2]
    return height, width


def _often_turned(format: str) -> bool:
    return format.startswith("MATLAB")
