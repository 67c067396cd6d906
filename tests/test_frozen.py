"""`frozen` gives what `dataclass(frozen=True)` does."""

import pickle
from dataclasses import FrozenInstanceError, replace

import numpy as np
import pytest

from mvstream.frozen import frozen


@frozen()
class Point:
    x: int
    y: int = 0


@frozen(eq=False)
class Cloud:
    values: np.ndarray


@pytest.mark.parametrize("name", ["x", "y", "other"])
def test_nothing_is_set_or_deleted_after_construction(name):
    point = Point(1)
    with pytest.raises(FrozenInstanceError):
        setattr(point, name, 2)
    with pytest.raises(FrozenInstanceError):
        delattr(point, name)
    assert vars(point) == {"x": 1, "y": 0}


def test_values_are_compared_hashed_shown_and_copied_by_their_fields():
    point = Point(1, 2)
    assert len({point, replace(Point(1), y=2), pickle.loads(pickle.dumps(point))}) == 1
    assert point not in (Point(2, 1), (1, 2))
    assert repr(point) == "Point(x=1, y=2)"


def test_without_eq_a_value_equals_only_itself():
    cloud = Cloud(np.arange(3))
    assert [cloud == other for other in (cloud, Cloud(cloud.values))] == [True, False]
