"""Take a view into the base kernels (Algorithm 2, lines 2, 4 and 7)."""

from collections.abc import Sequence
from dataclasses import asdict, replace

import numpy as np

from mvstream.errors import BadInputError, SettingsError
from mvstream.factor.fit import joined
from mvstream.factor.intake import Reader, fit_view
from mvstream.graph.noise import is_noise
from mvstream.imsc.agreement import FEWEST, Agreement, agreement
from mvstream.imsc.fusion import fuse, rows_of
from mvstream.imsc.groups import firmness, rearranged
from mvstream.imsc.population import admit, after_view, faded
from mvstream.imsc.published import alternate
from mvstream.imsc.state import FIRM, BaseKernel, Intake, State
from mvstream.imsc.step import Glimpse, Passed, apply_step, fit_step
from mvstream.imsc.twins import Separation, has_lost_all, separation_in, with_twins
from mvstream.limits import LEAST_WEIGHT, MOST_WEIGHT
from mvstream.numerics.blocks import Floats, Ints, sample_indices
from mvstream.numerics.instances import locate
from mvstream.numerics.stopwatch import Stopwatch
from mvstream.numerics.vectors import places_of
from mvstream.view import View, view_notes

AGREEMENT_ROWS = 4096
"""Enough instances for any agreement that matters to be far beyond chance."""


def absorb(
    state: State, view: View, weight: float = 1.0, guides: View | None = None
) -> tuple[State, Intake]:
    """The state with one more view in it. Its labels are left as they were.

    `guides` are rows that known instances had in an earlier view with the same columns. They link
    a view of new instances to the stream.
    """
    if not LEAST_WEIGHT <= weight <= MOST_WEIGHT:
        raise SettingsError(f"weight is {weight}; it must be a number from 1e-6 to 1e6")
    settings, number, before = state.settings, state.views + 1, state
    rng, watch = np.random.default_rng([settings.seed, number, 0]), Stopwatch()
    state, places = admit(state, view, guided=guides is not None)
    rank = settings.kept_rank(_clusters(state))
    fitted = fit_view(view, rank, settings.values, settings.kernel, rng, places < len(before.ids))
    watch.lap("factor")

    n = len(state.ids)
    intake = Intake(
        rows=len(places),
        columns=int(view.matrix.shape[1]),
        new_instances=n - len(before.ids),
        missing_instances=n - len(places),
        filled_cells=0,
        outliers=0,
        agreement=None,
        weight=0.0,
        doubtful=True,
        solvers={},
        warnings=(*view_notes(view, before.named, fitted.reader is None), *fitted.notes),
        seconds=watch.seconds,
    )
    state = replace(state, views=number)
    if fitted.reader is not None:
        glimpse = _glimpse(state, fitted.reader, places, weight, guides)
        state, intake = _take_in(state, intake, fitted.reader, glimpse, places, rng)
        watch.lap("fuse")
    unchanged = n == len(before.ids) and _counted(state.kernels) == _counted(before.kernels)
    return replace(state, settled=before.settled and unchanged), intake


def _take_in(
    state: State,
    intake: Intake,
    reader: Reader,
    glimpse: Glimpse,
    places: Ints,
    rng: np.random.Generator,
) -> tuple[State, Intake]:
    settings, number, clusters = state.settings, state.views, _clusters(state)
    rank, published = settings.kept_rank(clusters), settings.fusion == "alternating"
    kernels = [faded(kernel, settings.half_life) for kernel in state.kernels]
    compared = kernels[:1] if published else kernels
    tests = _tests(compared, glimpse, rng)
    counted = [
        test.alignment for test, kernel in zip(tests, compared, strict=True) if kernel.active
    ]
    scores = glimpse.reading.scores[glimpse.reading.measured]
    seen = None if published else separation_in(state, glimpse)
    partners = _partners(state, tests, seen, scores, rng)
    if not state.structured and settings.clusters is None:
        state = replace(
            state, structured=any(t.related for t in tests) or not is_noise(scores, rng)
        )

    def fused_with(kernel: BaseKernel) -> Passed:
        absent = _absent(state, places, len(glimpse.instances) / len(places), rng)
        step = fit_step(kernel, glimpse, absent, rank, clusters)
        return apply_step(step, kernel, reader, places, number)

    if published:
        passed = fused_with(_empty_kernel(state))
        kernels, convergence = alternate(kernels, passed.kernel, settings, rank)
        intake = replace(intake, solvers={"consensus": asdict(convergence)} if convergence else {})
    else:
        at = partners[0] if partners else len(kernels)
        past = kernels[at] if partners else _empty_kernel(state)
        if seen and at == 0 and past.active:
            state, past = with_twins(state, past, seen)
        passed = fused_with(past)
        routine = len(partners) == 1 and past.active and past.firmness >= FIRM
        gained = fuse([passed.kernel, *(kernels[other] for other in partners[1:])], rank, rng)
        if partners and (deviations := tests[at].deviations) is not None:
            gained = replace(gained, firmness=firmness(past, deviations, number))
        kernels = [k for other, k in enumerate(kernels) if other not in partners]
        kernels.insert(at, gained)
        kernels = rearranged(kernels, at, routine, clusters, settings.base_kernels, rank, rng)
    if not all(len(kernel.s) for kernel in kernels):
        raise BadInputError(f"{reader.view.name}: lambda2 leaves a kernel of rank 0; lower it")

    counts = any(kernel.active and kernel.newest == number for kernel in kernels)
    doubtful = bool(tests) and not (counts and partners)
    intake = replace(
        intake,
        missing_instances=len(state.ids) - int(np.count_nonzero(passed.measured)),
        filled_cells=passed.filled_cells,
        outliers=passed.outliers,
        agreement=round(max(counted), 4) if counted else None,
        weight=float(glimpse.weight * counts),
        doubtful=doubtful,
        warnings=intake.warnings + (_doubt(reader.view, counts),) * doubtful,
    )
    return after_view(replace(state, kernels=tuple(kernels)), passed), intake


def _glimpse(
    state: State, reader: Reader, places: Ints, weight: float, guides: View | None
) -> Glimpse:
    """The sample through the map, with the guides if too few of its rows have a past."""
    instances, reading = places[reader.sample.rows], reader.sampled
    if (
        guides is None
        or guides.ids is None
        or np.count_nonzero(state.last_seen[instances]) >= FEWEST
    ):
        return Glimpse(instances, reading, weight)
    theirs = locate(state.ids, guides.ids)
    known = np.flatnonzero(theirs >= 0)
    readings = [reading, reader.map.read(guides.matrix[:][known])] if len(known) else [reading]
    return Glimpse(np.append(instances, theirs[known]), joined(readings), weight)


def _tests(
    kernels: Sequence[BaseKernel], glimpse: Glimpse, rng: np.random.Generator
) -> list[Agreement]:
    """The view's agreement with each kernel, on the instances that both have."""
    h = glimpse.reading.h
    tests = []
    for kernel in kernels:
        common = np.flatnonzero(glimpse.reading.measured & (kernel.evidence[glimpse.instances] > 0))
        common = common[sample_indices(len(common), AGREEMENT_ROWS, rng)]
        tests.append(agreement(rows_of(kernel, glimpse.instances[common]).factor, h[common]))
    return tests


def _partners(
    state: State,
    tests: Sequence[Agreement],
    seen: Separation | None,
    scores: Floats,
    rng: np.random.Generator,
) -> list[int]:
    """The places of the kernels that a view joins, and so unites.

    Instances may keep traits of their own through a regrouping, by which a view agrees with both
    groupings. So it joins the leading kernel only if it shows some of the clusters in force, or no
    others; and then it joins no past grouping.
    """
    related = [at for at, test in enumerate(tests) if test.related]
    if tests and tests[0].deviations is None and not related:  # too few rows to tell, so trusted
        return [0]
    if seen is None or related[:1] != [0]:
        return related
    if has_lost_all(state, seen) and not is_noise(scores, rng):
        return related[1:]
    return [at for at in related if not at or state.kernels[at].labels is None]


def _absent(
    state: State, places: Ints, share: float, rng: np.random.Generator
) -> tuple[Ints, Ints]:
    """That share of the living instances that the view lacks, and of those that are gone."""
    if len(places) == len(state.ids):
        return places[:0], places[:0]
    lacking = np.ones(len(state.ids), bool)
    lacking[places] = False
    living = state.living
    first, second = (places_of(lacking & which) for which in (living, ~living))
    size = min(int(np.ceil(share * len(first))), 2 * AGREEMENT_ROWS)
    return first[sample_indices(len(first), size, rng)], second


def _empty_kernel(state: State) -> BaseKernel:
    n = len(state.ids)
    u, evidence = np.zeros((n, 0), np.float32), np.zeros(n, np.float32)
    return BaseKernel(u, np.zeros(0), evidence, 0.0, 0, 0, False, oldest=state.views)


def _clusters(state: State) -> int:
    """The count that is asked for, or else in force."""
    return state.settings.clusters or max(state.clustering.clusters if state.clustering else 0, 2)


def _counted(kernels: Sequence[BaseKernel]) -> list[int]:
    return [kernel.newest for kernel in kernels if kernel.active]


def _doubt(view: View, counts: bool) -> str:
    order = "its rows are shuffled" if view.ids is None else "its ids are shuffled against its rows"
    fate = "it counts for now" if counts else "it is set aside until later views support it"
    return (
        f"it does not agree with the model: it is noise, or {order}, or it measures something "
        f"independent; {fate}"
    )
