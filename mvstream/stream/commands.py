"""`init` and `update`, without the command line."""

from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import asdict
from typing import Any

from mvstream.errors import MissingFileError, SettingsError
from mvstream.imsc.settings import Settings
from mvstream.imsc.state import State
from mvstream.store.checkpoint import load, missing
from mvstream.store.history import History
from mvstream.store.writer import writer
from mvstream.stream.draft import Draft
from mvstream.stream.inbox import expand
from mvstream.stream.job import Events, Job
from mvstream.stream.run import Run
from mvstream.views.read import rows_across


def initialise(job: Job, texts: Sequence[str], settings: Settings, force: bool = False) -> Events:
    """Start a stream. Files are taken in all together or not at all; stdin, view by view."""
    inputs = []
    for text in texts:
        if not (found := list(expand([text]))):
            raise MissingFileError(f"{text}: matches no file; check the pattern")
        inputs += found
    _refuse_to_overwrite(job, force)
    with writer(job.path, job.results, job.wait) as held:
        _refuse_to_overwrite(job, force)  # again, now that nobody else can create it
        run = Run(job, Draft(State(settings), History()), held)
        held.claim_results(run.draft.history.stream, force=force)
        rows = rows_across([text for text, _ in inputs], job.reading)
        piped = any(spec.path is None for _, spec in inputs)
        for text, spec in inputs:
            yield from run.feed(text, spec, rows, commit=piped)
        yield from run.finish()


def update(job: Job, texts: Sequence[str], expected: dict[str, Any]) -> Events:
    """Take in each view that is new and good. The stream must have the `expected` settings."""
    if not job.path.is_file():
        raise missing(job.path)
    with ExitStack() as stack:
        held = None if job.dry_run else stack.enter_context(writer(job.path, job.results, job.wait))
        run = Run(job, Draft.after(held.load() if held else load(job.path)), held)
        for name, value in asdict(run.draft.state.settings).items():
            if expected.get(name, value) != value:
                raise SettingsError(
                    f"{job.path}: {name} is {value!r}, not {expected[name]!r}, and only `init` "
                    "sets it; remove it from the config"
                )
        for text, spec in expand(texts):
            yield from run.feed(text, spec, None, commit=True)
        yield from run.finish()


def _refuse_to_overwrite(job: Job, force: bool) -> None:
    if job.path.exists() and not force:
        raise SettingsError(f"{job.path}: exists; `update` continues it, and --force overwrites it")
