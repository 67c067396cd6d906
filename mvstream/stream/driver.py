"""The driver under the command line and Python: which views go in, and when they are committed."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from mvstream.errors import (
    BadInputError,
    BusyError,
    MissingFileError,
    MvstreamError,
    TooFewInstancesError,
)
from mvstream.store import undo
from mvstream.store.records import Absorbed, Failed, PassedOver
from mvstream.store.writer import Writer
from mvstream.stream import duplicates
from mvstream.stream.draft import Draft
from mvstream.stream.job import ADJUSTABLE, Events, Finished, Plan, Started, Unusable
from mvstream.stream.offer import Offer, origin
from mvstream.view import View

FAILURES = {BadInputError: "refused", MissingFileError: "missing", BusyError: "busy"}
"""What stops one view but not the run, and its status."""


class Driver:
    """One run on a stream. Without a writer, its commits stay in memory.

    `path` is the checkpoint that the draft was read from, whose earlier states can be consulted.
    """

    def __init__(
        self, draft: Draft, plan: Plan, path: Path | None = None, writer: Writer | None = None
    ) -> None:
        self.draft, self._plan, self._path, self._writer = draft, plan, path, writer
        self._starting = not draft.state.views
        """Until a new stream's first commit, any failure ends the run and nothing is saved."""
        self._any_failed = self._any_good = False
        self._told: set[tuple[int, str]] = set()
        """The view and kind of each alert of a saved reading that this run has replaced."""
        in_force = {name: getattr(draft.state.settings, name) for name in ADJUSTABLE}
        self._adjustments = in_force | dict(plan.adjustments)
        """With the settings in force, which a state from before a replaced view may lack."""

    def wants(self, hashes: Sequence[str]) -> bool:
        """Whether a view with these hashes has to be read."""
        return self._plan.again or not duplicates.seen(self.draft.history, "", hashes)

    def feed(self, offers: Iterable[Offer | Unusable], *, commit: bool) -> Events:
        """Deal with each offer in turn, and commit after each view if asked to."""
        for offer in offers:
            if isinstance(offer, Unusable):
                yield self._failed(offer.name, offer.error)
                continue
            offer = replace(offer, name=self._plan.name or offer.name)
            try:
                yield from self._consider(offer)
            except tuple(FAILURES) as error:
                yield self._failed(offer.name, error)
                continue
            self._any_good = True
            if commit and self.draft.unsaved and self.draft.is_clustered:
                yield from self._commit()

    def finish(self) -> Events:
        """Cluster and commit what is left, which may be only a change of settings."""
        all_failed = self._any_failed and not self._any_good
        adjusted = self.draft.changed_by(self._adjustments) and not all_failed
        if adjusted or not self.draft.is_clustered:
            yield Started("clustering")
            self.draft = self.draft.cluster(self._adjustments)
        if self.draft.unsaved:
            yield from self._commit()

    def _consider(self, offer: Offer) -> Events:
        """Pass over a view, or take it in: as a new one, or in place of an earlier reading."""
        history, view, again = self.draft.history, offer.view, self._plan.again
        if not again and (line := duplicates.seen(history, offer.name, offer.hashes)):
            yield Finished(line)
            return
        assert view is not None, "a view that is wanted has been read"
        earlier = None if again else duplicates.earlier_reading(history, view, offer.file)
        base: Draft | None = self.draft
        if earlier:
            base = None if duplicates.is_remnant(earlier, view) else self._without(earlier)
        if base:
            yield Started(offer.name)
            self._take(base, offer, view, earlier)
        elif earlier:
            yield Finished(_too_late(offer, earlier))

    def _without(self, earlier: Absorbed) -> Draft | None:
        """The stream before it took in that view, if nothing has happened since."""
        draft, before = self.draft, self.draft.before_last
        last = draft.history.last()
        if not isinstance(last, Absorbed) or last.view != earlier.view:
            return None
        if not before and self._path and (kept := undo.before_last_view(self._path, draft.history)):
            before = replace(Draft.after(kept[0]), committed=kept[1])
        return before.superseding(draft.history, earlier.hash) if before else None

    def _take(self, base: Draft, offer: Offer, view: View, replaces: Absorbed | None) -> None:
        """Make the draft `base` with one more view. An error leaves the draft as it was."""
        plan, adjustments = self._plan, self._adjustments
        facts = {"name": offer.name, "hash": offer.hashes[0], **origin(view, offer.file)}
        facts["replaces"] = replaces.hash if replaces else None
        try:
            draft = base.absorb(view, plan, adjustments, offer.seconds, **facts)
            # Clustering may retire instances, after which positions no longer name them.
            named = replace(view, ids=draft.state.ids) if view.ids is None else view
            if not plan.final_only:
                if self._writer:
                    self._writer.anticipate(draft.state)
                # Until `init` ends, a later view may bring more instances.
                with suppress(*[TooFewInstancesError] if self._starting else []):
                    draft = draft.cluster(adjustments)
            draft = draft.watch(named)
        except MemoryError:
            raise BadInputError(
                f"{offer.name}: does not fit in memory; free some and run again"
            ) from None
        finally:
            if offer.file and not view.period:  # a log may grow once it has been read
                offer.file.check()
        has_own_labels = base.unsaved and base.is_clustered and base.state.views > 1
        if self._writer and has_own_labels and not replaces:
            self._writer.stage(base.state, base.history)
        if replaces and replaces not in self.draft.unsaved:
            self._told |= {(replaces.view, alert.kind) for alert in replaces.alerts}
        self.draft = draft

    def _failed(self, name: str, error: MvstreamError) -> Finished:
        if self._starting:
            raise error
        self._any_failed = True
        status = next(word for kind, word in FAILURES.items() if isinstance(error, kind))
        stream = self.draft.history.stream
        return Finished(Failed(name=name, status=status, stream=stream, error=str(error)), error)

    def _commit(self) -> Events:
        draft, before = self.draft, self.draft.before_last
        if self._writer:
            extra = before.checkpoint() if before and not before.committed else None
            self.draft = Draft.after(self._writer.commit(draft.checkpoint(), extra))
        else:
            before = before and replace(before, unsaved=())
            self.draft = replace(draft, unsaved=(), before_last=before)
        self._starting = False
        for step in draft.unsaved:
            fresh = (alert for alert in step.alerts if (step.view, alert.kind) not in self._told)
            yield Finished(step, alerts=tuple(fresh))


def _too_late(offer: Offer, earlier: Absorbed) -> PassedOver:
    """A period whose earlier reading cannot be replaced is passed over. A table is refused."""
    if earlier.period is None:
        raise BadInputError(
            f"{offer.name}: has grown since its first {earlier.file_bytes} bytes were taken in "
            f"as view {earlier.view} ({earlier.file}), and would count twice; remove it, roll that "
            "view back, or use --again"
        )
    return PassedOver(
        view=earlier.view,
        name=offer.name,
        status="late",
        hash=offer.hashes[0],
        stream=earlier.stream,
    )
