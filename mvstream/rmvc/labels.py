"""The two ways from a batch's points to labels."""

from typing import NamedTuple

import numpy as np

from mvstream.graph.candidate import Candidate
from mvstream.graph.count import find_count, vote
from mvstream.graph.graph import Graph
from mvstream.graph.nodes import fit_nodes, place_rows
from mvstream.graph.partition import cut_into_pieces, partition
from mvstream.graph.refine import refine
from mvstream.graph.tree import keep_largest, merge_tree
from mvstream.numerics.blocks import Floats, Ints


class Labels(NamedTuple):
    """Clusters, and what was seen on the way to them."""

    labels: Ints
    candidates: tuple[Candidate, ...]
    parts: int
    """How many separate groups the graph has."""


def best_labels(x: Floats, placed: Ints, clusters: int | None, rng: np.random.Generator) -> Labels:
    """For the unit rows x, as a stream finds them. Only the `placed` rows shape the clusters."""
    candidates = find_count(x.__getitem__, placed, rng)
    count = clusters or candidates[0].clusters
    rows = placed if len(placed) > count else np.arange(len(x))
    nodes = fit_nodes(x.__getitem__, rows, count, None, rng)
    on_nodes = partition(nodes, cut_into_pieces(nodes.graph, count, rng), count)
    nothing = np.zeros((len(on_nodes), 0), np.float32)
    found = place_rows(nodes, x.__getitem__, len(x), on_nodes, nothing)
    return Labels(found.labels, candidates, nodes.graph.parts)


def tree_labels(graph: Graph, beta: Floats, clusters: int | None) -> Labels:
    """For the graph's nodes, from the tree of merges along the edges that β left strong.

    Eq. 7 is convex, so β weakens edges but never cuts one, and the rows of U never quite coincide.
    """
    tree = merge_tree(graph.edges, len(graph.mass), beta)
    candidates = vote(graph, tree)
    count = clusters or candidates[0].clusters
    labels = refine(graph, keep_largest(graph, tree.cut(count), count))
    return Labels(labels, candidates, int(tree.clusters[-1]))
