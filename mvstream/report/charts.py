"""Charts as images inside the page. They show numbers only: names and ids stay text, in tables."""

import base64
import io
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.colors import to_hex
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from mvstream.numerics.blocks import Floats, Ints, Mask, sample_indices
from mvstream.numerics.layout import neighbour_map
from mvstream.report.page import Html, element

BLUE, ORANGE, GREY, INK = "#2563a8", "#c2410c", "#9aa3b0", "#1c2430"
LABEL_BOX = {"boxstyle": "round,pad=0.15", "fc": "white", "ec": "none", "alpha": 0.8}
MAP_POINTS = 3000
_PALETTE = colormaps["tab20"](np.r_[0:20:2, 1:20:2])


def map_rows(n: int) -> Ints:
    """The instances that a map shows."""
    return sample_indices(n, MAP_POINTS, np.random.default_rng(0))


def cluster_map(x: Floats, labels: Ints, crossed: Mask | None = None) -> Html:
    """The rows of x in two dimensions, coloured by cluster."""
    points = neighbour_map(x, np.random.default_rng(0))
    across, up = points.T
    axes = new_axes(height=4.6)
    axes.set(xticks=[], yticks=[], frame_on=False)
    size = np.clip(12_000 / len(x), 6, 40)
    axes.scatter(across, up, s=size, c=colours(labels), linewidths=0, alpha=0.8)
    if crossed is not None:
        axes.scatter(across[crossed], up[crossed], s=18, c="black", marker="x", linewidths=0.8)
    if len(clusters := np.unique(labels)) <= 40:
        for label in clusters:
            own = points[labels == label]
            middle = own[np.abs(own - np.median(own, axis=0)).sum(axis=1).argmin()]
            axes.text(middle[0], middle[1], label, ha="center", va="center", bbox=LABEL_BOX)
    return image(axes, "Map of the instances by cluster")


def stage_times(views: Sequence[int], stages: Sequence[Mapping[str, float]]) -> Html:
    """A band for each stage."""
    names = list(dict.fromkeys(name for seconds in stages for name in seconds))
    layers = np.array([[seconds.get(name, 0) for seconds in stages] for name in names])
    axes = new_axes("view", "seconds")
    bands = _stack(axes, views, layers, colours(np.arange(len(names))))
    axes.legend(bands[::-1], names[::-1], frameon=False, loc="center left", bbox_to_anchor=(1, 0.5))
    return image(axes, "Time by stage for each view")


def agreement_and_weight(views: Ints, agreement: Floats, weight: Floats, doubtful: Mask) -> Html:
    """Two panels over the views, with the doubtful ones marked in both."""
    figure = Figure((6, 2.8), layout="constrained")
    upper, lower = figure.subplots(2, sharex=True, height_ratios=(5, 2))
    _style(upper, "", "agreement")
    _style(lower, "view", "weight")
    upper.plot(views, agreement, ".-", color=BLUE, linewidth=1)
    upper.axhline(0, color=GREY, linewidth=0.8)
    _stack(lower, views.tolist(), weight[None], [BLUE])
    for axes, values in ((upper, agreement), (lower, weight)):
        marks = axes.plot(views[doubtful], values[doubtful], "X", color=ORANGE, ms=9, clip_on=False)
        marks[0].set_in_layout(False)
    return image(upper, "Agreement and weight of each view")


def votes(counts: Sequence[int], shares: Sequence[float], chosen: int) -> Html:
    """The candidate numbers of clusters, with the one in use set off."""
    axes = new_axes("clusters", "share of the vote")
    shades = [BLUE if count == chosen else GREY for count in counts]
    axes.bar(range(len(counts)), shares, color=shades, tick_label=list(map(str, counts)))
    return image(axes, "Votes for each number of clusters")


def descent(objective: Sequence[float]) -> Html:
    """The objective after each round."""
    axes = new_axes("round", "objective for each instance")
    axes.plot(objective, ".-", color=BLUE)
    return image(axes, "The objective after each round")


def _stack(axes: Axes, places: Sequence[int], layers: Any, shades: Any) -> list[Any]:
    """Stacked bars that fill the gaps between places, drawn as areas so thousands stay quick."""
    edges = np.array([places[0] - 1, *places]) + 0.5
    layers = np.column_stack([layers[:, 0], layers])
    axes.set_xlim(edges[0], edges[-1])
    return axes.stackplot(edges, layers, colors=shades, step="pre", linewidth=0)


def colours(labels: Ints) -> Floats:
    """The colour of each cluster, which is the same all over a page."""
    return _PALETTE[labels % len(_PALETTE)]


def chip(label: int, prefix: str = "") -> Html:
    """A cluster's number beside its colour."""
    dot = element("span", kind="dot", style=f"background:{to_hex(_PALETTE[label % len(_PALETTE)])}")
    return element("span", dot, f"{prefix}{label}", kind="chip")


def new_axes(across: str = "", up: str = "", height: float = 2.8, width: float = 6) -> Axes:
    """An empty chart. A section of the page is 6 wide, and a wide one 12."""
    return _style(Figure((width, height), layout="constrained").subplots(), across, up)


def _style(axes: Axes, across: str, up: str) -> Axes:
    axes.set(xlabel=across, ylabel=up)
    axes.spines[["top", "right"]].set_visible(False)
    axes.spines[["bottom", "left"]].set_color(GREY)
    axes.tick_params(color=GREY, labelsize=9)
    axes.ticklabel_format(style="plain", useOffset=False)
    axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    return axes


def image(axes: Axes, description: str) -> Html:
    """The chart as an image that needs no other file."""
    buffer, figure = io.BytesIO(), axes.figure
    assert isinstance(figure, Figure)
    figure.savefig(buffer, format="png", dpi=190, metadata={"Software": None})
    data = base64.b64encode(buffer.getvalue()).decode()
    return Html(f'<img alt="{description}" src="data:image/png;base64,{data}">')
