"""`init` and `update`, without the command line."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from functools import partial
from importlib.util import find_spec
from typing import Any

from mvstream.errors import MissingFileError, SettingsError
from mvstream.imsc.settings import Settings
from mvstream.imsc.state import State
from mvstream.numerics.tall import Workers, Workspace, working_in
from mvstream.store import scratch
from mvstream.store.atomic import writing
from mvstream.store.checkpoint import load, missing
from mvstream.store.history import History
from mvstream.store.known import KnownFiles
from mvstream.store.writer import writer
from mvstream.stream.arrivals import Reader
from mvstream.stream.draft import Draft
from mvstream.stream.driver import Driver
from mvstream.stream.inbox import expand
from mvstream.stream.job import Events, Job, Unusable
from mvstream.views.read import ids_across, rows_across
from mvstream.views.spec import parse_spec


def initialise(job: Job, texts: Sequence[str], settings: Settings, force: bool = False) -> Events:
    """Start a stream. Files are taken in all together or not at all; stdin, view by view."""
    inputs = [found for text in texts for found in _all_matches(text)]
    _refuse_to_overwrite(job, force)
    with writer(job.path, job.results, job.wait, job.keep_results) as held, _workspace(job):
        _refuse_to_overwrite(job, force)  # again, now that nobody else can create it
        held.start(force=force)
        driver = Driver(Draft(State(settings), History()), job.plan, job.path, held)
        reader = Reader(driver, job.reading, KnownFiles(job.path), remember=True)
        rows, ids = rows_across(inputs, job.reading), ids_across(inputs, job.reading)
        piped = any(parse_spec(text).path is None for text in inputs)
        for text in inputs:
            yield from driver.feed(reader.offers(text, rows, ids), commit=piped)
        yield from driver.finish()
        reader.known.trim()


def update(job: Job, texts: Sequence[str], expected: Mapping[str, Any]) -> Events:
    """Take in each view that is new and good. The stream must have the `expected` settings."""
    if not job.path.is_file():
        raise missing(job.path)
    with ExitStack() as stack:
        held = None
        if not job.dry_run:
            held = stack.enter_context(writer(job.path, job.results, job.wait, job.keep_results))
        stack.enter_context(_workspace(job))
        driver = Driver(
            Draft.after(held.load() if held else load(job.path)), job.plan, job.path, held
        )
        for name, value in vars(driver.draft.state.settings).items():
            if expected.get(name, value) != value:
                raise SettingsError(
                    f"{job.path}: {name} is {value!r}, not {expected[name]!r}, and only `init` "
                    "sets it; remove it from the config"
                )
        reader = Reader(driver, job.reading, KnownFiles(job.path), remember=held is not None)
        for text in expand(texts):
            yield from driver.feed(reader.offers(text), commit=True)
        yield from driver.finish()
        if held:
            reader.known.trim()


@contextmanager
def _workspace(job: Job) -> Iterator[None]:
    """Keep the run's large arrays in files, and use the cluster if one is named."""
    files = partial(scratch.nameless if job.dry_run else scratch.beside, job.path)
    with _workers(job) as workers, writing(job.path), working_in(Workspace(files, workers)):
        yield


def _workers(job: Job) -> AbstractContextManager[Workers | None]:
    if job.scheduler is None:
        return nullcontext()
    if job.dry_run:
        raise SettingsError("--dry-run writes no files for workers to share; leave out --scheduler")
    if find_spec("distributed") is None:
        raise SettingsError(
            "--scheduler needs Dask; install it with `pip install 'mvstream[dask]'`"
        )
    from mvstream.stream.workers import connected

    return connected(job.scheduler)


def _all_matches(text: str) -> list[str]:
    """The inputs that one argument of `init` stands for: at least one, and none left out."""
    matches = []
    for found in expand([text]):
        if isinstance(found, Unusable):
            raise found.error
        matches.append(found)
    if not matches:
        raise MissingFileError(f"{text}: matches no file; check the pattern")
    return matches


def _refuse_to_overwrite(job: Job, force: bool) -> None:
    if job.path.exists() and not force:
        raise SettingsError(f"{job.path}: exists; `update` continues it, and --force overwrites it")
