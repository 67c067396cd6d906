"""Turn a VIEW argument into offers, without reading a file that holds nothing new."""

import time
from collections.abc import Generator, Iterator
from contextlib import contextmanager
from dataclasses import replace

from mvstream import __version__
from mvstream.errors import BadInputError
from mvstream.frozen import frozen
from mvstream.store.checkpoint import VERSION, is_checkpoint
from mvstream.store.known import Contents, KnownFiles
from mvstream.stream.driver import FAILURES, Driver
from mvstream.stream.job import Unusable
from mvstream.stream.offer import InputFile, Offer, offer_of
from mvstream.view import Ids, Refusal
from mvstream.views.formats.detect import is_quick_to_list
from mvstream.views.options import ReadOptions
from mvstream.views.read import read_views
from mvstream.views.spec import Spec, parse_spec
from mvstream.views.watch import regular_file


@frozen()
class Reader:
    """Reads for one driver. It notes what files hold only if it may `remember`."""

    driver: Driver
    options: ReadOptions
    known: KnownFiles
    remember: bool

    def offers(
        self, text: str | Unusable, rows: int | None = None, ids: Ids | None = None
    ) -> Iterator[Offer | Unusable]:
        """The views of one argument. `rows` and `ids` stand in for a stream that has none yet."""
        if isinstance(text, Unusable):
            yield text
            return
        try:
            with _held_open(parse_spec(text)) as file:
                key = self._fingerprint(file, text)
                contents = self.known.get(key)
                if contents and not any(self.driver.wants(view[1:]) for view in contents):
                    yield from (Offer(view[0], view[1:]) for view in contents)
                    return
                found = yield from self._read(text, file, rows, ids)
                if key and found and self.remember and key == self._fingerprint(file, text):
                    self.known.add(key, found)
        except tuple(FAILURES) as error:
            yield Unusable(text, error)

    def _read(
        self, text: str, file: InputFile | None, rows: int | None, ids: Ids | None
    ) -> Generator[Offer | Unusable, None, Contents | None]:
        """Offer each view. Return what the file holds, unless the next run must read it again."""
        found: Contents = []
        complete, start = True, time.perf_counter()
        if len(known := self.driver.draft.state.ids):
            rows, ids = len(known), known
        for view in read_views(text, self.options, rows, ids):
            seconds = time.perf_counter() - start if file else 0.0  # waiting on a pipe is not work
            try:
                if isinstance(view, Refusal):
                    raise view.error
                source = replace(file, may_grow=False) if file and view.period else file
                offer = offer_of(view, self.driver.draft.history, source, seconds)
            except BadInputError as error:
                complete = False
                yield Unusable(view.name, error)
            else:
                complete = complete and not view.linked
                found.append((view.name, *offer.hashes))
                yield offer
            file = file and replace(file, may_grow=False)  # only a first view is a file's beginning
            start = time.perf_counter()
        return found if complete else None

    def _fingerprint(self, file: InputFile | None, text: str) -> bytes | None:
        reading = f"{__version__} {VERSION} {self.options} {text}"
        return file.watch.fingerprint(reading) if file else None


def refuse_checkpoint_as_view(spec: Spec) -> None:
    """A checkpoint is an HDF5 file, whose arrays would otherwise be read as views."""
    if spec.path and is_checkpoint(spec.path):
        raise BadInputError(f"{spec.file}: is a checkpoint, not a view; leave it out")


@contextmanager
def _held_open(spec: Spec) -> Iterator[InputFile | None]:
    """The file, if it is a regular one that opens. The reader deals with anything else."""
    refuse_checkpoint_as_view(spec)
    with regular_file(spec.path) as watch:
        yield InputFile(spec.file, watch, not is_quick_to_list(spec)) if watch else None
