"""The alerts: what in a step needs an operator's attention. docs/operating.md has their rules."""

from collections.abc import Sequence

from mvstream.frozen import frozen

KINDS = (
    "shifted",
    "stuck",
    "columns_gone",
    "rows_gone",
    "shuffled",
    "respelt",
    "set_aside",
    "regrouped",
    "new_group",
)
NAMED_ITEMS = 5
"""An alert is one line, so it names this many columns and counts the rest."""


@frozen()
class Alert:
    """It is raised by the step in which its cause begins, and not again while that lasts."""

    kind: str
    text: str


def listed(items: Sequence[str]) -> str:
    """The first few items, and how many more there are."""
    more = len(items) - NAMED_ITEMS
    return ", ".join(items[:NAMED_ITEMS]) + (f" and {more} more" if more > 0 else "")


def figure(value: float) -> str:
    """A measurement with enough digits to tell it from its neighbours, and no more."""
    return f"{value:.0f}" if 1e4 <= abs(value) < 1e15 else f"{value:.4g}"
