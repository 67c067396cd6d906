"""The alerts that a clustering raises: a regrouping, or a new group."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from mvstream.explain.alerts import Alert
from mvstream.explain.memory import Memory
from mvstream.imsc.state import Outcome, State

UNSETTLED_SHARE = 0.05
"""While this share of the living change cluster in a step, the clusters are still forming."""
ARRIVAL_VIEWS = 7
"""A new group shows within so many views of its members' arrival."""
LASTING_STEPS = 14
"""A group that parts from its cluster by degrees is told of once it has lasted so many steps."""
BURST = 3
"""A view's outliers are a burst only past this many times their usual number."""


def arrivals(new_instances: Sequence[int], outliers: Sequence[int]) -> int:
    """From the counts of the last few views: those who joined, and those in a burst of outliers."""
    usual = sorted(outliers)[(len(outliers) - 1) // 2] if outliers else 0
    return sum(new_instances) + max(max(outliers, default=0) - BURST * usual, 0)


def clustering_alerts(
    memory: Memory, before: State, outcome: Outcome, arrivals: int
) -> tuple[Memory, list[Alert]]:
    """`before` is the state that was clustered, with the settings for that step.

    `arrivals` is how many instances were new or odd of late. A group that they cannot account for
    was there all along, and has only now been told apart. That is no news.
    """
    alerts = list(_event_alerts(before, outcome, arrivals))
    if not outcome.misfits:
        return replace(memory, misfit_steps=0, misfit_told=False), alerts
    settled = outcome.moved < UNSETTLED_SHARE * sum(outcome.living_sizes)
    steps = memory.misfit_steps + 1 if settled else 0
    groups = [
        each for each in outcome.misfits if steps >= LASTING_STEPS or each.size <= 2 * arrivals
    ]
    tells = settled and bool(groups) and not memory.misfit_told
    if tells:
        text = ", ".join(f"{each.size:,} instances in cluster {each.label}" for each in groups)
        alerts.append(
            Alert("new_group", f"a new group ({text}) fits no cluster; raise -k, or use -k auto")
        )
    return replace(memory, misfit_steps=steps, misfit_told=memory.misfit_told or tells), alerts


def _event_alerts(before: State, outcome: Outcome, arrivals: int) -> Iterator[Alert]:
    """A new cluster is no news if the user has just set the count, or while it is being found."""
    last = before.clustering
    follows = last is not None and not (last.open_votes or last.asked or before.settings.clusters)
    for event in outcome.events:
        if event.kind == "regrouped":
            yield Alert("regrouped", "the instances have regrouped; `explain` shows the clusters")
        elif event.kind in ("born", "split") and event.target is not None and follows:
            size = outcome.sizes[event.target]
            settled = outcome.moved - size < UNSETTLED_SHARE * sum(outcome.living_sizes)
            origin = "is new" if event.kind == "born" else f"has split from cluster {event.source}"
            if settled or size <= 2 * arrivals:
                yield Alert(
                    "new_group", f"cluster {event.target} {origin}, with {size:,} instances"
                )
