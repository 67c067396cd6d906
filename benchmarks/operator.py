"""What an operator is told: false alerts, `predict` and outliers, for docs/operating.md."""

import copy
import warnings
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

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

from benchmarks.data import Array, load, references
from benchmarks.tables import markdown
from mvstream import IMSC
from mvstream.numerics.scores import contingency

HELD_OUT = 0.2
PEER_NEIGHBOURS, PEER_COMPONENTS = 15, 50
SPOILT_SHARE, SPOILT_DEVIATIONS = 0.02, 5.0
LEAST_SERIES = 8
"""A set of so many views of one width is a time series, and is also run with column names."""


@dataclass(frozen=True)
class Figures:
    """Of one set."""

    views: int
    alerts: tuple[Counter[str], ...]
    """With the true count, with `auto`, and with the true count and column names."""
    own: float
    peer: float
    area: float
    """For rows with noise in every column."""
    spike_area: float
    """For rows with a spike in one column."""


def tables(data: Path) -> str:
    """A row for each `develop` set. The `check` sets appear only together."""
    warnings.simplefilter("ignore", UserWarning)
    uses = {name: reference["use"] for name, reference in references(data).items()}
    measured = {name: _measure(*load(data, name)) for name in uses}
    found = {name: figures for name, figures in measured.items() if uses[name] == "develop"}
    for use in "develop", "check":
        found[f"**{use}**"] = _together([measured[name] for name in uses if uses[name] == use])
    header = (
        "set",
        "views",
        "alerts",
        "with auto",
        "with names",
        "predict",
        "peer",
        "noisy rows",
        "spikes",
    )
    rows = [
        (k, f.views, *map(_listed, f.alerts), f.own, f.peer, f.area, f.spike_area)
        for k, f in found.items()
    ]
    return markdown(header, rows)


def _together(sets: list[Figures]) -> Figures:
    """The sums of the counts, and the means of the scores."""
    views, alerts, *scores = zip(*(vars(each).values() for each in sets), strict=True)
    totals = tuple(sum(each, Counter()) for each in zip(*alerts, strict=True))
    return Figures(sum(views), totals, *(float(np.nanmean(each)) for each in scores))


def _measure(views: list[Array], truth: Array) -> Figures:
    """Stream four fifths of the instances, predict the rest, and spoil rows of the last view."""
    rng, count = np.random.default_rng(0), int(truth.max()) + 1
    held = rng.random(len(truth)) < HELD_OUT
    streamed, unseen = [view[~held] for view in views], views[-1][held]
    model, last = IMSC(count), streamed[-1]
    for view in streamed[:-1]:
        model.partial_fit(view)
    areas = [_outlier_area(copy.copy(model), last, spike, rng) for spike in (False, True)]
    named = model.partial_fit(last)
    if len(views) >= LEAST_SERIES and len({view.shape[1] for view in views}) == 1:
        named = IMSC(count).fit(pd.DataFrame(view).add_prefix("x") for view in streamed)
    alerts = tuple(map(_alerts, (model, IMSC("auto").fit(streamed), named)))

    known, asked = (~np.isnan(rows).all(axis=1) for rows in (last, unseen))
    peer = _peer(last[known]).fit(last[known], model.labels_[known])
    classes = _classes(model.labels_, truth[~held])
    found = model.predict(unseen[asked]), peer.predict(unseen[asked])
    own, theirs = (float(np.mean(classes[labels] == truth[held][asked])) for labels in found)
    return Figures(model.n_views_, alerts, own, theirs, *areas)


def _alerts(model: IMSC) -> Counter[str]:
    return Counter(alert["kind"] for line in model.history_ for alert in line["alerts"])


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


def _outlier_area(model: IMSC, view: Array, spike: bool, rng: np.random.Generator) -> float:
    """The AUROC for rows with 5σ noise in every column, or 5σ more in one. Dense views only."""
    if _is_sparse(view):
        return np.nan
    present = ~np.isnan(view).all(axis=1)
    spoilt = rng.permutation(len(view)) < max(SPOILT_SHARE * len(view), 3)
    deviations, pattern = np.nanstd(view, axis=0), rng.standard_normal(view.shape)
    if spike:
        pattern = rng.choice(np.flatnonzero(deviations), (len(view), 1)) == np.arange(view.shape[1])
    noise = SPOILT_DEVIATIONS * deviations * pattern
    scores = model.partial_fit(view + noise * spoilt[:, None]).outlier_score_
    return float(roc_auc_score(spoilt[present], scores[present]))


def _listed(alerts: Counter[str]) -> str:
    return ", ".join(f"{count} {kind}" for kind, count in alerts.most_common())
