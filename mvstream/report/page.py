"""HTML. Every function takes plain text, which it escapes, or the `Html` that another returned."""

from collections.abc import Iterable, Sequence
from html import escape
from importlib.resources import files

from mvstream import __version__


class Html(str):
    """Markup that is safe to put in a page as it is."""


def element(tag: str, *content: object, kind: str = "") -> Html:
    """<tag class=kind>content</tag>."""
    inside = "".join(item if isinstance(item, Html) else escape(str(item)) for item in content)
    opening = f'{tag} class="{kind}"' if kind else tag
    return Html(f"<{opening}>{inside}</{tag}>")


def figures(*pairs: tuple[str, object]) -> Html:
    """A row of headline figures, each a (caption, value)."""
    tiles = (element("div", element("b", value), caption) for caption, value in pairs)
    return element("div", *tiles, kind="figures")


def section(title: str, explanation: str, *content: Html, kind: str = "") -> Html:
    """A card of the page. Of kind "wide", it takes the whole row."""
    return element("section", element("h2", title), element("p", explanation), *content, kind=kind)


def table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> Html:
    """A table that scrolls if it is long. Numbers are set to the right, and None is left blank."""
    rows = list(rows)
    kinds = [
        "" if any(isinstance(row[at], str) for row in rows) else "number"
        for at in range(len(header))
    ]

    def line(tag: str, cells: Sequence[object]) -> Html:
        pairs = zip(map(_cell, cells), kinds, strict=True)
        return element("tr", *(element(tag, cell, kind=kind) for cell, kind in pairs))

    body = element("tbody", *(line("td", row) for row in rows))
    return element("div", element("table", element("thead", line("th", header)), body), kind="rows")


def page(title: str, subtitle: str, headline: Html, sections: Iterable[Html]) -> bytes:
    """The whole document. Its policy forbids every script and every fetch."""
    style = files(__package__).joinpath("page.css").read_text("utf-8")
    body = element(
        "body",
        element("header", element("h1", title), element("p", subtitle), headline),
        element("main", *sections),
        element("footer", f"mvstream {__version__}"),
    )
    return (
        '<!doctype html>\n<html lang="en"><head><meta charset="utf-8">\n'
        '<meta name="viewport" content="width=device-width, initial-scale=1">\n'
        '<meta http-equiv="Content-Security-Policy" '
        "content=\"default-src 'none'; img-src data:; style-src 'unsafe-inline'\">\n"
        f"{element('title', title)}<style>{style}</style></head>\n{body}</html>\n"
    ).encode(errors="backslashreplace")


def _cell(value: object) -> object:
    if isinstance(value, float):
        return f"{value:.2f}"
    return "" if value is None else value
