"""Match a view's rows to the model's instances."""

import numpy as np

from mvstream.errors import BadInputError
from mvstream.numerics.blocks import Ints, map_blocks
from mvstream.numerics.growing import appended
from mvstream.numerics.vectors import ENTRY_WIDTH, every_place, is_rising, place_type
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
        return np.arange(rows) if view.ids is None else view.ids, every_place(rows)
    if view.ids is None:
        if rows != len(known):
            raise BadInputError(
                f"{view.name}: {rows} rows, but the earlier views have {len(known)} instances; "
                "without ids rows are matched by position, so give each view an array named "
                "'ids' or an --id-column"
            )
        return known, every_place(rows)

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
        return known, every_place(rows)
    places = locate(old, new)
    fresh = places < 0
    if fresh.all() and not strangers:
        raise BadInputError(
            f"{view.name}: none of its ids, such as {_text(new[:1])[0].decode()!r}, is in the "
            f"earlier views, which have {_text(old[:1])[0].decode()!r}; check that it names the "
            "same instances in the same way"
        )
    total = len(old) + int(np.count_nonzero(fresh))
    places = places.astype(place_type(total), copy=False)
    places[fresh] = np.arange(len(old), total, dtype=places.dtype)
    return appended(old, new[fresh]) if fresh.any() else known, places


def locate(known: Ids, ids: Ids) -> Ints:
    """The place of each id among the known ones, or −1."""
    old, new = _alike(known, ids)
    if old.dtype.kind == "i" and old[0] == 0 and old[-1] == len(old) - 1 and is_rising(old):
        return np.where((new >= 0) & (new < len(old)), new, -1).astype(place_type(len(old)))
    width, hashed = max(old.itemsize, new.itemsize), old.dtype.kind == "S"
    order, ranked = _ranked(fingerprints(old, width) if hashed else old)
    if hashed and not is_rising(ranked):  # two known texts have one hash
        (order, ranked), hashed = _ranked(old), False
    places = np.empty(len(new), place_type(len(old)))

    def search(rows: slice) -> None:
        keys = fingerprints(new[rows], width) if hashed else new[rows]
        asking = np.argsort(keys)  # a search for rising keys stays in the cache
        at = np.minimum(np.searchsorted(ranked, keys[asking]), len(old) - 1)
        found = np.empty_like(asking)
        found[asking] = at if order is None else order[at]
        places[rows] = np.where(old[found] == new[rows], found, -1)

    map_blocks(search, len(new), 1)
    return places


def fingerprints(texts: Ids, width: int) -> Ints:
    """64-bit hashes of texts of up to `width` bytes, which sort many times faster than they do."""
    words = -(-width // 8)
    hashes = np.zeros(len(texts), np.uint64)

    def mix(rows: slice) -> None:
        for word in texts[rows].astype(f"S{8 * words}").view("<u8").reshape(-1, words).T:
            own = hashes[rows]
            hashes[rows] = (own ^ (own >> 29) ^ word) * np.uint64(0x9E3779B97F4A7C15)

    map_blocks(mix, len(texts), ENTRY_WIDTH * words)
    return hashes


def _ranked(keys: Ids) -> tuple[Ints | None, Ids]:
    """The order that sorts the keys, or None if they are sorted, and the keys in that order."""
    if is_rising(keys):
        return None, keys
    order = np.argsort(keys).astype(place_type(len(keys)))
    return order, keys[order]


def _alike(first: Ids, second: Ids) -> tuple[Ids, Ids]:
    return (
        (first, second) if first.dtype.kind == second.dtype.kind else (_text(first), _text(second))
    )


def _text(ids: Ids) -> Ids:
    if ids.dtype.kind == "S":
        return ids
    return ids.astype(f"S{max(len(str(ids.min())), len(str(ids.max())))}")
