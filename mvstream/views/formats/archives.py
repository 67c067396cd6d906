"""Compressed files, and zip archives that hold something other than NumPy arrays."""

import zipfile
from importlib import import_module
from typing import IO

from mvstream.errors import BadInputError
from mvstream.views.source import Source

COMPRESSIONS = {b"\x1f\x8b": "gzip", b"\xfd7zXZ\0": "lzma"} | {
    b"BZh%d1AY&" % level: "bz2" for level in range(1, 10)
}
"""The module of the standard library for each signature. Each verifies its checksum."""
ZIP_MAGICS = b"PK\x03\x04", b"PK\x05\x06"
WORKBOOK_MEMBERS = {"xl/workbook.xml", "xl/workbook.bin", "content.xml"}


def decompressed(source: Source, head: bytes) -> IO[bytes]:
    """A stream of what a compressed file holds. `head` is its start."""
    module = next(name for magic, name in COMPRESSIONS.items() if head.startswith(magic))
    return import_module(module).open(source.file)


def open_zip(source: Source) -> zipfile.ZipFile:
    try:
        return zipfile.ZipFile(source.file)
    except zipfile.BadZipFile:
        raise BadInputError(
            f"{source.name}: is cut short or damaged, as the archive's index is missing; "
            "let its writer finish, or write it again"
        ) from None


def only_member(source: Source, archive: zipfile.ZipFile) -> IO[bytes]:
    """The one file in an archive. macOS adds a folder of its own, which does not count."""
    names = [
        name
        for name in archive.namelist()
        if not name.endswith("/") and not name.startswith("__MACOSX/")
    ]
    if len(names) != 1:
        raise BadInputError(
            f"{source.name}: is a zip archive of {len(names)} files; unpack it, and name them"
        )
    return archive.open(names[0])
