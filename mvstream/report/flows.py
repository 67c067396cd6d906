"""The chart of the clusters over time, with the instances that passed between them."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import FuncFormatter

from mvstream.report import charts
from mvstream.report.page import Html, plain_time

MOST_LANES = 20
MOST_ARROWS, ARROWS_ACROSS = 80, 80
"""At most so many of the largest flows are drawn, and so many arrows fit side by side."""
DIGIT_WIDTH = 0.55
"""A digit of an arrow's count takes this share of an arrow's room."""
SIDEWAYS = 0.4
"""To make room, an arrow may stand this many views, or two places, from its own."""
THICKEST, THINNEST = 0.62, 0.03
"""Of a band, where the lanes are 1 apart."""


class Flow(NamedTuple):
    view: int
    source: int
    target: int


def flows_chart(
    sizes: Mapping[int, Sequence[int]],
    flows: Counter[Flow],
    alerted: Sequence[int],
    dates: Mapping[int, str],
) -> Html:
    """`sizes` has those of the clusters after each view, and `dates` the views' own times."""
    views, count = np.array(list(sizes)), max(map(len, sizes.values()))
    table = np.array([[*row, *[0] * (count - len(row))] for row in sizes.values()]).T
    ranked = np.lexsort((-table.max(axis=1), table[:, -1] == 0))[:MOST_LANES]
    lanes = {label: at for at, label in enumerate(sorted(ranked[table[ranked].any(axis=1)]))}
    axes = charts.new_axes("view", height=1.3 + 0.42 * max(len(lanes), 3), width=12)
    edges = np.r_[views, views[-1] + 1] - 0.5
    for label, lane in lanes.items():
        counts = np.r_[table[label], table[label, -1]]
        half = np.maximum(THICKEST * counts / table.max(), THINNEST) * (counts > 0) / 2
        colour = charts.colours(np.array(label))
        axes.fill_between(
            edges, lane - half, lane + half, step="post", color=colour, lw=0, alpha=0.8
        )
        axes.text(edges[-1], lane, f"  {counts[-1]:,}", va="center", size=9)
    drawn = Counter({f: n for f, n in flows.items() if f.source in lanes and f.target in lanes})
    _arrows(axes, dict(drawn.most_common(MOST_ARROWS)), lanes, int(edges[-1] - edges[0]))
    axes.plot(alerted, [-0.7] * len(alerted), "v", color=charts.ORANGE, ms=7, clip_on=False)
    axes.set(xlim=edges[[0, -1]], ylim=(len(lanes) - 0.4, -0.8))
    axes.set_yticks(list(lanes.values()), [f"cluster {label}" for label in lanes])
    axes.spines["left"].set_visible(False)
    axes.tick_params(axis="y", length=0)
    if dates:
        texts = {view: f"\n{plain_time(time)}" for view, time in dates.items()}
        axes.xaxis.set_major_formatter(
            FuncFormatter(lambda x, _: f"{x:.0f}{texts.get(round(x), '')}")
        )
    return charts.image(axes, "Cluster sizes, and the flows between clusters, after each view")


def _arrows(axes: Axes, flows: Mapping[Flow, int], lanes: Mapping[int, int], span: int) -> None:
    """Draw the flows, largest first, each where it hides no other. `span` is the width in views."""
    most, gap = max(flows.values(), default=1), span / ARROWS_ACROSS
    steps = max(int(SIDEWAYS / gap), 2)
    offsets = sorted(gap * np.arange(-steps, steps + 1), key=abs)
    room = gap * (len(f"{most:,}") + 1) * DIGIT_WIDTH
    taken: list[tuple[float, int, int]] = []
    numbered: list[tuple[float, float]] = []
    for flow, count in flows.items():
        start, end = lanes[flow.source], lanes[flow.target]
        low, high = sorted((start, end))
        beside = [x for x, first, last in taken if first <= high and low <= last]
        free = (x for x in np.add(flow.view, offsets) if all(abs(x - o) > gap / 2 for o in beside))
        if (x := next(free, None)) is None:
            continue
        taken.append((x, low, high))
        width = 0.6 + 1.4 * np.sqrt(count / most)
        style = {"arrowstyle": "-|>", "lw": width, "color": charts.INK, "shrinkA": 0, "shrinkB": 0}
        axes.annotate("", (x, end), (x, start), arrowprops=style, zorder=2)
        for y in np.arange(low, high) + 0.5:
            if all(y != other_y or abs(x - o) > room for o, other_y in numbered):
                numbered.append((x, y))
                axes.text(
                    x, y, f"{count:,}", ha="center", va="center", size=8, bbox=charts.LABEL_BOX
                )
                break
