"""HTML. Every function takes plain text, which it escapes, or the `Html` that another returned."""

from collections.abc import Iterable, Sequence
from html import escape
from importlib.resources import files

from mvstream import __version__


class Html(str):
    """Markup that is safe to put in a page as it is."""


def element(tag: str, *content: object, kind: str = "", style: str = "") -> Html:
    """<tag class=kind style=style>content</tag>."""
    inside = "".join(item if isinstance(item, Html) else escape(str(item)) for item in content)
    attributes = {"class": kind, "style": style}
    opening = tag + "".join(f' {key}="{escape(text)}"' for key, text in attributes.items() if text)
    return Html(f"<{opening}>{inside}</{tag}>")


def figures(*pairs: tuple[str, object]) -> Html:
    """A row of headline figures, each a (caption, value)."""
    tiles = (element("div", element("b", value), caption) for caption, value in pairs)
    return element("div", *tiles, kind="figures")


def section(title: str, explanation: str, *content: Html, kind: str = "") -> Html:
    """A card of the page. Of kind "wide", it takes the whole row."""
    return element("section", element("h2", title), element("p", explanation), *content, kind=kind)


def bar(value: float) -> Html:
    """A bar from the middle: to the left end at −1, and to the right end at 1."""
    style = f"margin-left:{50 + 50 * min(value, 0):.0f}%;width:{50 * abs(value):.0f}%"
    return element(
        "div", element("div", kind="high" if value > 0 else "low", style=style), kind="bar"
    )


def plain_time(text: str) -> str:
    """A time in ISO 8601 as people write it. Midnight without a zone is the day itself."""
    return text.removesuffix("T00:00:00").replace("T", " ").replace("+00:00", " UTC")


def table(
    header: Sequence[str], rows: Iterable[Sequence[object]], numeric: Sequence[str] = ()
) -> Html:
    """A table that scrolls if it is long. None is left blank.

    Numbers are set to the right, and so are the texts in the `numeric` columns.
    """
    rows = list(rows)
    kinds = [
        "" if name not in numeric and any(isinstance(row[at], str) for row in rows) else "number"
        for at, name in enumerate(header)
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
