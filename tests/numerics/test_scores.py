import numpy as np
import pytest
from sklearn import metrics

from mvstream.numerics.scores import Scores, scores


@pytest.mark.parametrize("seed", range(10))
def test_nmi_and_ari_match_scikit_learn(seed):
    rng = np.random.default_rng(seed)
    truth = rng.integers(1 + seed % 5, size=60)
    labels = np.where(rng.random(60) < 0.5, truth, rng.integers(1 + seed, size=60))
    result = scores(labels, truth)
    assert result.nmi == pytest.approx(
        metrics.normalized_mutual_info_score(truth, labels), abs=1e-9
    )
    assert result.ari == pytest.approx(metrics.adjusted_rand_score(truth, labels), abs=1e-9)


def test_accuracy_takes_the_best_matching_not_the_greedy_one():
    labels = np.repeat([0, 0, 1], [5, 4, 4])
    result = scores(labels, np.repeat(["a", "b", "a"], [5, 4, 4]))
    assert (result.acc, result.purity) == (8 / 13, 9 / 13)


def test_renamed_labels_score_one():
    assert scores(np.array([7, 7, -1]), np.array(["x", "x", "y"])) == Scores(1, 1, 1, 1)
