"""Divide a graph into c clusters: cut it into too many pieces, merge them, and keep the best.

The first c eigenvectors alone can be used up by small cliques, or by the length of one cluster.
"""

from functools import partial

import numpy as np

from mvstream.frozen import frozen
from mvstream.graph.build import LEAST_SCALE
from mvstream.graph.graph import Edges, Graph
from mvstream.graph.nodes import Nodes
from mvstream.graph.refine import diffuse, refine, settle_borders, spread_labels
from mvstream.graph.spectral import coarse_embedding, spectral_rotation
from mvstream.graph.tree import keep_largest, merge_tree
from mvstream.graph.valley import examine_split
from mvstream.numerics.blocks import Floats, Ints, Mask, parallel, spaced, squared_norms
from mvstream.numerics.eigen import Convergence
from mvstream.numerics.kmeans import group_means
from mvstream.numerics.lowrank import orthonormalise

SPARE_SHARES = (0, 1 / 4, 1 / 2, 1)
"""Each candidate is cut into c pieces, and this share of c + 1 more."""
MOST_SPARE = 32
"""More spare pieces gain nothing, and the eigenvectors cost as their number squared."""
MOST_SPECTRAL = 256
"""For more clusters than this, the merge tree of the nodes does as well at a fraction of the
cost."""
DEARER = 2.0
"""A partition whose cut is this many times the cheapest one's goes through a cluster, not round
it."""
EVENNESS_POWER = 0.4
"""At 0, a large cluster would be halved rather than two small ones kept apart. At 1, any clique
would beat a real split."""
FREE_CUT = 0.01
"""A cut of this share of a cluster's edges is as good as none."""
SMALL = 0.25
"""A clique under this share of the average size must give way to a real split of a cluster."""
MEASURED_EDGES = 1000
"""Enough edges for their median length."""


@frozen(eq=False)
class Pieces:
    """Ways to cut a graph into c pieces or more, the finest last."""

    cuts: tuple[Ints, ...]
    y: Floats
    """The leading eigenvectors, or what stands for them. There are at least c."""
    convergence: Convergence | None


def cut_into_pieces(graph: Graph, c: int, rng: np.random.Generator) -> Pieces:
    """Spectral rotations of the first c eigenvectors, and of some more."""
    n, spare = len(graph.mass), min(c + 1, MOST_SPARE)
    counts = sorted({min(c + int(np.ceil(share * spare)), n) for share in SPARE_SHARES})
    if c > MOST_SPECTRAL:
        tree = merge_tree(graph.edges, n)
        coarse, fine = (keep_largest(graph, tree.cut(m), m) for m in (c, counts[-1]))
        y = orthonormalise(diffuse(graph, coarse, c, 1) * np.sqrt(graph.degree)[:, None])
        return Pieces((coarse, fine), y, None)
    y, convergence = coarse_embedding(graph, counts[-1], rng)

    def rotated(count: int) -> Ints:
        return compact(spectral_rotation(y[:, :count].copy(), graph.mass))

    return Pieces(tuple(parallel(rotated, counts)), y, convergence)


def partition(nodes: Nodes, pieces: Pieces, c: int) -> Ints:
    """Each node's cluster, from 0 to c − 1."""
    graph = nodes.graph

    enough = [cut for cut in pieces.cuts if cut.max() + 1 >= c]
    if not enough:  # the rotations left pieces empty, as they can when rows nearly coincide
        enough = [keep_largest(graph, merge_tree(graph.edges, len(graph.mass)).cut(c), c)]
    merged = [merge_pieces(graph, enough[0], c)]
    if c <= MOST_SPECTRAL:
        merged += [merge_pieces(graph, cut, c) for cut in enough[1:]]
        merged.append(merge_by_ward(graph, enough[-1], c))
    cuts = [FREE_CUT + normalised_cut(graph, labels) for labels in merged]
    merged = [each for each, cut in zip(merged, cuts, strict=True) if cut <= DEARER * min(cuts)]
    refined = list(parallel(partial(refine, graph), merged))
    best = int(np.argmax([merit(graph, labels) for labels in refined]))
    # Cliques are sought before the moves, which can let one swell.
    freed = _without_cliques(nodes, merged[best], enough[-1])
    return settle_borders(graph, refined[best] if freed is merged[best] else refine(graph, freed))


def tidied(graph: Graph, labels: Ints) -> Ints:
    """The labels with their borders mended. A node at −1 gets the label of those around it."""
    return settle_borders(graph, refine(graph, spread_labels(graph, labels)))


def merge_pieces(graph: Graph, pieces: Ints, c: int) -> Ints:
    """The pieces merged by average linkage until c are left."""
    count = int(pieces.max()) + 1
    if count <= c:
        return pieces
    weights = np.triu(graph.contracted(pieces))
    weights[np.diag_indices(count)] /= 2
    p, q = np.nonzero(weights > 0)
    return keep_largest(graph, merge_tree(Edges(p, q, weights[p, q]), count).cut(c)[pieces], c)


def merge_by_ward(graph: Graph, pieces: Ints, c: int) -> Ints:
    """The pieces merged by Ward's criterion until c are left.

    Between pieces that hardly any edge joins, their distances say more than those few edges do.
    """
    sizes = np.bincount(pieces, graph.mass)
    means = group_means(graph.points, pieces, len(sizes), graph.mass).astype(np.float64)
    norms, owner = squared_norms(means), np.arange(len(sizes))
    cost = (norms[:, None] + norms - 2 * means @ means.T) / (1 / sizes[:, None] + 1 / sizes)
    np.fill_diagonal(cost, np.inf)
    for _ in range(len(sizes) - c):
        a, b = divmod(int(cost.argmin()), len(sizes))
        joined = (sizes + sizes[a]) * cost[a] + (sizes + sizes[b]) * cost[b] - sizes * cost[a, b]
        cost[a] = cost[:, a] = joined / (sizes + sizes[a] + sizes[b])  # Lance and Williams
        cost[b] = cost[:, b] = np.inf
        sizes[a] += sizes[b]
        owner[owner == b] = a
    return compact(owner)[pieces]


def merit(graph: Graph, labels: Ints) -> float:
    """The log-likelihood that the clusters were planted, over a root of their sizes' entropy.

    In that model each cluster has its own density inside, and edges leave it at random. The
    likelihood, taken for each unit of edge weight, is at most the entropy, so it favours even
    sizes.
    """
    inside, volume = _shares(graph, labels)
    seen = np.maximum(np.append(inside, volume - inside), 1e-12)
    expected = np.maximum(np.append(volume**2, volume * (1 - volume)), 1e-24)
    entropy = 1e-12 - np.sum(volume * np.log(np.clip(volume, 1e-12, 1)))
    return float(np.sum(seen * np.log(seen / expected)) / entropy**EVENNESS_POWER)


def normalised_cut(graph: Graph, labels: Ints) -> float:
    """The sum over the clusters of the share of their edge weight that leaves them."""
    inside, volume = _shares(graph, labels)
    return float(np.sum(np.maximum(1 - inside / (volume + 1e-30), 0)))


def _shares(graph: Graph, labels: Ints) -> tuple[Floats, Floats]:
    """For each cluster, the share of all edge weight that is inside it, and that ends in it."""
    edges, total, count = graph.edges, graph.edge_degree.sum() + 1e-30, int(labels.max()) + 1
    own = labels[edges.p]
    inside = 2 * np.bincount(own, edges.weight * (own == labels[edges.q]), count)
    return inside / total, np.bincount(labels, graph.edge_degree, count) / total


def halves(graph: Graph, labels: Ints, pieces: Ints) -> Ints:
    """2 × each node's label, plus 1 in the smaller half of its cluster's weakest split."""
    cells = compact(labels * (pieces.max() + 1) + pieces)
    owner = np.zeros(cells.max() + 1, np.intp)
    owner[cells] = labels
    within = labels[graph.edges.p] == labels[graph.edges.q]
    # A faint edge from each cell to the first of its cluster keeps the cluster connected.
    first = np.searchsorted(owner, owner)
    p = np.append(cells[graph.edges.p[within]], first)
    q = np.append(cells[graph.edges.q[within]], np.arange(len(owner)))
    weight = np.append(graph.edges.weight[within], np.full(len(owner), 1e-12))
    tree = merge_tree(Edges(p, q, weight), len(owner))
    made = np.ones(len(tree.kept), bool)
    made[len(made) - 1 - np.unique(owner[tree.kept][::-1], return_index=True)[1]] = False
    half = tree.after(made)[cells]
    sizes, largest = np.bincount(half, graph.mass), np.zeros(labels.max() + 1, np.intp)
    order = np.argsort(sizes[half], kind="stable")
    largest[labels[order]] = half[order]
    return 2 * labels + (half != largest[labels])


def by_size(labels: Ints) -> Ints:
    """The clusters by falling size, and those of one size in the order that they first appear."""
    first = np.full(labels.max() + 1, len(labels))
    np.minimum.at(first, labels, np.arange(len(labels)))
    return np.lexsort((first, -np.bincount(labels)))


def compact(labels: Ints) -> Ints:
    """The same clusters, numbered from 0 without gaps."""
    return np.unique(labels, return_inverse=True)[1]


def _without_cliques(nodes: Nodes, labels: Ints, pieces: Ints) -> Ints:
    """The labels once each small clique has given its place to a real split, if there is one.

    Average linkage keeps any group that stands apart, even a clique of near-copies. That is right
    only if no larger cluster is really two.
    """
    graph, c = nodes.graph, int(labels.max()) + 1
    for _ in range(MOST_SPARE):
        sizes = np.bincount(labels, graph.mass)
        smallest = sizes.argmin()
        if sizes[smallest] >= SMALL * sizes.mean() or not _is_clique(graph, labels == smallest):
            break
        split = halves(graph, labels, pieces)
        minor, of_rows = np.bincount(split, graph.mass, 2 * c)[1::2], split[nodes.node]
        real = (
            host
            for host in np.argsort(-minor, kind="stable")[: np.sum(minor > sizes[smallest])]
            if examine_split(nodes.x[of_rows == 2 * host], nodes.x[of_rows == 2 * host + 1]).real
        )
        if (host := next(real, None)) is None:
            break
        dissolved = np.where(labels == smallest, -1, labels)
        labels = spread_labels(graph, np.where(split == 2 * host + 1, smallest, dissolved))
    return labels


def _is_clique(graph: Graph, members: Mask) -> bool:
    """Whether these nodes are near-copies: far nearer their centre than neighbours usually are."""
    x, edges = graph.points, graph.edges
    some = spaced(len(edges.p), MEASURED_EDGES)
    usual = np.median(squared_norms(x[edges.p[some]] - x[edges.q[some]]))
    spread = np.median(squared_norms(x[members] - np.median(x[members], axis=0)))
    return bool(spread <= LEAST_SCALE**2 * usual)
