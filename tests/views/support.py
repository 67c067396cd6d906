import numpy as np
import pytest

from mvstream.errors import BadInputError
from mvstream.view import Refusal
from mvstream.views.digest import examined
from mvstream.views.options import ReadOptions
from mvstream.views.read import read_views

A = np.random.default_rng(0).standard_normal((30, 4)).round(3)
B = np.random.default_rng(1).standard_normal((30, 3)).round(3)
CLASSES = np.arange(30) % 3
NAMES = [f"pump é{row}" for row in range(30)]


def read(text, rows=None, **options):
    """Each view with its values, taken while they are valid."""
    found = []
    for view in read_views(text, ReadOptions(**options), rows):
        if isinstance(view, Refusal):
            raise view.error
        values = view.matrix[:]
        found.append((view, values.toarray() if hasattr(values, "toarray") else values))
    return found


def check(text, *expected, ids=None, **options):
    found = read(text, **options)
    assert len(found) == len(expected)
    for (view, values), matrix in zip(found, expected, strict=True):
        np.testing.assert_array_equal(values, matrix)
        assert (None if view.ids is None else view.ids.tolist()) == (
            ids and [each.encode() if isinstance(each, str) else each for each in ids]
        )
    return [view for view, _ in found]


def refused(text, message, **options):
    with pytest.raises(BadInputError, match=message) as caught:
        read(text, **options)
    assert text.partition(":")[0] in str(caught.value)
    assert "\n" not in str(caught.value)


def content_hash(view):
    return examined(view)[0]
