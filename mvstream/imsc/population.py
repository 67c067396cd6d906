"""Instances that come, are seen, fade and leave."""

from dataclasses import replace
from typing import Any

import numpy as np

from mvstream.errors import BadInputError
from mvstream.imsc.state import LEAST_PATIENCE, BaseKernel, State, Suspects
from mvstream.imsc.step import Passed
from mvstream.numerics.blocks import Ints, Mask
from mvstream.numerics.instances import match_instances
from mvstream.numerics.tall import kept_rows, padded, shared, tall_rows
from mvstream.numerics.vectors import ENTRY_WIDTH, place_type, tally
from mvstream.view import View

LEAST_EVIDENCE = 1e-20
"""Fading stops here, so that an instance once measured is never taken for unmeasured."""
FEWEST_COMMON = 20
MOST_NEW_PER_COMMON = 4
"""With fewer known instances than the first, a view may bring only this many new ones for each:
they are placed by their neighbours among the known."""
RETURNING = 0.95
"""An instance is expected back for as long as this share of a view's instances had been away."""
PATIENCE_KEPT = 0.95
"""The share of that time which is remembered from one view to the next."""


def admit(state: State, view: View, guided: bool) -> tuple[State, Ints]:
    """The state with the view's new instances in it, and the instance of each of its rows."""
    ids, places = match_instances(state.ids, state.named, view, strangers=guided)
    known, n = len(state.ids), len(ids)
    common = len(places) - (n - known)
    if not guided and common < min(FEWEST_COMMON, known / 2, (n - known) / MOST_NEW_PER_COMMON):
        raise BadInputError(
            f"{view.name}: only {common} of its {len(places)} ids are in the stream, too few to "
            "place the others by; give a view that shares more instances, or has known columns"
        )
    kernels = tuple(
        replace(k, u=padded(k.u, n), evidence=padded(k.evidence, n)) for k in state.kernels
    )
    state = replace(
        state,
        ids=ids,
        named=state.named or view.ids is not None,
        kernels=kernels,
        last_seen=padded(state.last_seen, n),
        outlier_score=padded(state.outlier_score, n),
    )
    return state, places


def after_view(state: State, passed: Passed) -> State:
    """With what the newest view said of each instance noted.

    A blank row is all that an idle instance ever gives, so it counts as seen if there is no other.
    """
    seen, last_seen, scores = passed.measured, state.last_seen, passed.outlier_score
    if passed.blank.any():
        seen = seen | passed.blank & ~np.any([k.evidence > 0 for k in state.kernels], axis=0)
    away = tally(
        lambda rows: state.views - last_seen[rows][seen[rows] & (last_seen[rows] > 0)], len(seen)
    )
    usual = int(np.searchsorted(np.cumsum(away), RETURNING * away.sum()))
    if not seen.all():
        marks, new, old = map(shared, (seen, scores, state.outlier_score))
        scores = tall_rows(
            lambda rows: np.where(marks[rows], new[rows], old[rows]), seen.shape, ENTRY_WIDTH
        )
    return replace(
        state,
        last_seen=np.where(seen, np.int32(state.views), last_seen),
        outlier_score=scores,
        patience=float(max(LEAST_PATIENCE, usual + 1, PATIENCE_KEPT * state.patience)),
    )


def faded(kernel: BaseKernel, half_life: float | None) -> BaseKernel:
    """The kernel one view later."""
    if half_life is None:
        return kernel
    kept = 0.5 ** (1 / half_life)
    evidence = np.maximum(kernel.evidence * kept, LEAST_EVIDENCE) * (kernel.evidence > 0)
    return replace(kernel, evidence=evidence, mass=max(kernel.mass * kept, LEAST_EVIDENCE))


def retire(state: State) -> State:
    """Without the instances that the last `retire_after` views have not measured."""
    limit = state.settings.retire_after
    if limit is None or not state.named:  # rows without ids are known by their places
        return state
    # Views that measured nobody, such as those of a dead sensor, retire nobody.
    kept = state.seen_within(limit)
    if kept.all():
        return state
    clustering = state.clustering
    if clustering is not None:
        old = kept[: len(clustering.labels)]
        names = ("labels", "confidence", "since", "previous", "embedding")
        rows: dict[str, Any] = {name: kept_rows(vars(clustering)[name], old) for name in names}
        clustering = replace(clustering, **rows)
    kernels = (_among(kernel, kept) for kernel in state.kernels)
    return replace(
        state,
        ids=state.ids[kept],
        kernels=tuple(kernel for kernel in kernels if kernel.active or kernel.evidence.any()),
        clustering=clustering,
        settled=False,
        last_seen=state.last_seen[kept],
        outlier_score=kept_rows(state.outlier_score, kept),
    )


def _among(kernel: BaseKernel, kept: Mask) -> BaseKernel:
    suspects, labels = kernel.suspects, kernel.labels
    if suspects is not None:
        stay = kept[suspects.rows]
        places = np.cumsum(kept, dtype=place_type(len(kept)))[suspects.rows[stay]] - np.int64(1)
        factor = kept_rows(suspects.factor, stay)
        suspects = Suspects(places, factor, suspects.evidence[stay], suspects.odds[stay])
        suspects = suspects if stay.any() else None
    return replace(
        kernel,
        u=kept_rows(kernel.u, kept),
        evidence=kernel.evidence[kept],
        suspects=suspects,
        labels=None if labels is None else labels[kept[: len(labels)]],
    )
