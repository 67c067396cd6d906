"""Turn VIEW arguments into hashed views, without opening the files that are known."""

import os
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from mvstream import __version__
from mvstream.errors import BadInputError
from mvstream.store.checkpoint import is_checkpoint
from mvstream.store.known import Contents, KnownFiles, fingerprint
from mvstream.stream.inbox import Watch, regular_status, watched
from mvstream.view import Refusal, View
from mvstream.views.digest import content_hash
from mvstream.views.formats.detect import is_quick_to_list
from mvstream.views.options import ReadOptions
from mvstream.views.read import read_views
from mvstream.views.spec import Spec


@dataclass(frozen=True)
class Arrival:
    """A view that is offered. It is valid until the next is asked for."""

    name: str
    digest: str
    view: View | None = None
    """None if its file was not opened, because nothing in it is wanted."""
    seconds: float = 0.0
    watch: Watch | None = None
    may_grow: bool = False
    """It may be a text table, whose first lines alone would pass for a whole view."""


@dataclass(frozen=True)
class Reader:
    """Reads for one checkpoint. It notes what files hold only if it may `remember`."""

    options: ReadOptions
    known: KnownFiles
    remember: bool

    def arrivals(
        self, text: str, spec: Spec, rows: int | None, wanted: Callable[[str], bool]
    ) -> Iterator[Arrival | Refusal]:
        """The views of one argument. `rows` is the count of instances, if that is known."""
        status = regular_status(spec)
        key = self._fingerprint(status, text)
        contents = self.known.get(key)
        if contents and not any(wanted(digest) for _, digest in contents):
            yield from (Arrival(name, digest) for name, digest in contents)
            return
        if spec.path and is_checkpoint(spec.path):
            raise BadInputError(f"{spec.file}: is a checkpoint, not a view; leave it out")
        found: Contents = []
        table = status is not None and not is_quick_to_list(spec)
        with watched(spec.path if status else None, spec.file) as watch:
            start = time.perf_counter()
            for view in read_views(text, self.options, rows):
                if isinstance(view, Refusal):
                    key = None  # the file must be opened again, so that the refusal is repeated
                    yield view
                    continue
                key = None if view.linked else key
                start = start if status else time.perf_counter()  # waiting on a pipe is not work
                digest = content_hash(view)
                found.append((view.name, digest))
                seconds = time.perf_counter() - start
                yield Arrival(view.name, digest, view, seconds, watch, table and len(found) == 1)
                start = time.perf_counter()
        if key and self.remember and key == self._fingerprint(regular_status(spec), text):
            self.known.add(key, found)

    def _fingerprint(self, status: os.stat_result | None, text: str) -> bytes | None:
        return fingerprint(status, f"{__version__} {self.options} {text}") if status else None
