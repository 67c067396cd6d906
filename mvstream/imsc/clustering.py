"""Cluster the consensus kernel (Algorithm 2, lines 5, 8 and 10)."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from mvstream.errors import TooFewInstancesError
from mvstream.graph.build import distinct_rows, kernel_graph
from mvstream.graph.nodes import Nodes, fit_nodes, neighbours_for, place_rows
from mvstream.imsc.consensus import Consensus, consensus_of
from mvstream.imsc.continuation import Start, choose_count, starting_point
from mvstream.imsc.labelling import InForce, label_nodes, node_labels
from mvstream.imsc.missing import filled
from mvstream.imsc.population import retire
from mvstream.imsc.results import conclude, sizes_of
from mvstream.imsc.roster import shaping
from mvstream.imsc.state import Outcome, State
from mvstream.numerics.blocks import Floats, Ints, map_blocks, squared_norms
from mvstream.numerics.kmeans import group_sums
from mvstream.numerics.neighbours import Search, remembering
from mvstream.numerics.stopwatch import Stopwatch
from mvstream.numerics.tall import padded
from mvstream.numerics.vectors import places_of


def cluster(state: State) -> tuple[State, Outcome]:
    """The state with every instance labelled, under its settings as they now are."""
    settings, known = state.settings, len(state.ids)
    rng, watch = np.random.default_rng([settings.seed, state.views, 1]), Stopwatch()
    state = retire(state)
    before = state.clustering
    if before and state.settled and settings.clusters in (before.asked, None):
        state = replace(state, clustering=replace(before, asked=settings.clusters or 0))
        return state, sizes_of(state)
    if not state.kernels:
        raise _too_few(1, settings.clusters or 2)

    state, start = starting_point(state, rng)
    consensus = consensus_of(state, settings.kept_rank(start.clusters), rng)
    placed = consensus.placed
    chosen, unmeasured = shaping(state, start.labels, start.roster)
    chosen &= placed
    chosen = chosen if np.count_nonzero(chosen) > 2 * start.clusters else placed
    search = remembering()
    start = choose_count(state, start, consensus.points, places_of(chosen), rng, search)
    nodes = _nodes(state, consensus, places_of(chosen), start.clusters, search)
    watch.lap("graph")

    in_force = None
    if start.continues:
        labels = node_labels(nodes, start.labels)
        may_grow = settings.clusters is None and not start.open_votes
        in_force = InForce(labels, start.roster.width, unmeasured, may_grow, consensus.kernel.views)
    last_y = _last_embedding(state, start, consensus, nodes)
    labelled = label_nodes(
        nodes, start.clusters, in_force, consensus.fresh(nodes.rows), last_y, settings, rng
    )
    watch.lap("embed")

    on_nodes = labelled.y / np.sqrt(nodes.graph.mass)[:, None]
    found = place_rows(
        nodes, consensus.points, len(state.ids), labelled.labels, on_nodes, placed, by_cores=True
    )
    state, outcome = conclude(state, start, consensus, nodes, labelled, found, chosen)
    watch.lap("label")
    warnings = _warnings(state, outcome, nodes.graph.parts, int(np.count_nonzero(~placed)))
    return state, replace(
        outcome,
        retired=known - len(state.ids),
        solvers=labelled.solvers,
        warnings=tuple(warnings),
        seconds=watch.seconds,
    )


def _nodes(state: State, consensus: Consensus, rows: Ints, c: int, search: Search) -> Nodes:
    """Every step draws the same samples here, so that the graph changes only as the kernel does."""
    settings, rng = state.settings, np.random.default_rng(state.settings.seed)
    if settings.graph == "cosine":
        nodes = fit_nodes(consensus.points, rows, c, settings.neighbours, rng, search)
        distinct = len(nodes.graph.mass)
    else:
        x = consensus.points(rows)
        if (distinct := len(distinct_rows(x)[0])) > 1:
            graph = kernel_graph(x, settings.neighbours or neighbours_for(len(x), c), rng)
            nodes = Nodes(graph, rows, x, np.arange(len(x)))
    if distinct < max(c, 2):
        raise _too_few(distinct, max(c, 2))
    return nodes


def _last_embedding(
    state: State, start: Start, consensus: Consensus, nodes: Nodes
) -> Floats | None:
    """The last Y on the nodes, if Eq. 18 applies: it takes over once the base kernels are set
    up."""
    settings, before = state.settings, state.clustering
    started = settings.fusion == "agreement" or state.views > settings.base_kernels
    if not (settings.gamma and started and before and before.embedding.shape[1] == start.clusters):
        return None
    y = padded(before.embedding, len(state.ids))
    known = np.concatenate(map_blocks(lambda rows: squared_norms(y[rows]) > 0, *y.shape))
    sampled, mass = filled(y, known, consensus.kernel)[nodes.rows], nodes.graph.mass
    return group_sums(sampled, nodes.node, len(mass)) / np.sqrt(mass)[:, None]


def _warnings(state: State, outcome: Outcome, parts: int, unmeasured: int) -> Iterator[str]:
    asked = state.settings.clusters
    if unmeasured:
        yield (
            f"instances with no measurement yet: {unmeasured}; they are put in the largest "
            "cluster, with confidence 0"
        )
    if not asked and not state.structured and outcome.clusters == 1:
        yield "found no structure yet: the views cannot be told from noise, so all is one cluster"
    if any(event.kind == "regrouped" for event in outcome.events):
        yield (
            "the instances have regrouped: the last views agree with each other and not with the "
            "past, so the labels now follow them"
        )
    for misfit in outcome.misfits:
        yield (
            f"cluster {misfit.label} holds a new, separate group of about {misfit.size} instances; "
            f"`update -k {outcome.clusters + 1}` or `-k auto` makes room for it"
        )
    if asked and parts > asked and not outcome.misfits:
        yield (
            f"the instances fall into {parts} separate groups, more than the {asked} clusters "
            "asked for; `update -k` changes the number"
        )
    if asked and not all(outcome.sizes):
        yield f"only {np.count_nonzero(outcome.sizes)} of the {asked} clusters have members"


def _too_few(distinct: int, c: int) -> TooFewInstancesError:
    return TooFewInstancesError(
        f"only {distinct} distinct {'row' if distinct == 1 else 'rows'} for {c} clusters; "
        "lower -k, or give views that tell more instances apart"
    )
