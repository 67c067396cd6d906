import h5py
import numpy as np
from scipy import sparse

from tests.views.support import CLASSES, NAMES, A, B, check


def annotate(group, matrix, names):
    stored = sparse.csr_array(matrix)
    group.create_group("X").update(data=stored.data, indices=stored.indices, indptr=stored.indptr)
    group["X"].attrs.update({"encoding-type": "csr_matrix", "shape": matrix.shape})
    group["obs/barcode"] = np.array(names, object)
    group["obs"].attrs["_index"] = "barcode"
    group["var/_index"] = np.arange(matrix.shape[1])


def test_anndata(run):
    with h5py.File("f.h5ad", "w") as file:
        annotate(file, A, NAMES)
        file["obsm/X_pca"] = B
        file["obs/cell_type/codes"] = CLASSES[::-1]
        file["obs/cell_type/categories"] = np.array(["B", "T", "NK"], object)
    assert sparse.issparse(check("f.h5ad", A, ids=NAMES)[0].matrix)
    check("f.h5ad:obsm/X_pca", B, ids=NAMES)
    np.savez("labels.npz", ids=NAMES[::-1], labels=CLASSES)
    assert "ARI 1.0000" in run("score", "labels.npz", "f.h5ad").stdout


def test_mudata_gives_each_modality_its_own_ids():
    with h5py.File("f.h5mu", "w") as file:
        annotate(file.create_group("mod/rna"), A, NAMES)
        annotate(file.create_group("mod/atac"), B, NAMES)
        annotate(file.create_group("spare"), B, NAMES)
        file["obs/_index"], file["var/_index"] = np.array(NAMES[::-1], object), np.arange(7)
    check("f.h5mu", B, A, ids=NAMES)
    check("f.h5mu:mod/rna", A, ids=NAMES)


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
