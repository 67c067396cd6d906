import anndata
import h5py
import mudata
import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from tests.views.support import CLASSES, NAMES, A, B, check, read, refused

GENES = tuple("wxyz")


@pytest.fixture(params=[object, "string[python]"])
def annotated(request):
    """Builds an AnnData whose text is plain, as early releases wrote it, or nullable."""

    def build(values, names=NAMES, genes=GENES):
        obs, var = (
            pd.DataFrame(index=pd.Index(each, dtype=request.param)) for each in (names, genes)
        )
        return anndata.AnnData(values, obs, var)

    with anndata.settings.override(allow_write_nullable_strings=True):
        yield build


def test_anndata(run, annotated):
    cells = annotated(sparse.csr_matrix(A))
    cells.obs["cell_type"] = pd.array(np.array(["B", "T", "NK"])[CLASSES], "string[python]")
    cells.obs["batch"] = pd.array(CLASSES, "Int64")
    cells.obs["kind"] = pd.Categorical(cells.obs["cell_type"])
    cells.layers["counts"] = 2 * A
    cells.write_h5ad("f.h5ad", convert_strings_to_categoricals=False)
    [view] = check("f.h5ad", A, ids=NAMES)
    assert sparse.issparse(view.matrix)
    assert view.columns == check("f.h5ad:layers/counts", 2 * A, ids=NAMES)[0].columns == GENES
    np.savez("labels.npz", ids=NAMES[::-1], labels=CLASSES[::-1])
    for truth in ("f.h5ad", "f.h5ad:obs/batch", "f.h5ad:obs/kind"):
        assert "ARI 1.0000" in run("score", "labels.npz", truth).stdout


def test_frames_and_globs_under_obsm(annotated):
    cells = annotated(A)
    cells.obsm["X_pca"], cells.obsm["X_umap"] = B, B[:, :2]
    counts = pd.array([None, *range(29)], "Int64")
    cells.obsm["protein"] = pd.DataFrame({"z": B[:, 0], "CD4": counts}, cells.obs_names)
    cells.write_h5ad("f.h5ad")
    protein = np.column_stack([B[:, 0], [np.nan, *range(29)]])
    assert check("f.h5ad:obsm/protein", protein, ids=NAMES)[0].columns == ("z", "CD4")
    check("f.h5ad:obsm/X_*", B, B[:, :2], ids=NAMES)
    check("f.h5ad:obsm", B, B[:, :2], protein, ids=NAMES)


def test_anndata_without_x_lists_what_it_has(annotated):
    cells = annotated(None)
    cells.obsm["X_pca"] = B
    cells.write_h5ad("f.h5ad")
    refused("f.h5ad", r"obsm/X_pca \(30 × 3\)")


@pytest.mark.filterwarnings("ignore::FutureWarning")
@pytest.mark.parametrize("annotated", ["string[python]"], indirect=True)
def test_mudata_gives_each_modality_its_own_ids(annotated):
    modalities = {"rna": annotated(A), "atac": annotated(B, NAMES[::-1], list("abc"))}
    mudata.MuData(modalities).write("f.h5mu")
    assert [view.ids[0].decode() for view, _ in read("f.h5mu")] == [NAMES[-1], NAMES[0]]
    assert check("f.h5mu:mod/rna", A, ids=NAMES)[0].columns == GENES


def test_early_anndata_with_tables_of_records():
    with h5py.File("f.h5ad", "w") as file:
        file["X"] = A
        file["obs"] = np.array(
            [(name.encode(), 1) for name in NAMES], [("index", "S16"), ("n", "i8")]
        )
        file["var"] = np.zeros(4, [("index", "S4")])
        file["obsm"] = np.array([(row,) for row in B], [("X_pca", "f8", 3)])
    check("f.h5ad", A, ids=NAMES)
    check("f.h5ad:obsm/X_pca", B, ids=NAMES)
