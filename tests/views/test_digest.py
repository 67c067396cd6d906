import numpy as np
import pytest
from scipy import sparse

from mvstream.numerics.blocks import threads
from mvstream.views.digest import DENSE_COLUMNS, examined, version1_hash
from mvstream.views.memory import as_view

ROWS = 700
IDS = {"none": None, "numbers": np.arange(ROWS) - 5, "text": [f"pump-{n}" for n in range(ROWS)]}
kinds = pytest.mark.parametrize("ids", IDS.values(), ids=IDS.keys())
widths = pytest.mark.parametrize("columns", [6, DENSE_COLUMNS + 1])


def digest(data, ids=None):
    return examined(as_view(data, "v", ids))[0]


def counts(columns):
    """Whole numbers, with zeros, an empty row and a NaN among them."""
    values = np.random.default_rng(0).integers(-2, 3, (ROWS, columns)).astype(float)
    values[3], values[4, 1], values[5, :4] = 0, np.nan, [1, 2, 1, 2]
    return values


@kinds
@widths
def test_storage_makes_no_difference(columns, ids):
    values = counts(columns)
    odd_bits = np.where(values == 0, -0.0, np.where(np.isnan(values), -np.nan, values))
    forms = [sparse.csr_array(values), sparse.coo_matrix(values.astype("f4")), odd_bits]
    forms += [values.astype("f2"), np.asfortranarray(odd_bits.astype(">f4"))]
    with threads(2):
        expected = digest(values, ids)
    assert {digest(form, ids) for form in forms} == {expected}
    whole = np.nan_to_num(values)
    assert digest(whole.astype("i1"), ids) == digest(whole, ids)


@kinds
@widths
def test_the_order_of_rows_counts_only_without_ids(columns, ids):
    values, order = counts(columns), np.random.default_rng(1).permutation(ROWS)
    shuffled = digest(values[order], None if ids is None else np.array(ids)[order])
    assert (shuffled == digest(values, ids)) == (ids is not None)


@kinds
@widths
def test_every_small_change_makes_a_new_view(columns, ids):
    values = counts(columns)
    views = [values.copy() for _ in range(6)]
    views[0][5, 0] += 1e-15
    views[1][5, [0, 2]] *= -1
    views[2][5, [1, 3]] *= -1
    views[3][5, :2] = values[5, 1::-1]
    views[4][[5, 3]] = values[[3, 5]]
    views[5][4, 1] = 0
    views += [values, -values, 2 * values, np.pad(values, ((0, 0), (0, 1)))]
    assert len({digest(view, ids) for view in views}) == len(views)


def test_ids_count():
    others = [np.arange(ROWS), [*IDS["text"][:-1], "pump-69x"]]
    assert len({digest(counts(6), ids) for ids in [*IDS.values(), *others]}) == 5


def test_the_hashes_that_checkpoints_store_do_not_change():
    values = np.arange(6).reshape(3, 2) / 3
    found = [digest(values), digest(values, [7, 8, 9]), digest(values, ["a", "b", "é" * 9])]
    assert found == [
        "0c9f0f1eb702a0f19d9aefa53badb06b",
        "f9a0274d0370a0cfd54c4bd312c3302b",
        "5c67e3b7c448064aa8a1e34405b45531",
    ]
    old = [version1_hash(as_view(form, "v")) for form in (values, sparse.csr_array(values))]
    assert old == ["b18819f55d5a44cee555f6eafef9e019", "8462df0470214e4321f22dc7f6ecf648"]


@pytest.mark.parametrize("ids", [None, np.arange(70_000)])
@pytest.mark.parametrize("last", [1.0, np.nan, -np.inf])
def test_the_same_pass_tells_whether_all_is_finite(ids, last):
    values = np.ones((70_000, 8))
    values[-1, -1] = last
    assert examined(as_view(values, "v", ids))[1] == (last == 1)
