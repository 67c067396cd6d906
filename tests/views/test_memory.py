"""Views of Python objects."""

import anndata
import mudata
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from scipy import sparse

from mvstream.errors import BadInputError
from mvstream.view import public_ids
from mvstream.views.memory import as_view, as_views
from tests.views.support import CLASSES, NAMES, A, B

COLUMNS = dict(zip("abcd", A.T, strict=True))


def annotated(values, prefix="g"):
    genes = pd.DataFrame(index=[f"{prefix}{n}" for n in range(values.shape[1])])
    return anndata.AnnData(values, pd.DataFrame(index=NAMES), genes)


@pytest.mark.parametrize("rows", [A.tolist(), list(A), tuple(map(tuple, A))])
def test_a_list_of_rows_is_one_view(rows):
    [view] = as_views(rows)
    np.testing.assert_array_equal(view.matrix, A)


def test_a_list_of_nested_lists_is_several_views():
    assert [view.matrix.shape for view in as_views([A.tolist(), B.tolist()])] == [(30, 4), (30, 3)]


@pytest.mark.parametrize("kind", [pl.DataFrame, pl.LazyFrame, pa.table, pd.DataFrame])
def test_a_frame_is_one_view(kind):
    [plain] = as_views(kind(COLUMNS))
    assert (plain.ids, plain.columns) == (None, tuple("abcd"))
    np.testing.assert_array_equal(plain.matrix, A)
    [view] = as_views(kind({"pump": NAMES, **COLUMNS, "site": ["n", "s"] * 15, "label": CLASSES}))
    assert public_ids(view.ids).tolist() == NAMES
    assert (view.columns[4:], view.categories[3:]) == (("site=n", "site=s"), (-1, 5, 5))
    np.testing.assert_array_equal(view.matrix, np.hstack([A, np.eye(2)[[0, 1] * 15]]))


def test_a_frame_with_categories_keeps_its_index():
    view = as_view(pd.DataFrame(COLUMNS, NAMES).assign(site=pd.Categorical(["n", "s"] * 15)), "v")
    assert (public_ids(view.ids).tolist(), view.matrix.shape) == (NAMES, (30, 6))
    with pytest.raises(BadInputError, match=r"v: is not a table.*mixed"):
        as_view(pd.DataFrame({"mixed": [1.5, "x"]}), "v")


def test_anndata():
    [view] = as_views(annotated(sparse.csr_matrix(A))[:20])
    assert (public_ids(view.ids).tolist(), view.columns) == (NAMES[:20], ("g0", "g1", "g2", "g3"))
    np.testing.assert_array_equal(view.matrix.toarray(), A[:20])


@pytest.mark.filterwarnings("ignore::FutureWarning")
def test_mudata_gives_a_view_for_each_modality():
    both = mudata.MuData({"rna": annotated(A), "atac": annotated(B, "p")[5:].copy()})
    found = [(view.name, view.matrix.shape, len(view.ids)) for view in as_views(both)]
    assert found == [("rna", (30, 4), 30), ("atac", (25, 3), 25)]
    with pytest.raises(BadInputError, match="each modality"):
        as_view(both, "both")
