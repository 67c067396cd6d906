"""Choose the number of clusters: the cut of the merge tree that is lasting, clean and compact."""

import numpy as np

from mvstream.graph.build import distinct_rows, neighbour_graph
from mvstream.graph.candidate import Candidate
from mvstream.graph.graph import Graph
from mvstream.graph.nodes import Coordinates
from mvstream.graph.tree import Tree, keep_largest, merge_tree
from mvstream.limits import MAX_CLUSTERS
from mvstream.numerics.blocks import Floats, Ints, parallel, sample_indices
from mvstream.numerics.kmeans import group_means
from mvstream.numerics.neighbours import Search, nearest_others

COUNTING_ROWS = 8000
"""The count is found on at most this many rows, which leaves 20 for each of 400 clusters."""
COUNTING_NEIGHBOURS = 25
"""The edges from each of them. The graph is sharp, so that fewer decide among small clusters."""
HEAVIEST_SHARE = 0.25
"""Copies of one row count for at most this share of the others, or no cut of those would matter."""
SILHOUETTE_ROWS = 2000
"""Enough rows for the mean silhouette."""
SMALLEST_MEAN_SIZE = 3
"""A cut into smaller clusters than this is no clustering."""
STEP = 0.03
RESOLUTIONS = np.exp(np.arange(np.log(1e-6), np.log(100), STEP))
"""Modularity's resolution: from where whole parts of a graph merge, to where single rows stand."""
SILHOUETTE_RATE, CHANCE_POWER, SPAN_POWER = 3.0, 0.3, 0.08
"""A cut scores modularity × e^(3 silhouette) × chance^0.3 × span^0.08. These were fitted on the
develop sets and their variants, where a quarter more or less of any changes little."""
SCORE_POWER = 8
"""A cut's weight is its score to this power, so a tenth more about doubles it."""
STRIDE, CONTENDING = 8, 0.5
"""The silhouette is measured for every eighth cut, and then for those that seem to have this share
of the best score. The others have under 1% of its weight."""
BAND = 0.05
"""Of the cuts whose counts are within about this share of each other, only one is scored."""
LIKENESS_POWER = 6
"""A cut gives half its weight to one whose adjusted Rand index with it is 0.89."""
FIRM_LEAD, FIRM_RATE = 4.0, 0.5
"""A cut whose span is over the first times that of any finer cut has whole clusters, however curved
or unequal they are. Its score's logarithm gains the second for each unit of span beyond that."""
DISTINCT = 0.89
"""A runner-up has a lower adjusted Rand index than this with every better candidate."""
MOST_CANDIDATES = 5


def find_count(
    points: Coordinates, rows: Ints, rng: np.random.Generator, search: Search = nearest_others
) -> tuple[Candidate, ...]:
    """The best supported counts for some rows, the best first."""
    x = points(rows[sample_indices(len(rows), COUNTING_ROWS, rng)])
    first, node = distinct_rows(x)
    heaviest = max(COUNTING_NEIGHBOURS, HEAVIEST_SHARE * len(first))
    mass = np.minimum(np.bincount(node), heaviest).astype(np.float32)
    graph = neighbour_graph(x[first], mass, COUNTING_NEIGHBOURS, rng, sharp=True, search=search)
    return vote(graph, merge_tree(graph.edges, len(first)))


def vote(graph: Graph, tree: Tree) -> tuple[Candidate, ...]:
    """The best supported cuts of a graph's merge tree, the best first.

    Modularity and the silhouette both like many small clusters. Chance, the share of pairs that a
    cut keeps together, offsets that. A cut shares its weight with those like it.
    """
    cuts, spans = persistent_cuts(tree, graph.mass.sum())
    if not len(cuts):
        return (Candidate(min(2, len(graph.mass)), 1.0),)
    counts, chance = tree.clusters[cuts], tree.chance[cuts]
    modularity = np.maximum(tree.inside[cuts] - chance, 1e-9)
    finer = np.append(0, np.maximum.accumulate(spans)[:-1])
    firmness = np.exp(FIRM_RATE * np.maximum(spans - FIRM_LEAD * finer, 0))
    bare = modularity * chance**CHANCE_POWER * spans**SPAN_POWER * firmness

    scores = _with_silhouettes(graph, tree, counts, bare)
    own = (scores / scores.max()) ** SCORE_POWER
    likeness = nested_rand_index(chance)
    support = likeness**LIKENESS_POWER @ own
    chosen: list[int] = []
    for cut in np.argsort(-support, kind="stable"):
        if (likeness[cut, chosen] < DISTINCT).all() and len(chosen) < MOST_CANDIDATES:
            chosen.append(int(cut))
    total = support[chosen].sum()
    return tuple(Candidate(int(counts[c]), round(float(support[c] / total), 3)) for c in chosen)


def _with_silhouettes(graph: Graph, tree: Tree, counts: Ints, bare: Floats) -> Floats:
    """The `bare` scores of the cuts into these counts, times e^(rate × silhouette).

    The silhouette changes slowly from cut to cut, so it is interpolated for those far behind.
    """

    def measured(cuts: Ints) -> list[float]:
        def of(count: int) -> float:
            return silhouette(graph, keep_largest(graph, tree.cut(count), count))

        return list(parallel(of, counts[cuts].tolist()))

    cuts = np.arange(len(counts))
    first = (cuts % STRIDE == 0) | (cuts == cuts[-1]) | (bare == bare.max())
    widths = np.interp(cuts, cuts[first], measured(cuts[first]))
    scores = bare * np.exp(SILHOUETTE_RATE * widths)
    contending = ~first & (scores >= CONTENDING * scores.max())
    widths[contending] = measured(cuts[contending])
    return bare * np.exp(SILHOUETTE_RATE * widths)


def persistent_cuts(tree: Tree, rows: float) -> tuple[Ints, Floats]:
    """The cuts that maximise inside − g · chance at some resolution g, and their spans of ln g.

    The finest comes first.
    """
    best = [(tree.inside - g * tree.chance).argmax() for g in RESOLUTIONS]
    cuts, spans = np.unique(best, return_counts=True)
    most = min(max(rows // SMALLEST_MEAN_SIZE, tree.clusters[-1], 2), MAX_CLUSTERS)
    allowed = (tree.clusters[cuts] > 1) & (tree.clusters[cuts] <= most)
    cuts, spans = cuts[allowed], spans[allowed]
    bands = np.floor(np.log(tree.clusters[cuts]) / BAND)
    order = np.lexsort((-spans, -bands))
    longest = order[np.diff(bands[order], prepend=np.inf) < 0]
    return cuts[longest], spans[longest] * STEP


def silhouette(graph: Graph, labels: Ints) -> float:
    """Rousseeuw's mean silhouette, with 1 − cos between unit rows as the distance.

    Copies of a row count once, or setting each heap of them apart would seem a perfect cut.
    """
    sizes = np.bincount(labels)
    means = group_means(graph.points, labels, len(sizes))
    some = slice(None, None, len(labels) // SILHOUETTE_ROWS + 1)
    labels = labels[some]
    distances, own = 1 - means @ graph.points[some].T, (labels, np.arange(len(labels)))
    home = distances[own] * sizes[labels] / np.maximum(sizes[labels] - 1, 1)
    distances[own] = np.inf
    away = distances.min(axis=0)
    widths = (away - home) / np.maximum(np.maximum(away, home), 1e-9) * (sizes[labels] > 1)
    return float(widths.mean())


def nested_rand_index(chance: Floats) -> Floats:
    """The adjusted Rand index between cuts, from the share of pairs that each keeps together."""
    coarse, fine = np.maximum.outer(chance, chance), np.minimum.outer(chance, chance)
    both = coarse * fine
    return (fine - both + 1e-12) / ((coarse + fine) / 2 - both + 1e-12)
