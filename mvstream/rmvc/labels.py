"""The two ways from a batch's points to labels."""

from typing import NamedTuple

import numpy as np

from mvstream.graph.candidate import Candidate
from mvstream.graph.count import find_count, vote
from mvstream.graph.nodes import Coordinates, Nodes, fit_nodes
from mvstream.graph.partition import cut_into_pieces, partition
from mvstream.graph.refine import refine
from mvstream.graph.tree import keep_largest, merge_tree
from mvstream.numerics.blocks import Floats, Ints, Mask
from mvstream.numerics.neighbours import Search


class Clusters(NamedTuple):
    """A graph's nodes, their labels, and the counts that were weighed."""

    nodes: Nodes
    labels: Ints
    candidates: tuple[Candidate, ...] = ()
    parts: int = 1
    """How many separate groups the graph has."""


def best_labels(
    points: Coordinates,
    placed: Mask,
    clusters: int | None,
    rng: np.random.Generator,
    search: Search,
) -> Clusters:
    """As a stream finds them. Only the `placed` instances shape the clusters."""
    rows = np.flatnonzero(placed)
    candidates = find_count(points, rows, rng, search)
    count = clusters or candidates[0].clusters
    rows = rows if len(rows) > count else np.arange(len(placed))
    nodes = fit_nodes(points, rows, count, None, rng, search)
    labels = partition(nodes, cut_into_pieces(nodes.graph, count, rng), count)
    return Clusters(nodes, labels, candidates, nodes.graph.parts)


def tree_labels(nodes: Nodes, beta: Floats, clusters: int | None) -> Clusters:
    """From the tree of merges along the edges that β left strong.

    Eq. 7 is convex, so β weakens edges but never cuts one, and the rows of U never quite coincide.
    """
    graph = nodes.graph
    tree = merge_tree(graph.edges, len(graph.mass), beta)
    candidates = vote(graph, tree)
    count = clusters or candidates[0].clusters
    labels = refine(graph, keep_largest(graph, tree.cut(count), count))
    return Clusters(nodes, labels, candidates, int(tree.clusters[-1]))
