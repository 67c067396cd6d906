"""The estimators in scikit-learn's own checks and tools."""

import numpy as np
import pytest
from sklearn.exceptions import NotFittedError
from sklearn.metrics import adjusted_rand_score
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_estimator
from sklearn.utils.validation import check_is_fitted

from mvstream import IMSC, RMVC
from tests.planted import blobs, groups

TRUTH = groups(4, 30)
X = blobs(TRUTH, 0)

ONE_CLUSTER = "it sets n_clusters=1, which is refused"
NO_WIDTH = "each view has its own columns, so there is no n_features_in_"
WORDING = "the input is refused, but in our own words and always as a ValueError"
EXCEPTIONS = {
    "check_dont_overwrite_parameters": ONE_CLUSTER,
    "check_methods_subset_invariance": ONE_CLUSTER,
    "check_fit2d_1sample": ONE_CLUSTER,
    "check_fit2d_1feature": ONE_CLUSTER,
    "check_fit2d_predict1d": ONE_CLUSTER,
    "check_n_features_in": NO_WIDTH,
    "check_n_features_in_after_fitting": NO_WIDTH,
    "check_estimators_unfitted": "`predict` raises our NotFittedError, which is not scikit-learn's",
    "check_complex_data": WORDING,
    "check_dtype_object": WORDING,
    "check_estimators_empty_data_messages": WORDING,
    "check_estimator_sparse_array": "a DOK matrix is a dict, and is taken for a dict of views",
    "check_estimator_sparse_matrix": "a DOK matrix is a dict, and is taken for a dict of views",
}

estimators = pytest.mark.parametrize("kind", [IMSC, RMVC])


@estimators
@pytest.mark.filterwarnings("ignore::UserWarning")
def test_the_estimator_checks(kind):
    results = check_estimator(kind(2), expected_failed_checks=EXCEPTIONS, on_skip=None)
    assert sum(result["status"] == "passed" for result in results) > len(EXCEPTIONS)


@estimators
def test_check_is_fitted(kind):
    with pytest.raises(NotFittedError):
        check_is_fitted(kind())
    check_is_fitted(kind(4).fit(X))


@estimators
def test_a_grid_search(kind):
    def score(model, _, truth):
        return adjusted_rand_score(truth, model.labels_)

    rows = np.arange(len(X))
    search = GridSearchCV(kind(), {"n_clusters": [2, 4, 6]}, scoring=score, cv=[(rows, rows)])
    assert search.fit(X, TRUTH).best_params_ == {"n_clusters": 4}


@estimators
def test_a_pipeline(kind):
    assert adjusted_rand_score(TRUTH, make_pipeline(StandardScaler(), kind(4)).fit_predict(X)) == 1
