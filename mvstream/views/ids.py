"""Bring row names of any type to one form, so that equal names compare equal across files."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from mvstream.errors import BadInputError
from mvstream.limits import MAX_ID_BYTES
from mvstream.numerics.instances import fingerprints
from mvstream.numerics.vectors import is_rising
from mvstream.view import Ids


def canonical_ids(values: Any, name: str) -> Ids:
    """Distinct ids: int64 if each is a plainly written integer, else UTF-8 bytes.

    7, 7.0 and "7" are one id; "007" is text.
    """
    ids = canonical_values(values, name, "id")
    repeated = _first_repeat(ids)
    if repeated is not None:
        first, second = np.flatnonzero(ids == repeated)[:2] + 1
        shown = repeated.decode() if isinstance(repeated, bytes) else int(repeated)
        raise BadInputError(
            f"{name}: the id {shown!r} is repeated, in rows {first} and {second}; "
            "give each row its own id"
        )
    return ids


def canonical_values(values: Any, name: str, noun: str) -> NDArray[Any]:
    """A vector of names in the form of ids, repeats allowed. `noun` says what each one is."""
    array = np.asarray(values, dtype=object if isinstance(values, list | tuple) else None)
    if array.ndim == 2 and 1 in array.shape:
        array = array.ravel()
    if array.ndim != 1 or array.dtype.kind not in "biufSUOTMm":
        raise BadInputError(
            f"{name}: the {noun}s are {array.dtype} of shape {array.shape}; "
            "give one number or text per row"
        )
    if np.can_cast(array.dtype, np.int64) or not len(array):
        return array.astype(np.int64)
    if array.dtype.kind == "f":
        if (np.isfinite(array) & (np.abs(array) > 2 ** (np.finfo(array.dtype).nmant + 1))).any():
            raise BadInputError(
                f"{name}: the {noun}s are too large for {array.dtype} to hold exactly; "
                "store them as integers or text"
            )
        if np.isfinite(array).all() and (array == np.trunc(array)).all():
            return array.astype(np.int64)
    try:
        text = _utf8(array)
    except UnicodeError:
        raise BadInputError(f"{name}: the {noun}s are not valid UTF-8; save them so") from None
    except OverflowError:
        raise BadInputError(
            f"{name}: the longest {noun} passes the limit of {MAX_ID_BYTES} bytes; shorten it"
        ) from None
    blank = (text == b"") | np.strings.isspace(text)
    if blank.any():
        raise BadInputError(
            f"{name}: row {blank.argmax() + 1} has no {noun}; fill it in or remove the row"
        )
    integers = _plain_integers(text)
    return text if integers is None else integers


def _spelled(value: Any) -> bytes:
    if isinstance(value, str):
        return value.encode()
    if isinstance(value, bytes):
        return value
    if isinstance(value, float | np.floating) and value.is_integer():
        return b"%d" % int(value)
    # NaN, and the missing values of data frames
    return b"" if (text := str(value)) in ("None", "nan", "NaT", "<NA>") else text.encode()


def _utf8(array: NDArray[Any]) -> NDArray[np.bytes_]:
    """The values as bytes, as narrow as the longest allows."""
    if array.dtype.kind == "U":
        codes = np.ascontiguousarray(array, array.dtype.newbyteorder("=")).view(np.uint32)
        if codes.max() < 128:
            array = codes.astype(np.uint8).view(f"S{array.itemsize // 4}")
    spelled: Any = array
    if array.dtype.kind == "S":
        width = int(np.strings.str_len(array).max())
    else:
        spelled = list(map(_spelled, array.tolist() if array.dtype.kind in "OUT" else array))
        width = max(map(len, spelled))
    if width > MAX_ID_BYTES:
        raise OverflowError
    text = np.ascontiguousarray(spelled, dtype=f"S{max(width, 1)}")
    if text.view(np.uint8).max() > 127:
        b"\n".join(text.tolist()).decode()
    return text


def _plain_integers(text: NDArray[np.bytes_]) -> NDArray[np.int64] | None:
    """The integers that the texts spell, if printing them gives the same texts back."""
    if text[0].endswith(b".0") and np.strings.endswith(text, b".0").all():
        text = np.strings.rpartition(text, b".")[0]  # a column of floats, written out
    digits = np.strings.lstrip(text, b"-")
    if not np.strings.isdigit(digits).all():
        return None
    if (np.strings.startswith(digits, b"0") & (text != b"0")).any():
        return None
    try:
        return text.astype(np.int64)
    except (ValueError, OverflowError):
        return None


def _first_repeat(ids: Ids) -> Any:
    if ids.dtype.kind == "S":
        hashes = fingerprints(ids, ids.itemsize)
        hashes.sort()
        if is_rising(hashes):
            return None
    elif is_rising(ids):
        return None
    ordered = np.sort(ids)
    repeats = np.flatnonzero(ordered[1:] == ordered[:-1])
    return ordered[repeats[0]] if len(repeats) else None
