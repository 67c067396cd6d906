"""Read the views that VIEW arguments stand for."""

import math
import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import lru_cache
from typing import Any

from mvstream.errors import BadInputError, MvstreamError
from mvstream.view import Ids, Refusal, View
from mvstream.views.catalog import Catalog, Entry, Request, described, failing
from mvstream.views.choose import choose_views, columns_entry, ids_entry, is_truth
from mvstream.views.formats.detect import catalogs, is_quick_to_list
from mvstream.views.ids import canonical_ids, canonical_values
from mvstream.views.matrices import check_declared_size, check_shape, checked_view, shape_text
from mvstream.views.options import ReadOptions
from mvstream.views.orient import Shape, shared_rows, turns
from mvstream.views.sample_names import Outline, header_of_instances
from mvstream.views.source import failures_named
from mvstream.views.spec import parse_spec

MOST_FILES_COMPARED = 8
MOST_TABLES_COMPARED = 3
"""Fewer, because listing a workbook or a Parquet file means reading it."""


def read_views(
    text: str, options: ReadOptions, rows: int | None = None, ids: Ids | None = None
) -> Iterator[View | Refusal]:
    """The views of one argument, each valid until the next is asked for.

    A view that cannot be read gives a `Refusal`. An error is raised only if the input cannot be
    followed further: it is missing, still being written, or damaged as a whole.

    `rows` is the instance count of the model or of earlier views: a matrix without ids is turned
    if only its columns fit it. `ids` are their ids: a table is turned if its header names them.
    """
    spec = parse_spec(text)
    for catalog in catalogs(spec, Request(options, ids, key=spec.key)):
        try:
            entries = plan(catalog, spec.key, options, rows)
        except BadInputError as error:
            yield Refusal(catalog.name, error)
            continue
        for view in views_of(catalog, entries):
            if isinstance(view, View):
                rows = rows or view.matrix.shape[0]
            yield view


def read_all(texts: Sequence[str], options: ReadOptions) -> Iterator[View]:
    """The views of several arguments, oriented between them. The first refusal is raised."""
    rows, ids = rows_across(texts, options), ids_across(texts, options)
    for text in texts:
        for view in read_views(text, options, rows, ids):
            if isinstance(view, Refusal):
                raise view.error
            ids = view.ids if ids is None else ids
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
            for catalog in catalogs(spec, Request(options, key=spec.key)):
                formats.add(catalog.format)
                for entry in plan(catalog, spec.key, options, None):
                    if entry.ids is not None:
                        return None
                    height, width = _matrix_shape(entry)
                    shapes.append((width, height) if entry.turned else (height, width))
    return shared_rows(shapes, all(map(_often_turned, formats)))


def ids_across(texts: Sequence[str], options: ReadOptions) -> Ids | None:
    """The instances' ids, where the first few tables show together that a header holds them."""
    if len(texts) < 2 or options.transpose or options.regroups or options.id_column:
        return None
    outlines: list[Outline] = []
    for spec in map(parse_spec, texts[:MOST_TABLES_COMPARED]):
        if spec.path and os.path.isfile(spec.path) and not is_quick_to_list(spec):  # noqa: PTH113
            with suppress(MvstreamError):  # the file is refused in its turn
                for catalog in catalogs(spec, Request(options, head_only=True)):
                    outlines += [
                        Outline(entry.ids.key, list(entry.columns.load()), list(entry.ids.load()))
                        for entry in choose_views(catalog, spec.key, None)
                        if catalog.is_table and entry.ids and entry.columns
                    ]
    header = header_of_instances(outlines)
    return None if header is None else canonical_values(header, texts[0], "name")


def plan(catalog: Catalog, key: str | None, options: ReadOptions, rows: int | None) -> list[Entry]:
    """The entries to read, with their ids, column names and orientation settled."""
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
        _oriented(
            replace(entry, ids=names, columns=columns_entry(catalog, entry)),
            options.transpose or turn,
        )
        for entry, names, turn in zip(entries, ids, turned, strict=True)
    ]


def _oriented(entry: Entry, turn: bool) -> Entry:
    """`turn` counts only where the format does not say which way round the matrix is."""
    if entry.turned is not None or len(entry.shape) < 2 or not turn:
        return entry
    note = f"stored as {shape_text(entry.shape[-2:])}; turned, so that its columns are instances"
    return replace(entry, turned=True, notes=(*entry.notes, note), categories=None)


def _ids_or_refused(catalog: Catalog, entry: Entry, ids_key: str | None) -> Entry | None:
    """Ids that cannot be found fail when they are loaded, so that only their own view fails."""
    try:
        return ids_entry(catalog, entry, ids_key)
    except BadInputError as error:
        return failing(entry.key, error)


def views_of(catalog: Catalog, entries: Sequence[Entry]) -> Iterator[View | Refusal]:
    """Load the planned views one at a time."""

    @lru_cache(maxsize=1)  # neighbouring views often share their ids
    def ids_in(names: Entry) -> Ids:
        name = catalog.name if catalog.is_table else catalog.name_of(names.key)
        return canonical_ids(load(catalog, names)[:], name)

    for entry in entries:
        try:
            yield from _layers(catalog, entry, ids_in)
        except BadInputError as error:
            yield Refusal(catalog.name_of(entry.key), error)


def _layers(
    catalog: Catalog, entry: Entry, ids_in: Callable[[Entry], Ids]
) -> Iterator[View | Refusal]:
    """The view that a matrix is, or one for each layer of a stack."""
    name = catalog.name_of(entry.key)
    if not entry.readable:
        entry.load()
    stacked = len(entry.shape) == 3 and entry.shape[0] > 0
    stored = entry.shape[1:] if stacked else entry.shape
    if not entry.sparse:
        check_declared_size(name, stored, entry.dtype.itemsize)
    check_shape(name, stored[::-1] if entry.turned else stored, entry.sparse)
    ids = ids_in(entry.ids) if entry.ids else None
    data = load(catalog, entry)
    for layer in range(entry.shape[0] if stacked else 1):
        layer_name = f"{name}[{layer}]" if stacked else name
        try:
            with failures_named(layer_name, catalog.source):
                matrix = data[layer] if stacked else data
                matrix = matrix.transpose() if entry.turned else matrix
                view = described(checked_view(layer_name, matrix, ids, entry.notes), entry, layer)
        except BadInputError as error:
            yield Refusal(layer_name, error)
        else:
            yield view


def load(catalog: Catalog, entry: Entry) -> Any:
    with failures_named(catalog.name_of(entry.key), catalog.source):
        return entry.load()


def _matrix_shape(entry: Entry) -> Shape:
    height, width = (*entry.shape[-2:], 1, 1)[:2]
    return height, width


def _often_turned(format: str) -> bool:
    return format.startswith("MATLAB")
