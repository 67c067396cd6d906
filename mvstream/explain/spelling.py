"""Notice ids that are known instances under another spelling, such as `p1` for `P001`."""

import re

import numpy as np
from numpy.typing import NDArray

from mvstream.errors import BadInputError
from mvstream.explain.alerts import Alert
from mvstream.explain.members import Index
from mvstream.frozen import frozen
from mvstream.numerics.blocks import map_blocks, spaced
from mvstream.view import Ids, View

CHECKED_IDS = 2048
"""Of a larger view, evenly spaced ids are checked."""
PLAIN_PAIRS = 3
"""Fewer respelt ids may be new instances with like names, so they are only pointed out."""
_DECORATION = re.compile(r"\.0+$|(?<![\d.])0+(?=\d)|(?<=[^\W\d_])[-_ ]+")
"""A float's `.0`, leading zeros, and a separator after a letter. A minus sign is none of these."""
_WEIGHTS = np.frombuffer(bytes(range(256)).lower(), np.uint8).astype(np.uint32)
_WEIGHTS[list(b"0.-_ \t\r\n")] = 0
_RADIX = np.uint32(0x01000193)  # FNV's prime


@frozen()
class Newcomers:
    """What the checked ids of a view show."""

    checked: int
    new: int
    pairs: tuple[tuple[str, str], ...] = ()
    """A new id, and the known one that it spells otherwise and that the view lacks."""


def newcomers(known: Index, view: View) -> Newcomers:
    """Count a view's new ids, and pair them with known ones."""
    ids = view.ids
    if ids is None or not len(known.ids) or np.array_equal(ids, known.ids):
        return Newcomers(view.matrix.shape[0], 0)
    checked = ids[spaced(len(ids), CHECKED_IDS)]
    new = checked[known.find(checked) < 0]
    if not len(new) or "S" not in (ids.dtype.kind, known.ids.dtype.kind):
        return Newcomers(len(checked), len(new))
    new = new.astype("S")
    outlines = _outlines(new)

    def alike(rows: slice) -> Ids:
        old = known.ids[rows].astype("S", copy=False)
        return old[np.isin(_outlines(old), outlines)]

    likely = np.concatenate(map_blocks(alike, len(known.ids), known.ids.itemsize))
    absent = {_plain(text): text for text in likely[Index(ids).find(likely) < 0].tolist()}
    pairs = [(text, absent[key]) for text in new.tolist() if (key := _plain(text)) in absent]
    return Newcomers(len(checked), len(new), tuple((a.decode(), b.decode()) for a, b in pairs))


def spelling_alerts(name: str, found: Newcomers) -> list[Alert]:
    """Refuse a view if most of its new ids are respelt, and point it out if only a few are."""
    if not found.pairs:
        return []
    example = "{!r} was {!r}".format(*found.pairs[0])
    if len(found.pairs) >= max(PLAIN_PAIRS, found.new / 2):
        raise BadInputError(
            f"{name}: its ids are respelt: {example} in the earlier views; spell them as before, "
            "or give --new-ids if they are other instances"
        )
    return [Alert("respelt", f"an id may be respelt, and counts as a new instance: {example}")]


def _plain(text: bytes) -> str:
    return _DECORATION.sub("", text.decode().strip().casefold())


def _outlines(texts: Ids) -> NDArray[np.uint32]:
    """A hash that all spellings of an id share, so that `_plain` need see only a few of many."""
    outlines = np.zeros(len(texts), np.uint32)
    for letters in np.ascontiguousarray(texts).view(np.uint8).reshape(len(texts), -1).T:
        weights = _WEIGHTS[letters] * (letters < 128)
        outlines = np.where(weights, outlines * _RADIX + weights, outlines)
    return outlines
