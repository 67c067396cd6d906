"""The header of a checkpoint, with a checksum of all its other bytes."""

import re
from typing import Any

import numpy as np
from xxhash import xxh3_128, xxh3_128_digest

from mvstream.numerics.blocks import parallel
from mvstream.numerics.disk import DiskArray, OpenFile
from mvstream.numerics.tall import spread

TITLE = b"mvstream checkpoint "
PIECE = 1 << 20
"""The file is hashed in pieces of this size, so that many threads can share the work."""
_DIGITS = 32
_HEADER = re.compile(rb"(%s(\d{1,6})\nxxh3-128 )([0-9a-f]{%d})" % (TITLE, _DIGITS))
_LONGEST_HEADER = 128


def blank_header(version: int) -> bytes:
    """The two lines of the header, until the checksum is known."""
    return _opening(version) + b"0" * _DIGITS + b"\n"


def header(file: OpenFile, size: int, version: int) -> bytes:
    """The header that a file of that size and format must have, without its last line end."""
    opening = _opening(version)
    start = len(opening) + _DIGITS
    rest = DiskArray(file, start, (size - start,), np.dtype(np.uint8))
    pieces = [slice(at, at + PIECE) for at in range(0, len(rest), PIECE)]
    parts: Any = (rest[piece].data for piece in pieces)
    if version > 1:
        run = spread if file.path else parallel
        parts = run(lambda piece: xxh3_128_digest(rest[piece].data), pieces)
    digest = xxh3_128(opening)
    for part in parts:
        digest.update(part)
    return opening + digest.hexdigest().encode()


def fault(file: OpenFile, size: int, version: int) -> str | None:
    """Why the file cannot be trusted as one of format `version` or older; None if it can."""
    first = DiskArray(file, 0, (size,), np.dtype(np.uint8))[:_LONGEST_HEADER]
    found = _HEADER.match(first.tobytes())
    if not found:
        return "damaged, or not an mvstream checkpoint"
    if int(found[2]) > version:
        return f"format {int(found[2])} is newer than this release reads, so upgrade mvstream"
    return (
        None if found[0] == header(file, size, int(found[2])) else "damaged: the checksum differs"
    )


def _opening(version: int) -> bytes:
    return TITLE + b"%d\nxxh3-128 " % version
