"""Each instance's cluster and confidence, from the embedding and the previous labels."""

import numpy as np

from mvstream.imsc.settings import Settings
from mvstream.numerics.blocks import Floats, Ints, map_blocks
from mvstream.numerics.graph import Graph
from mvstream.numerics.kmeans import group_sums
from mvstream.numerics.labelling import (
    best_partition,
    diffuse,
    indicators,
    merged_kmeans,
    smooth,
    spectral_rotation,
)
from mvstream.numerics.scores import contingency

LOYALTY = 0.01
"""Over c, the modularity by which a fresh partition must beat the one in force. Without it, labels
would flit between partitions that are as good as each other."""


def partition(
    graph: Graph, y: Floats, previous: Ints | None, settings: Settings, rng: np.random.Generator
) -> Ints:
    """Each node's cluster. `previous` has a label for each row, or −1 for a row that is new."""
    c = settings.clusters
    rotated = spectral_rotation(y, graph.mass)
    if settings.labelling == "rotation" or graph.parts == c:
        return rotated
    starts = [rotated, smooth(graph, rotated, c), *(merged_kmeans(graph, c, rng) for _ in range(2))]
    if previous is None:
        return best_partition(graph, starts, c)
    nodes = np.arange(len(previous)) if graph.links is None else graph.links[0][:, 0]
    known = previous >= 0
    votes = contingency(nodes[known], previous[known], (len(rotated), c))
    carried = np.where(votes.any(axis=1), votes.argmax(axis=1), _renamed(rotated, votes))
    return best_partition(graph, [smooth(graph, carried, c), *starts], c, lead=LOYALTY / c)


def row_labels(graph: Graph, on_nodes: Ints, n: int, c: int) -> tuple[Ints, Floats]:
    """Each row's cluster, and how much more a short walk from it meets that one than any other."""
    votes = indicators(on_nodes, c)
    reach = diffuse(graph, on_nodes, c, 2)

    def decide(rows: slice) -> tuple[Ints, Floats]:
        labels = graph.to_rows(votes, rows).argmax(axis=1)
        shares = np.maximum(graph.to_rows(reach, rows), 0)
        own = np.arange(len(labels)), labels
        ours, total = shares[own], shares.sum(axis=1) + 1e-30
        shares[own] = 0
        return labels, np.clip((ours - shares.max(axis=1)) / total, 0, 1)

    labels, confidence = zip(*map_blocks(decide, n, 5 * c), strict=True)
    return np.concatenate(labels), np.concatenate(confidence)


def _renamed(labels: Ints, votes: Ints) -> Ints:
    """Each label replaced by the previous one that most of its cluster had."""
    return group_sums(votes.astype(np.float32), labels, votes.shape[1]).argmax(axis=1)[labels]
