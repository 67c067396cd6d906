"""The instances that Eq. 7 is solved on, and the edges ε between them."""

import numpy as np

from mvstream.errors import TooFewInstancesError
from mvstream.graph.build import distinct_rows, mutual_edges, neighbour_graph
from mvstream.graph.graph import Edges, Graph
from mvstream.graph.nodes import Nodes
from mvstream.numerics.blocks import Floats, Ints, sample_indices
from mvstream.numerics.neighbours import Search
from mvstream.rmvc.points import Space
from mvstream.rmvc.settings import Settings

TIE_WEIGHT = 0.25
"""Of the edge that ties a row to the first that it is a copy of: about an ordinary edge's."""


def fit_sample(
    space: Space, settings: Settings, title: str, rng: np.random.Generator, search: Search
) -> Nodes:
    """A sample, with the graph of its distinct rows. `title` names the views in a message."""
    n, fewest = len(space.joint.present), settings.clusters or 2
    for size in (settings.sample_size, n):  # the rows that differ may be too rare for a sample
        rows = sample_indices(n, size, rng)
        x = space.points(rows)
        distinct, node = distinct_rows(x)
        if len(distinct) >= fewest:
            break
    else:
        raise TooFewInstancesError(
            f"{title}: only {len(distinct)} distinct instances, too few for "
            f"{fewest} clusters; lower -k, or add a view that tells more apart"
        )
    k, mass = settings.neighbours_for(len(distinct)), np.bincount(node).astype(np.float32)
    if settings.graph == "joint":
        graph = neighbour_graph(x[distinct], mass, k, rng, sharp=True, search=search)
    else:
        joint, firsts = space.joint, rows[distinct]
        edges = mutual_edges([h[firsts] for h in joint.factors], joint.present[firsts], k, rng)
        graph = Graph(x[distinct], mass, edges)
    return Nodes(graph, rows, x, node)


def first_rows(sample: Nodes) -> Ints:
    """For each node, the first of the sample's rows that it stands for."""
    return np.unique(sample.node, return_index=True)[1]


def between_rows(sample: Nodes) -> Edges:
    """The edges between the distinct rows, and then one from each copy to its first."""
    edges, first = sample.graph.edges, first_rows(sample)
    links, copies = edges.p != edges.q, np.delete(np.arange(len(sample.node)), first)
    return Edges(
        np.concatenate([first[edges.p[links]], first[sample.node[copies]]], dtype=np.int32),
        np.concatenate([first[edges.q[links]], copies], dtype=np.int32),
        np.concatenate([edges.weight[links], np.full(len(copies), TIE_WEIGHT)], dtype=np.float32),
    )


def between_nodes(sample: Nodes, beta: Floats) -> Floats:
    """From β on the edges of `between_rows` to β on the graph's. A loop has 1."""
    links = sample.graph.edges.p != sample.graph.edges.q
    on_edges = np.ones(len(links))
    on_edges[links] = beta[: links.sum()]
    return on_edges
