"""The incremental method as an estimator."""

from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass, replace
from itertools import chain
from os import PathLike
from pathlib import Path
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import NDArray

from mvstream.api.estimator import Estimator, one_at_a_time, pass_on, settings_from
from mvstream.errors import AlertWarning, NotFittedError, SettingsError
from mvstream.explain.details import details
from mvstream.explain.prediction import predict
from mvstream.explain.profiles import profiles
from mvstream.explain.selection import Selection, records
from mvstream.imsc.settings import Settings
from mvstream.imsc.state import State
from mvstream.limits import TELLING_COLUMNS
from mvstream.numerics.blocks import threads
from mvstream.store.checkpoint import Checkpoint, load
from mvstream.store.history import History
from mvstream.store.layout import result_folders
from mvstream.store.records import Record, Step, as_json
from mvstream.store.save import save
from mvstream.store.segments import read_changes
from mvstream.stream.draft import Draft
from mvstream.stream.driver import Driver
from mvstream.stream.job import ADJUSTABLE, Finished, Plan
from mvstream.stream.offer import offer_of
from mvstream.view import View, public_ids
from mvstream.views.memory import as_view, as_views

DEFAULT_CLUSTERS = 8
"""If neither `n_clusters` nor `settings` gives a number. It is scikit-learn's default."""


@dataclass(eq=False)
class IMSC(Estimator):
    """Cluster a stream of views: `fit` is `mvstream init`, and `partial_fit` is `mvstream update`.

    A view is an array, a sparse matrix or a data frame, whose index names the instances.
    `settings` holds the further keys of a config file. A call that fails changes nothing.
    """

    n_clusters: int | Literal["auto"] | None = None
    half_life: float | None = None
    random_state: int | None = None
    n_threads: int | None = None
    settings: Mapping[str, Any] | None = None
    retire_after: int | None = None

    @one_at_a_time
    def fit(self, views: Any, y: None = None, *, final_only: bool = False) -> Self:
        """Start a stream from its first views. With `final_only`, cluster just once at the end."""
        draft = Draft(State(self._settings()), History())
        return self._run(draft, Plan(final_only=final_only), as_views(views))

    @one_at_a_time
    def partial_fit(
        self,
        view: Any,
        y: None = None,
        *,
        ids: Any = None,
        weight: float = 1.0,
        name: str | None = None,
        again: bool = False,
        new_ids: bool = False,
    ) -> Self:
        """Take in one more view. One seen before is passed over, unless `again`."""
        if y is not None and ids is None and _could_be_ids(y):
            raise SettingsError("the second argument is scikit-learn's unused y; write ids=...")
        settings = self._settings()
        draft = getattr(self, "_draft", None) or Draft(State(settings), History())
        adjustments = {name: getattr(settings, name) for name in ADJUSTABLE}
        if replace(draft.state.settings, **adjustments) != settings:
            raise SettingsError(
                "only n_clusters, half_life and retire_after can change within a stream; "
                "`fit` starts anew"
            )
        plan = Plan(weight=float(weight), adjustments=adjustments, again=again, new_ids=new_ids)
        return self._run(draft, plan, [as_view(view, name or f"view {draft.state.views + 1}", ids)])

    def fit_predict(self, views: Any, y: None = None) -> NDArray[np.int32]:
        """The labels after `fit`."""
        return self.fit(views).labels_

    @one_at_a_time
    def recluster(self, n_clusters: int | Literal["auto"]) -> Self:
        """Change the number of clusters, with no new view."""
        clusters = replace(self, n_clusters=n_clusters)._settings().clusters
        self._run(Draft.after(self._fitted), Plan(adjustments={"clusters": clusters}), [])
        return self.set_params(n_clusters=n_clusters)

    def predict(self, view: Any, *, like: int | None = None) -> NDArray[np.int32]:
        """A label for each row of a view with the columns of a recent one. Nothing is changed."""
        return self.predict_with_confidence(view, like=like)[0]

    def predict_with_confidence(
        self, view: Any, *, like: int | None = None
    ) -> tuple[NDArray[np.int32], NDArray[np.float32]]:
        """The labels of `predict`, and a confidence from 0 to 1 in each."""
        fitted = self._fitted
        with threads(self.n_threads):
            found = predict(fitted.state, fitted.memory, as_view(view, "view"), like)
        pass_on(found.notes)
        return found.labels, found.confidence

    def explain(self, columns: int = TELLING_COLUMNS) -> dict[str, Any]:
        """What `mvstream explain --json` prints, with up to `columns` columns for each cluster."""
        if columns < 1:
            raise SettingsError(f"columns is {columns}; it must be at least 1")
        fitted = self._fitted
        with threads(self.n_threads):
            return {"clusters": list(map(asdict, profiles(fitted.state, fitted.memory, columns)))}

    def changes(self, since: Any = None, id: Any = None) -> list[dict[str, Any]]:
        """The rows of `mvstream changes`. `since` is a view's number, a date or a time."""
        fitted, folders = self._fitted, getattr(self, "_folders", [])
        parts = list(
            read_changes(fitted.log, fitted.history.stream, folders, Selection.of(since, id))
        )
        pass_on(part for part in parts if isinstance(part, str))
        return [row for part in parts if not isinstance(part, str) for row in records(part)]

    @one_at_a_time
    def save(self, path: str | PathLike[str], *, force: bool = False, wait: float = 0.0) -> None:
        """Write a checkpoint under its lock, waiting up to `wait` seconds for that.

        A file that holds anything this model does not is overwritten only with `force`.
        """
        log = save(Path(path), self._fitted, force, wait)
        self._draft: Draft = replace(self._draft, log=log)
        self._folders = sorted({*getattr(self, "_folders", []), *result_folders(Path(path))})

    @classmethod
    def load(cls, path: str | PathLike[str]) -> Self:
        """Open a checkpoint written by `save` or by the command line."""
        checkpoint = load(Path(path), whole=True)
        usual = vars(Settings())
        values = dict(vars(checkpoint.state.settings))
        model = cls(values.pop("clusters") or "auto", values.pop("half_life"), values.pop("seed"))
        model.retire_after = values.pop("retire_after")
        model.settings = {
            key: value for key, value in values.items() if value != usual[key]
        } or None
        model._draft = Draft.after(checkpoint)
        model._folders = result_folders(Path(path))
        return model

    @property
    def labels_(self) -> NDArray[np.int32]:
        """(n,), the cluster of each instance in `ids_`."""
        return self._fitted.clustering.labels.copy()

    @property
    def confidence_(self) -> NDArray[np.float32]:
        """(n,), from 0, on the border between two clusters, to 1."""
        return self._fitted.clustering.confidence[:].copy()

    @property
    def embedding_(self) -> NDArray[np.float32]:
        """Y, (n, n_clusters), with orthonormal columns."""
        return self._fitted.clustering.embedding[:].copy()

    @property
    def ids_(self) -> NDArray[Any]:
        """(n,), the instances in the order they first appeared."""
        return public_ids(self._fitted.state.ids)

    @property
    def last_seen_(self) -> NDArray[np.int32]:
        """(n,), the number of the last view that measured each instance, or 0."""
        return self._detail("last_seen")

    @property
    def since_(self) -> NDArray[np.int32]:
        """(n,), the view since which each has had its label."""
        return self._detail("since")

    @property
    def previous_(self) -> NDArray[np.int32]:
        """(n,), the label before that, or −1."""
        return self._detail("previous")

    @property
    def outlier_(self) -> NDArray[np.bool_]:
        """(n,), whether `outlier_score_` is above 1."""
        return self._detail("outlier")

    @property
    def outlier_score_(self) -> NDArray[np.float32]:
        """(n,), how odd each was in the last view that measured it."""
        return self._detail("outlier_score")

    @property
    def n_clusters_(self) -> int:
        """The number of clusters in force."""
        return self._fitted.clustering.clusters

    @property
    def n_views_(self) -> int:
        """The number of views taken in."""
        return self._fitted.state.views

    @property
    def history_(self) -> list[dict[str, Any]]:
        """The lines of history.jsonl."""
        return [as_json(step) for step in self._fitted.history.steps()]

    @property
    def alerts_(self) -> list[dict[str, Any]]:
        """The alerts of the last step, each with its `kind` and `text`."""
        return as_json(self._fitted.history.last())["alerts"]

    @property
    def _fitted(self) -> Checkpoint:
        if not hasattr(self, "_draft"):
            raise NotFittedError("this IMSC has seen no view; call `fit` or `partial_fit` first")
        return self._draft.checkpoint()

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_draft")

    def _detail(self, name: str) -> NDArray[Any]:
        return details(self._fitted.state)[name][:].copy()

    def _settings(self) -> Settings:
        values = {"clusters": DEFAULT_CLUSTERS, **(self.settings or {})}
        given = {
            "clusters": self.n_clusters,
            "half_life": self.half_life,
            "retire_after": self.retire_after,
        }
        values |= {name: value for name, value in given.items() if value is not None}
        values |= {name: None for name, word in ADJUSTABLE.items() if str(values.get(name)) == word}
        return settings_from(Settings, values, seed=self.random_state)

    def _run(self, draft: Draft, plan: Plan, views: Iterable[View]) -> Self:
        """Give the views to the driver, and keep the result only if nothing fails."""
        driver = Driver(draft, plan)
        offers = (offer_of(view, driver.draft.history) for view in views)
        lines: list[Finished] = []
        with threads(self.n_threads):
            for event in chain(driver.feed(offers, commit=False), driver.finish()):
                if isinstance(event, Finished):
                    if event.error:
                        raise event.error
                    lines.append(event)
        for line in lines:
            pass_on(_warnings(line.record))
            pass_on((f"{line.record.name}: {each.text}" for each in line.alerts), AlertWarning)
        self._draft = driver.draft
        return self


def _warnings(record: Record) -> list[str]:
    if isinstance(record, Step):
        return [f"{record.name}: {text}" for text in record.warnings]
    return [f"{record.name}: was seen before, so it is passed over; again=True takes it in"]


def _could_be_ids(values: Any) -> bool:
    """Whether they are all different, and are not measurements. Classes would repeat."""
    values = np.asarray(values)
    return values.dtype.kind != "f" and 1 < len(set(values.ravel().tolist())) == values.size
