"""The part of the stream's page that says what each cluster is."""

from mvstream.explain import wording
from mvstream.explain.profiles import Profile
from mvstream.report.charts import chip
from mvstream.report.page import Html, bar, element, section, table

SHOWN_CLUSTERS, SHOWN_COLUMNS = 24, 5


def profiles_section(profiles: list[Profile]) -> Html:
    """A card for each of the largest clusters."""
    largest = sorted(profiles, key=lambda each: -each.living)[:SHOWN_CLUSTERS]
    shown = sorted(largest, key=lambda each: each.label)
    text = (
        "The columns that set each cluster apart, with their medians. A full bar means that every "
        "member is above, or below, every other instance."
    )
    if len(shown) < len(profiles):
        text += (
            f" These are the {len(shown)} largest of {len(profiles)}; mvstream explain lists all."
        )
    cards = map(_card, shown, wording.titles(shown))
    return section("What each cluster is", text, element("div", *cards, kind="cards"), kind="wide")


def _card(profile: Profile, titles: list[str]) -> Html:
    rows = [
        (
            title,
            *wording.compared(column),
            "in between" if column.side == "middle" else bar(column.separation),
        )
        for title, column in zip(titles, profile.columns, strict=True)
    ]
    header = ("column", "here", "overall", "low · high")
    none = element("p", "No remembered column sets it apart.")
    return element(
        "article",
        element(
            "h3", chip(profile.label, "Cluster "), element("small", wording.headcount(profile))
        ),
        element("p", "Typical: ", ", ".join(map(str, profile.typical))),
        table(header, rows, numeric=("here", "overall")) if rows else none,
    )
