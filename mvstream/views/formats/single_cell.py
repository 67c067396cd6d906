"""10x Genomics and Loom files. Both are HDF5, and store genes × cells."""

from dataclasses import replace

import h5py

from mvstream.views.catalog import Catalog, Entry, keyed
from mvstream.views.formats import hdf5
from mvstream.views.names import series_of
from mvstream.views.source import Source

TENX_PARTS = ("data", "indices", "indptr", "shape", "barcodes")
LOOM_CELL_NAMES = ("CellID", "obs_names", "cell_names", "cell_id", "barcode", "Barcode", "barcodes")
LOOM_GENE_NAMES = ("Gene", "var_names", "gene_names", "gene_name", "Accession")


def tenx_groups(file: h5py.File) -> list[str]:
    """Cell Ranger writes the group `matrix`; its early releases wrote one for each genome."""

    def holds_counts(name: str) -> bool:
        group = file.get(name)
        return isinstance(group, h5py.Group) and all(part in group for part in TENX_PARTS)

    one_of_each = {series_of(str(name)): name for name in file}  # a file may hold thousands of days
    return list(filter(holds_counts, file)) if any(map(holds_counts, one_of_each.values())) else []


def tenx_catalog(source: Source, file: h5py.File) -> Catalog:
    parts = keyed([replace(entry, by_name_only=True) for entry in hdf5.walk(source, file)])
    matrices = []
    for name in tenx_groups(file):
        genes, cells = map(int, file[name]["shape"][...])
        stored = [file[name][part] for part in TENX_PARTS[:3]]
        matrix = hdf5.sparse_entry(source, name, "csr", (cells, genes), stored)
        columns = _first(parts, name, ("features/name", "gene_names", "features/id", "genes"))
        matrices.append(
            replace(matrix, ids=parts[f"{name}/barcodes"], columns=columns, turned=False)
        )
    return Catalog(source.name, "10x HDF5", source, parts | keyed(matrices))


def is_loom(file: h5py.File) -> bool:
    return isinstance(file.get("matrix"), h5py.Dataset) and "col_attrs" in file


def loom_catalog(source: Source, file: h5py.File) -> Catalog:
    """A bare file stands for `matrix`. Layers and the cells' attributes must be named."""
    entries = keyed(list(hdf5.walk(source, file)))
    cells = _first(entries, "col_attrs", LOOM_CELL_NAMES)
    genes = _first(entries, "row_attrs", LOOM_GENE_NAMES)
    for key, entry in entries.items():
        if key == "matrix" or key.startswith("layers/"):
            entry = replace(entry, ids=cells, columns=genes, turned=True)
        elif key.startswith("col_attrs/"):
            entry = replace(entry, ids=cells, turned=False)
        entries[key] = replace(entry, by_name_only=key != "matrix")
    return Catalog(source.name, "Loom", source, entries, default="matrix")


def _first(entries: dict[str, Entry], group: str, names: tuple[str, ...]) -> Entry | None:
    return next(filter(None, (entries.get(f"{group}/{name}") for name in names)), None)
