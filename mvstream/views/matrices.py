"""The checks that every matrix passes, whether it came from a file or from memory."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from mvstream import limits
from mvstream.errors import BadInputError
from mvstream.view import Ids, Matrix, View, is_sparse

REAL_KINDS = "biuf"


def shape_text(shape: tuple[int, ...]) -> str:
    return " × ".join(map(str, shape)) or "one value"


def check_declared_size(name: str, shape: tuple[int, ...], itemsize: int) -> None:
    """Refuse a dense array that is too large, from its header alone."""
    size = math.prod(shape) * itemsize
    if size > limits.MAX_VIEW_BYTES or min(shape, default=0) < 0:
        raise BadInputError(
            f"{name}: declares {shape_text(shape)} values ({size / 1e9:,.0f} GB), outside the "
            f"limit of {limits.MAX_VIEW_BYTES / 1e9:.0f} GB; check that the file is sound"
        )


def check_shape(name: str, shape: tuple[int, ...], sparse: bool) -> None:
    """Refuse what is not a vector or a matrix, is empty, or passes the limits."""
    if len(shape) not in (1, 2) or 0 in shape:
        problem = "is empty" if 0 in shape else "is not a matrix"
        raise BadInputError(f"{name}: {problem} ({shape_text(shape)}); give instances × features")
    widest = limits.MAX_SPARSE_COLUMNS if sparse else limits.MAX_DENSE_COLUMNS
    for size, limit, noun in zip(
        shape, (limits.MAX_ROWS, widest), ("rows", "columns"), strict=False
    ):
        if size > limit:
            raise BadInputError(
                f"{name}: has {size:,} {noun}, over the limit of {limit:,}; "
                "give fewer, or check that it is stored instances × features"
            )


def check_real(name: str, dtype: np.dtype[Any]) -> None:
    if dtype.kind not in REAL_KINDS:
        held = {"c": "complex numbers", "O": "objects", "V": "records", "M": "dates", "m": "times"}
        raise BadInputError(
            f"{name}: holds {held.get(dtype.kind, 'text')}, not real numbers; "
            "save the view as a float or integer matrix"
        )


def checked_view(name: str, data: Any, ids: Ids | None, notes: tuple[str, ...] = ()) -> View:
    """A view of an array, a sparse matrix or a matrix on disk. A flat vector is one column."""
    check_shape(name, data.shape, is_sparse(data))
    check_real(name, data.dtype)
    if ids is not None and len(ids) != data.shape[0]:
        raise BadInputError(
            f"{name}: has {data.shape[0]} rows but {len(ids)} ids; give one id per row"
        )
    if len(data.shape) == 1:
        data = data.reshape(-1, 1)
    return View(name, _canonical_csr(name, data) if is_sparse(data) else data, ids, notes)


def column_names(load: Callable[[], Any], view: View) -> tuple[str, ...] | None:
    """The names that `load` gives, as text, if there is one for each of the view's columns."""
    width = view.matrix.shape[1]
    try:
        names = np.ravel(load()).tolist() if width <= limits.MAX_NAMED_COLUMNS else []
    except BadInputError:  # as for pickled names; the values are of use without them
        return None
    if len(names) != width:
        return None
    return tuple(n.decode(errors="replace") if isinstance(n, bytes) else str(n) for n in names)


def _canonical_csr(name: str, data: Any) -> Matrix:
    """CSR with sorted, distinct, non-zero entries. The caller's matrix is left as it is."""
    from scipy import sparse

    try:
        # scipy's compiled loops trust the indices, so they are checked before any conversion.
        if data.format in ("csr", "csc", "bsr"):
            data = type(data)((data.data, data.indices, data.indptr), shape=data.shape)
            data.check_format(full_check=True)
            if (np.diff(data.indptr) < 0).any():
                raise ValueError("row pointers decrease")
        matrix = sparse.csr_array(data)
    except ValueError as error:
        raise BadInputError(
            f"{name}: the sparse matrix is damaged ({error}); save it again"
        ) from error
    if not (matrix.has_canonical_format and matrix.data.all()):
        matrix = matrix.copy()
        matrix.sum_duplicates()
        matrix.eliminate_zeros()
    return matrix
