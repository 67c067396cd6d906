"""Take a view into the base kernels (Algorithm 2, lines 2, 4 and 7)."""

from collections.abc import Sequence
from dataclasses import asdict, replace

import numpy as np

from mvstream.errors import BadInputError, SettingsError
from mvstream.imsc.agreement import agreement
from mvstream.imsc.consensus import alternating_consensus, mean_kernel
from mvstream.imsc.groups import join
from mvstream.imsc.missing import complete
from mvstream.imsc.settings import Settings
from mvstream.imsc.state import BaseKernel, Intake, State
from mvstream.limits import LEAST_WEIGHT, MOST_WEIGHT
from mvstream.numerics.blocks import Floats, scatter
from mvstream.numerics.eigen import Convergence
from mvstream.numerics.instances import match_instances
from mvstream.numerics.kernels import fourier_factor, linear_factor, nystroem_factor
from mvstream.numerics.prepare import Prepared, prepare
from mvstream.numerics.stopwatch import Stopwatch
from mvstream.view import View, view_notes

LEAST_EVIDENCE = 1e-20
"""Fading stops here, so that an instance once measured is never taken for unmeasured."""


def absorb(state: State, view: View, weight: float = 1.0) -> tuple[State, Intake]:
    """The state with one more view in it. Its clustering is left as it was."""
    if not LEAST_WEIGHT <= weight <= MOST_WEIGHT:
        raise SettingsError(f"weight is {weight}; it must be a number from 1e-6 to 1e6")
    settings, number = state.settings, state.views + 1
    rng = np.random.default_rng([settings.seed, number, 0])
    watch = Stopwatch()
    ids, places = match_instances(state.ids, state.named, view)
    prepared = prepare(view, rng, reweigh=settings.kernel == "prepared")
    watch.lap("prepare")

    n = len(ids)
    kernels = [_pad(kernel, n) for kernel in state.kernels]
    warnings = view_notes(view, state.named, prepared.constant)
    alignment, doubtful, granted, solvers = None, True, 0.0, {}
    if not prepared.constant:
        factor = scatter(_factor(prepared, settings, rng), places, n)
        evidence = scatter(prepared.present * np.float32(weight), places, n)
        new = BaseKernel(factor, np.ones(factor.shape[1]), evidence, weight, 1, number, False)
        watch.lap("factor")

        compared = kernels[:1] if settings.fusion == "alternating" else kernels
        tests = [agreement(kernel, new, rng) for kernel in compared]
        related = [test.related for test in tests]
        counted = [t.alignment for t, k in zip(tests, compared, strict=True) if k.active]
        alignment = round(max(counted), 4) if counted else None
        if settings.fusion == "alternating":
            kernels, convergence = _alternate(kernels, new, settings, rng)
            solvers = {"consensus": asdict(convergence)} if convergence else {}
        else:
            kernels = join([_fade(k, settings) for k in kernels], related, new, settings, rng)
        if not all(len(kernel.s) for kernel in kernels):
            raise BadInputError(f"{view.name}: lambda2 leaves a kernel of rank 0; lower it")
        granted = weight * any(k.active and k.newest == number for k in kernels)
        doubtful = bool(tests) and not (granted and any(related))
        if doubtful:
            warnings.append(_doubt(view, counts=bool(granted)))
        watch.lap("fuse")

    intake = Intake(
        rows=len(places),
        columns=int(view.matrix.shape[1]),
        new_instances=n - len(state.ids),
        missing_instances=n - int(prepared.present.sum()),
        filled_cells=prepared.filled_cells,
        agreement=alignment,
        weight=float(granted),
        doubtful=doubtful,
        solvers=solvers,
        warnings=tuple(warnings),
        seconds=watch.seconds,
    )
    named = state.named or view.ids is not None
    settled = state.settled and n == len(state.ids) and _counted(kernels) == _counted(state.kernels)
    after = replace(
        state, views=number, ids=ids, named=named, kernels=tuple(kernels), settled=settled
    )
    return after, intake


def _counted(kernels: Sequence[BaseKernel]) -> list[int]:
    return [kernel.newest for kernel in kernels if kernel.active]


def _factor(view: Prepared, settings: Settings, rng: np.random.Generator) -> Floats:
    if settings.kernel == "fourier":
        return fourier_factor(view, settings.kept_rank, rng)
    return (linear_factor if view.sparse else nystroem_factor)(view, settings.kept_rank, rng)


def _alternate(
    kernels: Sequence[BaseKernel], new: BaseKernel, settings: Settings, rng: np.random.Generator
) -> tuple[list[BaseKernel], Convergence | None]:
    """The published fusion. `kernels` are the consensus, which alone is active, then the bases."""
    rank = settings.kept_rank
    bases = [complete(base, new, rng) for base in kernels[1:]]
    new = complete(new, kernels[0], rng) if kernels else new
    known = np.any([kernel.evidence for kernel in (*kernels, new)], axis=0).astype(np.float32)
    if len(bases) < settings.base_kernels:
        bases = [mean_kernel([kernel], rank) for kernel in (*bases, new)]
        consensus, convergence = mean_kernel(bases, rank, settings.lambda2), None
    else:
        (consensus, *bases), _, convergence = alternating_consensus(
            bases, new, rank, settings.lambda1, settings.lambda2
        )
    return [
        replace(kernel, evidence=known, mass=1.0, active=kernel is consensus)
        for kernel in (consensus, *bases)
    ], convergence


def _fade(kernel: BaseKernel, settings: Settings) -> BaseKernel:
    if settings.half_life is None:
        return kernel
    kept = 0.5 ** (1 / settings.half_life)
    evidence = np.maximum(kernel.evidence * kept, LEAST_EVIDENCE) * (kernel.evidence > 0)
    return replace(kernel, evidence=evidence, mass=max(kernel.mass * kept, LEAST_EVIDENCE))


def _pad(kernel: BaseKernel, n: int) -> BaseKernel:
    old = np.arange(len(kernel.u))
    return replace(kernel, u=scatter(kernel.u, old, n), evidence=scatter(kernel.evidence, old, n))


def _doubt(view: View, counts: bool) -> str:
    order = "its rows are shuffled" if view.ids is None else "its ids are shuffled against its rows"
    fate = "it counts for now" if counts else "it is set aside until later views support it"
    return (
        f"it does not agree with the model: it is noise, or {order}, or it measures something "
        f"independent; {fate}"
    )
