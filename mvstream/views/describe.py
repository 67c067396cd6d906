"""What a file holds, and what would be read from it."""

from collections.abc import Callable, Iterator
from typing import Any

from mvstream.errors import BadInputError
from mvstream.view import Ids, Refusal, View
from mvstream.views.catalog import Catalog, Entry, Request
from mvstream.views.choose import entries_under, is_truth
from mvstream.views.formats.detect import catalogs
from mvstream.views.options import ReadOptions
from mvstream.views.read import plan, views_of
from mvstream.views.source import failures_named
from mvstream.views.spec import parse_spec


def describe(
    text: str,
    options: ReadOptions,
    rows: int | None,
    ids: Ids | None,
    treatment: Callable[[View], list[str]],
) -> Iterator[dict[str, Any]]:
    """For each file in an argument: its arrays, its views, and why it would be refused, if so."""
    spec = parse_spec(text)
    for catalog in catalogs(spec, Request(options, ids, with_columns=True)):
        views: list[dict[str, Any]] = []
        roles, error = {}, None
        try:
            entries = plan(catalog, spec.key, options, rows)
            roles = {entry.ids.key: "ids" for entry in entries if entry.ids}
            roles |= {entry.key: "view" for entry in entries}
            for view in views_of(catalog, entries):
                if isinstance(view, Refusal):
                    error = error or str(view.error)
                    continue
                height, width = view.matrix.shape
                facts = {"name": view.name, "rows": height, "columns": width}
                views.append(
                    facts
                    | {
                        "ids": view.ids is not None,
                        "notes": list(view.notes),
                        "time": view.time,
                        "column_names": view.columns,
                        "treatment": treatment(view),
                    }
                )
        except BadInputError as failure:
            error = str(failure)
        summary = {"file": catalog.name, "format": catalog.format}
        yield summary | {"arrays": _arrays(catalog, roles), "views": views, "error": error}


def _arrays(catalog: Catalog, roles: dict[str, str]) -> list[dict[str, Any]]:
    with failures_named(catalog.name, catalog.source):
        return [
            {
                "key": entry.key,
                "shape": list(entry.shape),
                "type": _type(catalog, entry),
                "role": roles.get(entry.key) or ("truth" if is_truth(entry) else None),
            }
            for entry in entries_under(catalog, None)
            if entry.readable
        ]


def _type(catalog: Catalog, entry: Entry) -> str:
    if entry.is_real:
        return "sparse " * entry.sparse + entry.dtype.name
    return "column" if catalog.is_table else "text"
