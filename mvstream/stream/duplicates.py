"""The duplicate policy: whether a view is new, was seen, or is a later reading of an earlier one.

docs/cron.md states it for users.
"""

from collections.abc import Sequence

import numpy as np

from mvstream.store.history import History, places
from mvstream.store.records import Absorbed, PassedOver
from mvstream.stream.offer import InputFile
from mvstream.view import View
from mvstream.views.watch import Watch


def seen(history: History, name: str, hashes: Sequence[str]) -> PassedOver | None:
    """The line to print if the stream has dealt with a view of this content."""
    lists = {
        "duplicate": history.hashes,
        "rolled_back": history.rolled_back,
        "superseded": history.replaced,
    }
    for digest in hashes:
        for status, known in lists.items():
            if found := places(known, digest):
                view = found[-1] + 1 if known is history.hashes else None
                return PassedOver(
                    view=view, name=name, status=status, hash=digest, stream=history.stream
                )
    return None


def earlier_reading(history: History, view: View, file: InputFile | None) -> Absorbed | None:
    """The newest view that holds another reading of this one's period, or a part of its table."""
    if view.period:
        found = [step for step in history.views_from(view.period) if _same_log(step, view, file)]
    else:
        found = _first_parts(history, file.watch) if file and file.may_grow else []
    return max(found, key=lambda step: step.view, default=None)


def is_remnant(earlier: Absorbed, view: View) -> bool:
    """Whether a period has lost most of its instances, as when a log drops its oldest lines."""
    return view.period is not None and 2 * view.matrix.shape[0] < earlier.rows


def _same_log(earlier: Absorbed, view: View, file: InputFile | None) -> bool:
    """Two logs are told apart by their ids. A remnant may lack all the ids that were recorded."""
    if view.ids is None or earlier.sample_ids is None:
        return True
    if file and file.name == earlier.file and is_remnant(earlier, view):
        return True
    recorded = [text.encode() for text in earlier.sample_ids]
    return bool(np.isin(view.ids.astype("S"), recorded).any())


def _first_parts(history: History, watch: Watch) -> list[Absorbed]:
    """The tables that this file begins with, whatever they were called."""
    shorter = [size for size in history.table_sizes() if size < watch.size]
    return history.views_from(*watch.prefix_hashes(shorter))
