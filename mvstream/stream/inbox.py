"""Expand the patterns that the shell left alone, and name whatever cannot be looked at.

`glob` will not do: it is silent about a folder that it cannot list.
"""

import os
import re
import stat
from collections.abc import Iterable, Iterator
from contextlib import suppress
from fnmatch import fnmatchcase
from pathlib import Path

from mvstream.errors import BadInputError
from mvstream.stream.job import Unusable
from mvstream.views.names import natural
from mvstream.views.spec import parse_spec

_WILDCARD = re.compile(r"[*?]")
_PATTERN = re.compile(r"[*?]|\[[^/]+\]")


def expand(texts: Iterable[str]) -> Iterator[str | Unusable]:
    """The VIEW arguments, with each pattern replaced by its matches in natural order.

    A pattern with `*` or `?` that matches nothing in an existing folder stands for nothing.
    """
    for text in texts:
        spec = parse_spec(text)
        if spec.path is None or not _PATTERN.search(spec.file) or os.path.lexists(spec.file):
            yield text
            continue
        root = "/" if spec.file.startswith("/") else ""
        found = list(_matches(root, list(filter(None, spec.file.split("/")))))
        if not found and not _may_be_empty(spec.path):
            yield text  # to be reported as missing
        for match in found:
            if isinstance(match, Unusable):
                yield match
            else:
                yield _special(match) or match + text[len(spec.file) :]


def _may_be_empty(pattern: Path) -> bool:
    """Whether it has a wildcard, in a folder that exists. `[old].npz` is more likely a name."""
    wild = [path for path in (pattern, *pattern.parents) if _WILDCARD.search(path.name)]
    if not wild:
        return False
    folder = wild[-1].parent
    return folder.is_dir() or any(_matches("", list(folder.parts)))


def _matches(start: str, parts: list[str]) -> Iterator[str | Unusable]:
    """The paths below `start`, which is empty or ends in a slash, that match `parts`."""
    try:
        names = _names(start, parts[0])
    except (FileNotFoundError, NotADirectoryError):
        return
    except OSError as error:
        folder = start.rstrip("/") or "."
        cause = f"{folder}: cannot be searched ({error.strerror}); check its permissions"
        yield Unusable(folder, BadInputError(cause))
        return
    for name in names:
        path = start + name
        yield from _matches(path.rstrip("/") + "/", parts[1:]) if parts[1:] else [path]


def _names(folder: str, part: str) -> list[str]:
    """The names that match. Brackets are taken as typed if that fits a name, else as a set."""
    if not _WILDCARD.search(part):
        with suppress(FileNotFoundError):
            Path(folder, part).lstat()
            return [part]
    if not _PATTERN.search(part):
        return []
    listed = os.listdir(folder or ".")  # noqa: PTH208
    names = [name for name in listed if part.startswith(".") or not name.startswith(".")]
    for pattern in (part.replace("[", "[[]"), part.replace("[^", "[!")):
        if found := [name for name in names if fnmatchcase(name, pattern)]:
            return sorted(found, key=natural)
    return []


def _special(file: str) -> Unusable | None:
    """Refuse a pipe or a device that a pattern matched, since opening it may wait for ever."""
    with suppress(OSError):  # the reader says what is wrong
        mode = Path(file).stat().st_mode
        if not (stat.S_ISREG(mode) or stat.S_ISDIR(mode)):
            cause = f"{file}: is a pipe, socket or device; remove it, or name it without a pattern"
            return Unusable(file, BadInputError(cause))
    return None
