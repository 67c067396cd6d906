"""10x Genomics, Matrix Market and Loom: all store genes × cells."""

import gzip
from pathlib import Path

import h5py
import loompy
import numpy as np
import pytest
from scipy import sparse
from scipy.io import mmwrite

from tests.views.support import check, refused

COUNTS = np.random.default_rng(0).poisson(0.7, (12, 12))
"""Cells × genes. It is square, so its shape cannot tell which way round it is."""
CELLS, GENES = [f"AAC{n}-1" for n in range(12)], tuple(f"CD{n}" for n in range(12))


@pytest.mark.parametrize(("group", "names"), [("matrix", "features/name"), ("hg19", "gene_names")])
def test_10x_hdf5(group, names):
    stored = sparse.csc_array(COUNTS.T)
    with h5py.File("f.h5", "w") as file:
        parts = {key: getattr(stored, key) for key in ("data", "indices", "indptr", "shape")}
        file.create_group(group).update(
            parts | {"barcodes": np.array(CELLS, "S"), names: np.array(GENES, "S")}
        )
    [view] = check("f.h5", COUNTS, ids=CELLS)
    assert view.columns == GENES
    assert sparse.issparse(view.matrix)


@pytest.mark.parametrize(
    ("prefix", "genes", "packed"), [("", "genes", False), ("GSM1_", "features", True)]
)
def test_a_10x_folder(prefix, genes, packed):
    Path("run").mkdir()
    mmwrite(f"run/{prefix}matrix.mtx", sparse.coo_array(COUNTS.T))
    Path(f"run/{prefix}barcodes.tsv").write_text("\n".join(CELLS) + "\n")
    Path(f"run/{prefix}{genes}.tsv").write_text("".join(f"ENSG\t{gene}\tRNA\n" for gene in GENES))
    for path in list(Path("run").iterdir()) * packed:
        Path(f"{path}.gz").write_bytes(gzip.compress(path.read_bytes()))
        path.unlink()
    for text in ("run", str(next(Path("run").glob("*.mtx*")))):
        [view] = check(text, COUNTS, ids=CELLS)
        assert (view.columns, view.linked) == (GENES, True)


def test_matrix_market_alone_is_as_stored():
    mmwrite("sparse.mtx", sparse.coo_array(COUNTS[:9]))
    mmwrite("dense.mtx", COUNTS[:9])
    check("sparse.mtx", COUNTS[:9])
    check("dense.mtx", COUNTS[:9].T, transpose=True)
    Path("sparse.mtx").write_bytes(Path("sparse.mtx").read_bytes()[:-40])
    refused("sparse.mtx", "cut short")
    refused(".", "is a folder")


def test_a_10x_matrix_that_has_lost_its_barcodes_is_refused():
    mmwrite("matrix.mtx", sparse.coo_array(COUNTS.T))
    Path("genes.tsv").write_text("\n".join(GENES))
    refused("matrix.mtx", "barcodes")


def test_loom():
    layers = {"": COUNTS.T, "spliced": 2 * COUNTS.T}
    loompy.create(
        "f.loom",
        layers,
        {"Gene": np.array(GENES)},
        {"CellID": np.array(CELLS), "pca": COUNTS[:, :2]},
    )
    assert check("f.loom", COUNTS, ids=CELLS)[0].columns == GENES
    check("f.loom", COUNTS, ids=CELLS, transpose=True)
    check("f.loom:layers/spliced", 2 * COUNTS, ids=CELLS)
    check("f.loom:col_attrs/pca", COUNTS[:, :2], ids=CELLS)
