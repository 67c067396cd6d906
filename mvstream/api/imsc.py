"""The incremental method as an estimator."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from mvstream.api.estimator import Estimator, pass_on, settings_from
from mvstream.errors import NotFittedError, SettingsError, TooFewInstancesError
from mvstream.imsc.settings import Settings
from mvstream.imsc.state import State
from mvstream.numerics.blocks import threads
from mvstream.store.checkpoint import Checkpoint, load
from mvstream.store.history import History, Record
from mvstream.store.save import save
from mvstream.stream.draft import Draft
from mvstream.view import View, public_ids
from mvstream.views.digest import content_hash
from mvstream.views.memory import as_view, as_views


@dataclass(eq=False)
class IMSC(Estimator):
    """Cluster a stream of views: `fit` is `mvstream init`, and `partial_fit` is `mvstream update`.

    A view is an array, a sparse matrix or a data frame, whose index names the instances.
    `settings` holds the further keys of a config file. A call that fails changes nothing.
    """

    n_clusters: int = 8
    half_life: float | None = None
    random_state: int | None = None
    n_threads: int | None = None
    settings: Mapping[str, Any] | None = None

    def fit(self, views: Any, y: None = None, *, final_only: bool = False) -> Self:
        """Start a stream from its first views. With `final_only`, cluster just once at the end."""
        draft = Draft(State(self._settings()), History())
        with threads(self.n_threads):
            for view in as_views(views):
                draft = _absorb(draft, view)
                if not (final_only or draft.is_clustered):
                    with suppress(TooFewInstancesError):  # a later view may bring more
                        draft = draft.cluster()
            return self._keep(draft if draft.is_clustered else draft.cluster())

    def partial_fit(
        self,
        view: Any,
        y: None = None,
        *,
        ids: Any = None,
        weight: float = 1.0,
        name: str | None = None,
        again: bool = False,
    ) -> Self:
        """Take in one more view. One seen before is passed over, unless `again`."""
        settings = self._settings()
        if hasattr(self, "_checkpoint"):
            draft = Draft.after(self._checkpoint)
            if replace(draft.state.settings, clusters=settings.clusters) != settings:
                raise SettingsError("only n_clusters can change within a stream; `fit` starts anew")
        else:
            draft = Draft(State(settings), History())
        with threads(self.n_threads):
            view = as_view(view, name or f"view {draft.state.views + 1}", ids)
            draft = _absorb(draft, view, weight, again)
            if draft.records or settings != draft.state.settings:
                draft = draft.cluster(settings.clusters)
        return self._keep(draft)

    def fit_predict(self, views: Any, y: None = None) -> NDArray[np.int32]:
        """The labels after `fit`."""
        return self.fit(views).labels_

    def recluster(self, n_clusters: int) -> Self:
        """Change the number of clusters, with no new view."""
        clusters = settings_from(Settings, None, clusters=n_clusters).clusters
        with threads(self.n_threads):
            self._keep(Draft.after(self._fitted).cluster(clusters))
        return self.set_params(n_clusters=n_clusters)

    def save(self, path: str | PathLike[str], *, force: bool = False, wait: float = 0.0) -> None:
        """Write a checkpoint under its lock, waiting up to `wait` seconds for that.

        A file that holds anything this model does not is overwritten only with `force`.
        """
        save(Path(path), self._fitted, force, wait)

    @classmethod
    def load(cls, path: str | PathLike[str]) -> Self:
        """Open a checkpoint written by `save` or by the command line."""
        checkpoint = load(Path(path))
        usual = vars(Settings())
        values = dict(vars(checkpoint.state.settings))
        model = cls(values.pop("clusters"), values.pop("half_life"), values.pop("seed"))
        model.settings = {
            key: value for key, value in values.items() if value != usual[key]
        } or None
        return model._keep(Draft.after(checkpoint))

    @property
    def labels_(self) -> NDArray[np.int32]:
        """(n,), the cluster of each instance in `ids_`."""
        return self._fitted.clustering.labels.copy()

    @property
    def confidence_(self) -> NDArray[np.float32]:
        """(n,), from 0, on the border between two clusters, to 1."""
        return self._fitted.clustering.confidence.copy()

    @property
    def embedding_(self) -> NDArray[np.float32]:
        """Y, (n, n_clusters), with orthonormal columns."""
        return self._fitted.clustering.embedding.copy()

    @property
    def ids_(self) -> NDArray[Any]:
        """(n,), the instances in the order they first appeared."""
        return public_ids(self._fitted.state.ids)

    @property
    def n_views_(self) -> int:
        """The number of views taken in."""
        return self._fitted.state.views

    @property
    def history_(self) -> list[Record]:
        """The lines of history.jsonl."""
        return self._fitted.history.records()

    @property
    def _fitted(self) -> Checkpoint:
        if not hasattr(self, "_checkpoint"):
            raise NotFittedError("this IMSC has seen no view; call `fit` or `partial_fit` first")
        return self._checkpoint

    def _settings(self) -> Settings:
        return settings_from(
            Settings,
            self.settings,
            clusters=self.n_clusters,
            half_life=self.half_life,
            seed=self.random_state,
        )

    def _keep(self, draft: Draft) -> Self:
        pass_on(f"{line['name']}: {text}" for line in draft.records for text in line["warnings"])
        self._checkpoint: Checkpoint = draft.checkpoint()
        return self


def _absorb(draft: Draft, view: View, weight: float = 1.0, again: bool = False) -> Draft:
    digest = content_hash(view)
    seen = (*draft.history.hashes, *(line["hash"] for line in draft.records))
    if not again and (digest in seen or digest in draft.history.rolled_back):
        pass_on([f"{view.name}: was seen before, so it is passed over; again=True takes it in"])
        return draft
    return draft.absorb(view, digest, float(weight))
