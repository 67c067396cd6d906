"""Matrix Market files, with the lists of barcodes and genes that 10x Genomics puts beside them."""

import gzip
import re
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from mvstream.errors import BadInputError
from mvstream.views.catalog import Catalog, Entry, loaded
from mvstream.views.matrices import check_declared_size
from mvstream.views.source import Source

MAGIC = b"%%MatrixMarket"
MATRIX_NAME = re.compile(r"(.*?)(matrix)?\.mtx(\.gz)?")
"""The first group is the prefix that its lists share, as in GSM1_matrix.mtx and GSM1_genes.tsv."""


def catalog(source: Source, path: Path | None) -> Catalog:
    """`path` is where the file lies, which `source` has forgotten if it was unpacked."""
    from scipy.io import mmread

    source.file.seek(0)
    lines = (line for line in source.file if line.strip() and not line.startswith(b"%"))
    height, width, *sparse = map(int, next(lines, b"").split())
    if not sparse:
        check_declared_size(source.name, (height, width), np.dtype(float).itemsize)

    def load() -> Any:
        source.file.seek(0)
        return mmread(source.file, spmatrix=False)

    entry = Entry("", (height, width), np.dtype(float), load, sparse=bool(sparse))
    barcodes, genes = _list_beside(path, "barcodes"), _list_beside(path, "features", "genes")
    if genes and not barcodes:
        raise BadInputError(
            f"{source.name}: has {genes.name} beside it but no barcodes; put barcodes.tsv there too"
        )
    if barcodes:
        entry = replace(
            entry,
            ids=loaded(barcodes.name, ids := _field(barcodes, 0), linked=True),
            columns=loaded(genes.name, _field(genes, 1)) if genes else None,
            turned=len(ids) == width or len(ids) != height,
        )
    return Catalog(source.name, "Matrix Market", source, {"": entry}, default="")


def _list_beside(matrix: Path | None, *names: str) -> Path | None:
    if matrix is None or not (found := MATRIX_NAME.fullmatch(matrix.name)):
        return None
    starts = [found[1]] if found[2] else [f"{found[1]}.", f"{found[1]}_"]
    paths = (
        matrix.with_name(f"{start}{name}{end}")
        for start in starts
        for name in names
        for end in (".tsv", ".tsv.gz", ".txt")
    )
    return next(filter(Path.is_file, paths), None)


def _field(path: Path, at: int) -> Any:
    """One field of each line, or its last if it has fewer. A gene's line is its id and its name."""
    content = gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()
    return np.array([line.split(b"\t")[: at + 1][-1] for line in content.splitlines() if line], "S")
