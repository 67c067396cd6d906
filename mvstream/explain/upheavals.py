"""The alerts that a clustering raises: a regrouping, or a new group."""

from collections.abc import Iterator

from mvstream.explain.alerts import Alert
from mvstream.imsc.state import Outcome, State


def clustering_alerts(before: State, outcome: Outcome, known_misfits: int) -> Iterator[Alert]:
    """`before` is the state that was clustered, with the settings for that step.

    New clusters are no news if the user has just set the count, or while it is still being found.
    """
    last = before.clustering
    is_news = last is not None and not (last.open_votes or last.asked or before.settings.clusters)
    for event in outcome.events:
        if event.kind == "regrouped":
            yield Alert("regrouped", "the instances have regrouped; `explain` shows the clusters")
        elif event.kind in ("born", "split") and event.target is not None and is_news:
            origin = "is new" if event.kind == "born" else f"has split from cluster {event.source}"
            size = outcome.sizes[event.target]
            yield Alert("new_group", f"cluster {event.target} {origin}, with {size:,} instances")
    if len(outcome.misfits) > known_misfits:
        groups = ", ".join(f"{each.size:,} in cluster {each.label}" for each in outcome.misfits)
        yield Alert(
            "new_group", f"a new group fits no cluster ({groups}); raise -k, or use -k auto"
        )
