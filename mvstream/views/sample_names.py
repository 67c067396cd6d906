"""Tell the tables whose header names the instances, as one of genes × samples does."""

import re
from collections.abc import Collection, Sequence
from itertools import permutations

from mvstream.frozen import frozen
from mvstream.view import Ids, public_ids
from mvstream.views.names import plain

MOST_IDS_PER_COLUMN = 100
"""A header with fewer names than this allows is not searched for among a model's ids."""
NAMES_PER_STEM = 4
"""Ids come in series, such as S1, S2, …, and the names of measurements seldom do."""
SHARED_STEMS = 0.1
"""Two tables whose row names share more of their stems than this have rows of one kind."""
_FEATURE_ROWS = re.compile(
    r".*(gene|probe|protein|peptide|transcript|feature|mirna|metabolite|otu|asv|taxon|cpg|snp|peak|idref).*"
)
_FEATURE_STEMS = re.compile(
    r"[cdefvx]?|col(umn)?|dim|emb(edding)?|feat(ure)?|pc|var|band|sensor|ch(annel)?|q|item"
)


@frozen()
class Outline:
    """A table's names: of its first column, of the other columns, and of its first rows."""

    corner: str
    header: Sequence[str]
    rows: Sequence[str]


def header_names_instances(
    header: Sequence[str], rows: Collection[str] | None, ids: Ids | None
) -> bool:
    """Whether a table's header names known instances, and more of them than its rows do."""
    if ids is None or len(ids) > MOST_IDS_PER_COLUMN * len(header):
        return False
    return _names(header, rows, set(map(str, public_ids(ids).tolist())))


def header_of_instances(tables: Sequence[Outline]) -> Sequence[str] | None:
    """The header that names the instances, if some of the tables together show that one does."""
    for first, second in permutations(tables, 2):
        if _names(first.header, first.rows, set(second.rows)):
            return first.header
        if _names(first.header, first.rows, set(second.header)) and _rows_are_features(
            first, second
        ):
            return first.header
    return None


def _names(header: Sequence[str], rows: Collection[str] | None, known: set[str]) -> bool:
    hits, names = len(known.intersection(header)), () if rows is None else rows
    if all(map(str.isdigit, header)):  # numbered columns match numbered instances by chance
        named_rows = not all(map(str.isdigit, names))
        return named_rows and hits == len(known) == len(header) and known.isdisjoint(names)
    return 2 * hits >= min(len(header), len(known)) and hits > len(known.intersection(names))


def _rows_are_features(first: Outline, second: Outline) -> bool:
    """Tables with one header may as well be batches of new instances, so more must point to it."""
    if not set(first.rows).isdisjoint(second.rows):
        return False
    stems = set(map(_stem, first.header))
    if any(map(_FEATURE_STEMS.fullmatch, stems)) and len(stems) == 1:
        return False
    ours, theirs = set(map(_stem, first.rows)), set(map(_stem, second.rows))
    of_two_kinds = len(ours & theirs) <= SHARED_STEMS * min(len(ours), len(theirs))
    in_series = len(stems) * NAMES_PER_STEM <= len(first.header)
    named_as_features = all(
        _FEATURE_ROWS.fullmatch(plain(table.corner)) for table in (first, second)
    )
    named_as_instances = first.corner == second.corner and plain(first.corner).endswith("id")
    return of_two_kinds and (named_as_features or (in_series and not named_as_instances))


def _stem(name: str) -> str:
    """The letters that a name begins with."""
    return re.split(r"[\W\d_]", name.lower(), maxsplit=1)[0]
