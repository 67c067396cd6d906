"""What an operator is told: false alerts, `predict` and outliers, for docs/operating.md."""

import copy
import warnings
from collections import Counter
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy.optimize import linear_sum_assignment
from sklearn.decomposition import PCA, TruncatedSVD
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.impute import SimpleImputer
from sklearn.metrics import roc_auc_score
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import Normalizer, StandardScaler

from benchmarks.data import Array, load, names
from benchmarks.tables import markdown
from mvstream import IMSC
from mvstream.numerics.scores import contingency

HELD_OUT = 0.2
PEER_NEIGHBOURS, PEER_COMPONENTS = 15, 50
SPOILT_SHARE, SPOILT_DEVIATIONS = 0.02, 5.0
LEAST_SERIES = 8
"""A set of so many views of one width is a time series, and is also run with column names."""


def tables(data: Path, sets: list[str] | None = None) -> str:
    """A row for each set, and the totals."""
    warnings.simplefilter("ignore", UserWarning)
    rows = [(name, *_measure(*load(data, name))) for name in sets or names(data)]
    _, views, alerts, own, peer, areas = zip(*rows, strict=True)
    total = sum(alerts, Counter())
    means = (float(np.nanmean(column)) for column in (own, peer, areas))
    header = ("set", "views", "alerts", "predict", "neighbours' vote", "outlier AUROC")
    lines = [*rows, ("all", sum(views), total, *means)]
    return markdown(header, ((a, b, _listed(c), *rest) for a, b, c, *rest in lines))


def _measure(views: list[Array], truth: Array) -> tuple[int, Counter[str], float, float, float]:
    """Stream four fifths of the instances, predict the rest, and spoil rows of the last view."""
    rng = np.random.default_rng(0)
    held = rng.random(len(truth)) < HELD_OUT
    is_series = len(views) >= LEAST_SERIES and len({view.shape[1] for view in views}) == 1
    pack = (lambda rows: pd.DataFrame(rows).add_prefix("x")) if is_series else np.asarray
    model = IMSC(int(truth.max()) + 1)
    for view in views[:-1]:
        model.partial_fit(pack(view[~held]))
    last, unseen = views[-1][~held], views[-1][held]
    area = _outlier_area(copy.copy(model), last, pack, rng)
    model.partial_fit(pack(last))
    alerts = Counter(alert["kind"] for line in model.history_ for alert in line["alerts"])

    known, asked = (~np.isnan(rows).all(axis=1) for rows in (last, unseen))
    peer = _peer(last[known]).fit(last[known], model.labels_[known])
    classes = _classes(model.labels_, truth[~held])
    found = model.predict(pack(unseen[asked])), peer.predict(unseen[asked])
    own, theirs = (float(np.mean(classes[labels] == truth[held][asked])) for labels in found)
    return model.n_views_, alerts, own, theirs, area


def _classes(labels: Array, truth: Array) -> Array:
    """The class of each cluster under the best one-to-one matching, as ACC uses."""
    count = int(max(labels.max(), truth.max())) + 1
    return linear_sum_assignment(contingency(labels, truth, (count, count)), maximize=True)[1]


def _is_sparse(rows: Array) -> bool:
    return bool(np.mean(np.nan_to_num(rows) != 0) < 0.2 and np.nanmin(rows) >= 0)


def _peer(rows: Array) -> Pipeline:
    """A neighbours' vote on all rows: after tf-idf if they are sparse counts, else z-scores."""
    rank = min(PEER_COMPONENTS, *rows.shape)
    steps = [StandardScaler(), PCA(rank, random_state=0)]
    if _is_sparse(rows):
        steps = [TfidfTransformer(), TruncatedSVD(rank, random_state=0), Normalizer()]
    vote = KNeighborsClassifier(PEER_NEIGHBOURS, weights="distance")
    return make_pipeline(SimpleImputer(), *steps, vote)


def _outlier_area(
    model: IMSC, view: Array, pack: Callable[[Array], Any], rng: np.random.Generator
) -> float:
    """The AUROC for rows that got noise of five times each column's deviation. Dense views only."""
    if _is_sparse(view):
        return np.nan
    present = ~np.isnan(view).all(axis=1)
    spoilt = rng.permutation(len(view)) < max(SPOILT_SHARE * len(view), 3)
    noise = SPOILT_DEVIATIONS * np.nanstd(view, axis=0) * rng.standard_normal(view.shape)
    scores = model.partial_fit(pack(view + noise * spoilt[:, None])).outlier_score_
    return float(roc_auc_score(spoilt[present], scores[present]))


def _listed(alerts: Counter[str]) -> str:
    return ", ".join(f"{count} {kind}" for kind, count in alerts.most_common())
