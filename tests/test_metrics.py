import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from sklearn import metrics as reference
from sklearn.calibration import calibration_curve

from activegp import metrics

SCORED = st.lists(st.tuples(st.booleans(), st.integers(0, 9)), min_size=1, max_size=80)


def columns(rows):
    positive, scores = np.array(rows).T
    return positive.astype(bool), scores.astype(float)


@given(SCORED)
def test_detection_agrees_with_scikit_learn_under_ties(rows):
    positive, scores = columns([*rows, (True, 4), (False, 5)])
    false_rate, recall, _ = reference.roc_curve(positive, scores, drop_intermediate=False)
    expected = (
        reference.roc_auc_score(positive, scores),
        reference.average_precision_score(positive, scores),
        false_rate[recall >= 0.95].min(),
    )
    assert_allclose(metrics.detection(positive, scores), expected)


def test_fpr95_on_paper():
    """The 19th of 20 positives scores 2, and three of the four negatives reach that."""
    scores = np.array([*range(1, 21), 1.5, 2, 3, 30])
    assert metrics.detection(np.arange(24) < 20, scores).fpr95 == 0.75


def test_detection_needs_both_kinds():
    assert np.isnan(metrics.detection(np.zeros(3, dtype=bool), np.arange(3.0))).all()


@pytest.mark.parametrize("n_classes", [2, 5])
def test_class_measures_agree_with_scikit_learn(n_classes):
    rng = np.random.default_rng(0)
    truth, proba = rng.integers(n_classes, size=150), rng.dirichlet(np.ones(n_classes), 150)
    scores = proba[:, 1] if n_classes == 2 else proba
    assert_allclose(metrics.aupr(truth, proba), reference.average_precision_score(truth, scores))
    assert_allclose(metrics.log_loss(truth, proba), reference.log_loss(truth, proba))
    right = proba.argmax(1) == truth
    expected = calibration_curve(right, proba.max(1), n_bins=15, strategy="quantile")
    assert_allclose(metrics.reliability(truth, proba)[:2], expected[::-1])
    assert_allclose(metrics.calibration_error(truth, proba), np.abs(np.subtract(*expected)).mean())


def test_a_sure_mistake_has_a_finite_loss():
    assert metrics.log_loss(np.array([0]), np.array([[0.0, 1.0]])) == pytest.approx(34.54, abs=0.01)


def test_review_on_paper():
    """Three of ten are wrong: the most uncertain, one of a tie for third, and the surest."""
    wrong = np.array([1, 0, 1, 0, 0, 0, 0, 0, 0, 1], dtype=bool)
    scores = np.array([9, 8, 7, 7, 5, 4, 3, 2, 1, 0.0])
    accuracy, efficiency = metrics.review(wrong, scores, np.array([0, 0.01, 0.2, 0.3, 0.4, 1]))
    assert_allclose(accuracy, [0.7, 0.8, 0.8, 0.85, 0.9, 1])
    assert_allclose(efficiency, [0, 1, 0.5, 0.5, 0.5, 0.3])


@given(SCORED)
def test_more_review_never_hurts_and_the_order_of_rows_does_not_matter(rows):
    shares = np.linspace(0, 1, 11)
    outcome = metrics.review(*columns(rows), shares)
    assert (np.diff(outcome.accuracy) > -1e-12).all()
    assert outcome.accuracy[-1] == 1
    assert_allclose(metrics.review(*columns(rows[::-1]), shares), outcome)
