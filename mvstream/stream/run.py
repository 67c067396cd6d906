"""Decide which of the views on offer are taken in, and when they are committed."""

from collections.abc import Iterator
from dataclasses import replace

from mvstream.errors import (
    BadInputError,
    BusyError,
    MissingFileError,
    MvstreamError,
    TooFewInstancesError,
)
from mvstream.store import undo
from mvstream.store.history import Record
from mvstream.store.known import KnownFiles
from mvstream.store.results import labels_name
from mvstream.store.writer import Writer
from mvstream.stream.arrivals import Arrival, Reader
from mvstream.stream.draft import Draft, line
from mvstream.stream.job import Events, Finished, Job, Started
from mvstream.view import Refusal, View
from mvstream.views.spec import Spec

_FAILURES = {BadInputError: "refused", MissingFileError: "missing", BusyError: "busy"}
"""What stops one view but not the run, and its status."""


class Run:
    """One run of `init` or `update`. Without a writer it is a dry run."""

    def __init__(self, job: Job, draft: Draft, held: Writer | None) -> None:
        self.job, self.draft, self._held = job, draft, held
        self._reader = Reader(job.reading, KnownFiles(job.path), remember=held is not None)
        self._numbers = {digest: index + 1 for index, digest in enumerate(draft.history.hashes)}
        self._starting = not draft.state.views
        self._any_failed = self._any_good = False

    def feed(self, text: str, spec: Spec, rows: int | None, commit: bool) -> Events:
        """Offer the views of one argument, and commit after each if asked to."""
        for arrival in self._arrivals(text, spec, len(self.draft.state.ids) or rows):
            if isinstance(arrival, MvstreamError):
                yield self._failed(text, arrival)
                continue
            if isinstance(arrival, Refusal):
                yield self._failed(arrival.name, arrival.error)
                continue
            name = self.job.name or arrival.name
            if arrival.view is None or not self._wants(arrival.digest):
                number = self._numbers.get(arrival.digest)
                status = "duplicate" if number else "rolled_back"
                yield Finished(line(self.draft.history, number, name, arrival.digest, status))
            else:
                yield Started(name)
                try:
                    self._take(arrival, arrival.view, name)
                except tuple(_FAILURES) as error:
                    yield self._failed(name, error)
                    continue
                if commit and self.draft.is_clustered:
                    yield from self._commit()
            self._any_good = True

    def finish(self) -> Events:
        """Cluster and commit what is left, which may be only a new number of clusters."""
        changed = self.job.clusters not in (None, self.draft.state.settings.clusters)
        if not self.draft.is_clustered or (changed and (self._any_good or not self._any_failed)):
            yield Started("clustering")
            self.draft = self.draft.cluster(self.job.clusters)
        if self.draft.records:
            yield from self._commit()
        if self._held:
            self._reader.known.trim()

    def _arrivals(
        self, text: str, spec: Spec, rows: int | None
    ) -> Iterator[Arrival | Refusal | MvstreamError]:
        try:
            yield from self._reader.arrivals(text, spec, rows, self._wants)
        except tuple(_FAILURES) as error:
            yield error

    def _wants(self, digest: str) -> bool:
        seen = digest in self._numbers or digest in self.draft.history.rolled_back
        return self.job.again or not seen

    def _failed(self, name: str, error: MvstreamError) -> Finished:
        if not self.draft.history.commit:  # `init` saves nothing rather than a part
            raise error
        self._any_failed = True
        status = next(word for kind, word in _FAILURES.items() if isinstance(error, kind))
        record = line(self.draft.history, None, name, None, status)
        return Finished(record | {"error": str(error)}, error)

    def _take(self, arrival: Arrival, view: View, name: str) -> None:
        """Take a view into the draft. An error leaves the draft as it was."""
        job, watch, before = self.job, arrival.watch, self.draft
        draft, facts = before, {"name": name}
        if watch and arrival.may_grow:
            facts |= watch.facts()
            part = draft.history.last(file=watch.name)
            if part and not job.again and watch.extends(part):
                draft, facts["replaces"] = self._without(part), part["hash"]
        try:
            draft = draft.absorb(view, arrival.digest, job.weight, arrival.seconds, **facts)
            if not job.final_only:
                draft = draft.cluster(job.clusters)
        except TooFewInstancesError:
            if draft.history.commit:  # until `init` ends, a later view may bring more
                raise
        except MemoryError:
            raise BadInputError(
                f"{name}: does not fit in memory; free some and run again"
            ) from None
        finally:
            if watch:
                watch.check()
        if self._held and before.records and before.is_clustered and before.state.views > 1:
            self._held.stage(before.state, before.history)
        self._numbers.pop(facts.get("replaces", ""), None)
        self.draft, self._numbers[arrival.digest] = draft, draft.state.views

    def _without(self, part: Record) -> Draft:
        """The stream before it took in the first part of a table, if that was its last step."""
        now = self.draft
        if not now.records and now.history.last() == part:
            earlier = undo.previous(self.job.path, now.history)
            if earlier and earlier.state.views == now.state.views - 1:
                return Draft(replace(earlier.state, settings=now.state.settings), earlier.history)
        raise BadInputError(
            f"{part['file']}: has grown since its first {part['file_bytes']} bytes were taken in "
            f"as view {part['view']}, and would count twice; remove it, roll that view back, or "
            "use --again"
        )

    def _commit(self) -> Events:
        records, saved = self.draft.records, self.draft.checkpoint()
        self.draft = Draft.after(self._held.commit(saved) if self._held else saved)
        if self._starting and saved.state.views == 2:  # the first view turns out not to be alone
            (self.job.results / labels_name(1)).unlink(missing_ok=True)
        for record in records:
            yield Finished(record if self._held else record | {"status": "dry_run"})
