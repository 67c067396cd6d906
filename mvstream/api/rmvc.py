"""Robust batch clustering as an estimator."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

from mvstream.api.estimator import Estimator, one_at_a_time, pass_on, settings_from
from mvstream.numerics.blocks import Ints, threads
from mvstream.rmvc.engine import cluster_views
from mvstream.rmvc.settings import Settings
from mvstream.view import public_ids
from mvstream.views.memory import as_views


@dataclass(eq=False)
class RMVC(Estimator):
    """Find the clusters, their number and the outliers in a batch of views, as `mvstream rmvc`.

    A view is an array, a sparse matrix or a data frame, whose index names the instances.
    `settings` holds the further keys of a config file.
    """

    n_clusters: int | None = None
    random_state: int | None = None
    n_threads: int | None = None
    settings: Mapping[str, Any] | None = None

    @one_at_a_time
    def fit(self, views: Any, y: None = None) -> Self:
        """Cluster the views. docs/python.md lists the attributes that this sets."""
        settings = settings_from(
            Settings, self.settings, clusters=self.n_clusters, seed=self.random_state
        )
        with threads(self.n_threads):
            result = cluster_views(as_views(views), settings)
        pass_on(result.warnings)
        self.ids_ = public_ids(result.ids)
        self.labels_ = result.labels
        self.n_clusters_ = result.clusters
        self.outlier_ = result.outlier
        self.outlier_score_ = result.outlier_score
        self.alpha_ = result.alpha
        self.embedding_ = result.representation
        self.summary_ = result.summary()
        return self

    def fit_predict(self, views: Any, y: None = None) -> Ints:
        """The labels after `fit`."""
        return self.fit(views).labels_
