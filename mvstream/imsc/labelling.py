"""Label the nodes of the consensus graph, starting from the labels in force."""

from dataclasses import asdict, replace

import numpy as np

from mvstream.frozen import frozen
from mvstream.graph.nodes import Nodes
from mvstream.graph.partition import (
    FREE_CUT,
    Pieces,
    compact,
    cut_into_pieces,
    merit,
    normalised_cut,
    partition,
    tidied,
)
from mvstream.graph.refine import rehome
from mvstream.graph.spectral import cells_of, spectral_embedding, spectral_rotation
from mvstream.imsc.numbering import numbers_in, overlaps
from mvstream.imsc.roster import SMALLEST_GROUP, Seams, find_seams
from mvstream.imsc.settings import Settings
from mvstream.imsc.smoothing import smoothed_embedding
from mvstream.numerics.blocks import Floats, Ints, Mask, squared_norms
from mvstream.numerics.eigen import Convergence
from mvstream.numerics.lowrank import orthonormalise

LOYALTY = 0.1
"""Over c, the merit by which a fresh partition must beat the one in force. Without it,
labels would flit between partitions that are as good as each other."""
MATURE_VIEWS = 14
"""Loyalty grows as the square of the views up to this many, or a partition from the first few would
outlast better ones."""
CELLS_PER_CLUSTER = 8
"""Enough k-means cells for a valley within a cluster to run between them."""


@frozen(eq=False)
class InForce:
    """The labels that a step starts from."""

    labels: Ints
    """For each node, a cluster's number, or −1."""
    width: Floats
    """By number, each cluster's usual width."""
    unmeasured: Mask
    """By number."""
    may_grow: bool
    """Whether a new group may become one more cluster."""
    views: int
    """How many views the labels rest on."""


@frozen(eq=False)
class Labelled:
    """The nodes' clusters, from 0 without gaps."""

    labels: Ints
    y: Floats
    seams: Seams | None
    solvers: dict[str, dict[str, int | float | bool]]


def node_labels(nodes: Nodes, labels: Ints) -> Ints:
    """For each node, the most frequent of its rows' labels, or −1."""
    node, label, _ = overlaps(nodes.node, labels[nodes.rows])
    result = np.full(len(nodes.graph.mass), -1)
    result[node[::-1]] = label[::-1]
    return result


def label_nodes(
    nodes: Nodes,
    c: int,
    in_force: InForce | None,
    fresh: Mask,
    last_y: Floats | None,
    settings: Settings,
    rng: np.random.Generator,
) -> Labelled:
    """Divide the nodes into c clusters, or one more for a new group.

    `fresh` marks the rows that are new or have changed. `last_y` is on the nodes.
    """
    graph = nodes.graph
    if settings.labelling == "rotation" or last_y is not None:
        _, y, convergence = spectral_embedding(graph, c, rng)
        solvers = {"eigenvectors": asdict(convergence)}
        if last_y is not None:
            y, _, convergence = smoothed_embedding(
                graph.adjacency, y, orthonormalise(last_y), settings.gamma
            )
            solvers["smoothing"] = asdict(convergence)
        if settings.labelling == "rotation":
            return Labelled(compact(spectral_rotation(y, graph.mass)), y, None, solvers)
        return replace(
            label_nodes(nodes, c, in_force, fresh, None, settings, rng), y=y, solvers=solvers
        )

    carried = None
    if in_force is not None and len(numbers := numbers_in(in_force.labels)) == c:
        known = np.where(in_force.labels < 0, -1, np.searchsorted(numbers, in_force.labels))
        changed = np.bincount(nodes.node, fresh, len(known)) > graph.mass / 2
        carried = tidied(graph, rehome(graph, known, changed))
        if standing := _beyond_doubt(nodes, carried, fresh, rng):
            return standing
    pieces = cut_into_pieces(graph, c, rng)
    finest = pieces.cuts[-1]
    if in_force is not None and carried is not None:
        seams = find_seams(nodes, carried, finest, fresh)
        vacant = np.flatnonzero(in_force.unmeasured[numbers])
        if len(hosts := seams.new(in_force.width[numbers])) and (in_force.may_grow or len(vacant)):
            # With a fixed count, a new group takes the place of a cluster that is unmeasured.
            label = c if in_force.may_grow else vacant[0]
            freed = np.where(carried == label, -1, carried)
            carried = tidied(graph, np.where(seams.minor & (carried == hosts[0]), label, freed))
            carried = compact(carried)
            return _labelled(carried, pieces, find_seams(nodes, carried, finest, fresh))
        if in_force.may_grow:  # once the count is free and settled, only events change the clusters
            return _labelled(carried, pieces, seams)
    found = partition(nodes, pieces, c)
    lead = LOYALTY / c * min(in_force.views / MATURE_VIEWS, 1) ** 2 if in_force else 0
    if carried is not None and merit(graph, found) < merit(graph, carried) + lead:
        return _labelled(carried, pieces, seams)
    return _labelled(found, pieces, find_seams(nodes, found, finest, fresh))


def _beyond_doubt(
    nodes: Nodes, labels: Ints, fresh: Mask, rng: np.random.Generator
) -> Labelled | None:
    """The labels as they are, if no search could better them.

    That is so if hardly an edge joins the clusters, and none holds a valley or a group of
    newcomers. The clusters' indicators are then the Laplacian's eigenvectors (IMSC Eq. 17).
    """
    graph, c = nodes.graph, int(labels.max()) + 1
    has_newcomers = np.bincount(labels[nodes.node], fresh).max() >= SMALLEST_GROUP
    if has_newcomers or normalised_cut(graph, labels) > FREE_CUT or graph.parts > c:
        return None
    seams = find_seams(nodes, labels, cells_of(graph, CELLS_PER_CLUSTER * c, rng), fresh)
    if seams.distance.any():
        return None
    y = (labels[:, None] == np.arange(c)) * np.sqrt(graph.degree)[:, None]
    y /= np.sqrt(squared_norms(y.T))
    residual = float(np.sqrt(squared_norms((y - graph.adjacency(y)).T).max()))
    return Labelled(labels, y, seams, {"eigenvectors": asdict(Convergence(0, True, residual))})


def _labelled(labels: Ints, pieces: Pieces, seams: Seams) -> Labelled:
    solvers = {"eigenvectors": asdict(pieces.convergence)} if pieces.convergence else {}
    y = pieces.y[:, : labels.max() + 1]
    return Labelled(labels, y, seams, solvers)
