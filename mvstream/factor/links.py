"""A square view whose columns are the instances themselves is a graph."""

from dataclasses import replace
from typing import Any

import numpy as np

from mvstream.factor.sparse import is_mostly_zero
from mvstream.view import View

CLOSURE = 3.0
"""Links are returned, or close triangles, at least this many times as often as by chance."""
FEWEST_CLOSED = 20
"""Fewer such links could be chance however rare they should be."""
PROBES = 1024
"""The rows whose links are followed to tell that."""
MOST_CELLS = 2**28
"""A larger square view is examined only if it is stored sparse, as it must be held in memory."""
TWO_STEP_ENTRIES = 200
"""Links are followed a second step only if that leaves rows of at most this many entries."""


def links_of(view: View, forced: bool = False) -> Any:
    """The view as a CSR array if its columns are its rows in the same order, else None.

    Words never return a link, and close a triangle only by chance. Links do both.
    """
    matrix: Any = view.matrix
    n, d = matrix.shape
    if n != d or not (hasattr(matrix, "nnz") or n * d <= MOST_CELLS):
        return None
    if not forced and not is_mostly_zero(matrix[:PROBES]):
        return None
    from scipy.sparse import csr_array

    links = csr_array(matrix[:].astype(np.float64))
    np.nan_to_num(links.data, copy=False, posinf=np.inf, neginf=-np.inf)
    links.eliminate_zeros()
    return links if forced or _closes(links) else None


def as_neighbourhoods(view: View, links: Any) -> View:
    """Each instance described by those within two links of it, itself included.

    Rows as they come would make two linked instances alike only if they share a third.
    """
    from scipy.sparse import diags_array

    links = abs(links) + abs(links.T)
    entries = np.diff(links.indptr)
    degree = links.sum(axis=1)
    links = links + diags_array(degree / np.maximum(entries, 1))
    if np.mean(entries.astype(float) ** 2) <= TWO_STEP_ENTRIES:
        links = links @ diags_array(1 / (degree + degree.mean())) @ links
    links = links.tocsr()
    links.sort_indices()
    return replace(view, matrix=links)


def _closes(links: Any) -> bool:
    from scipy.sparse import eye_array

    n = links.shape[0]
    pattern = (links != 0).astype(np.float32)
    pattern = (pattern - pattern.multiply(eye_array(n))).tocsr()
    step = n // PROBES + 1
    probes, popularity = pattern[::step], pattern.sum(axis=0) / n
    returned = probes.multiply(pattern.T.tocsr()[::step]).sum()
    onward = probes @ pattern
    outgoing = probes.sum(axis=1)
    tests = (
        (returned, outgoing @ popularity[::step]),
        (onward.multiply(probes).sum(), (outgoing / outgoing.mean()) @ (onward @ popularity)),
    ) if probes.nnz else ()  # fmt: skip
    return any(seen >= FEWEST_CLOSED + CLOSURE * chance for seen, chance in tests)
