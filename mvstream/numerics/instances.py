"""Match a view's rows to the model's instances."""

import numpy as np

from mvstream.errors import BadInputError
from mvstream.numerics.blocks import Ints
from mvstream.view import Ids, View


def match_instances(
    known: Ids, named: bool, view: View, strangers: bool = False
) -> tuple[Ids, Ints]:
    """All instances, `known` first, and the place among them of each of the view's rows.

    `named` tells whether `known` came from ids rather than from counting rows. A view with no
    known id is refused, unless it may be all `strangers`.
    """
    rows = view.matrix.shape[0]
    if not len(known):
        return np.arange(rows) if view.ids is None else view.ids, np.arange(rows)
    if view.ids is None:
        if rows != len(known):
            raise BadInputError(
                f"{view.name}: {rows} rows, but the earlier views have {len(known)} instances; "
                "without ids rows are matched by position, so give each view an array named "
                "'ids' or an --id-column"
            )
        return known, np.arange(rows)

    ids = view.ids
    if (
        not named
        and ids.dtype.kind == "i"
        and (ids.min(), ids.max(), rows) == (1, *[len(known)] * 2)
    ):
        raise BadInputError(
            f"{view.name}: its ids count from 1, but the earlier views had none and count from 0; "
            "give ids in every view or in none"
        )
    old, new = _alike(known, ids)
    if np.array_equal(old, new):
        return known, np.arange(rows)
    places = locate(old, new)
    fresh = places < 0
    if fresh.all() and not strangers:
        raise BadInputError(
            f"{view.name}: none of its ids, such as {_text(new[:1])[0].decode()!r}, is in the "
            f"earlier views, which have {_text(old[:1])[0].decode()!r}; check that it names the "
            "same instances in the same way"
        )
    places[fresh] = len(old) + np.arange(fresh.sum())
    return np.concatenate([old, new[fresh]]) if fresh.any() else known, places


def locate(known: Ids, ids: Ids) -> Ints:
    """The place of each id among the known ones, or −1."""
    old, new = keys = _alike(known, ids)
    if old.dtype.kind == "S":
        hashes = [fingerprints(each, max(old.itemsize, new.itemsize)) for each in keys]
        if np.diff(np.sort(hashes[0])).all():
            keys = hashes[0], hashes[1]
    order, asking = np.argsort(keys[0]), np.argsort(keys[1])
    at = np.minimum(np.searchsorted(keys[0][order], keys[1][asking]), len(old) - 1)
    places = np.empty(len(new), np.intp)
    places[asking] = order[at]
    return np.where(old[places] == new, places, -1)


def fingerprints(texts: Ids, width: int) -> Ints:
    """64-bit hashes of texts of up to `width` bytes, which sort many times faster than they do."""
    words = -(-width // 8)
    hashes = np.zeros(len(texts), np.uint64)
    for word in texts.astype(f"S{8 * words}").view("<u8").reshape(-1, words).T:
        hashes = (hashes ^ (hashes >> 29) ^ word) * np.uint64(0x9E3779B97F4A7C15)
    return hashes


def _alike(first: Ids, second: Ids) -> tuple[Ids, Ids]:
    return (
        (first, second) if first.dtype.kind == second.dtype.kind else (_text(first), _text(second))
    )


def _text(ids: Ids) -> Ids:
    if ids.dtype.kind == "S":
        return ids
    return ids.astype(f"S{max(len(str(ids.min())), len(str(ids.max())))}")
