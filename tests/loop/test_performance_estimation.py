"""The estimate, against accuracies that the learner cannot see."""

import math

import numpy as np
import pytest
from scipy.stats import beta
from sklearn.datasets import make_blobs

from activegp import ActiveLearner
from activegp.loop.credible_intervals import TAIL_PROBABILITY
from activegp.loop.log import Annotator, Labelled

LLM = Annotator("llm", "model")


def make_two_classes(row_count, *, gap=1.1, positive_fraction=0.5):
    """Return a pool and its labels, then new rows and theirs."""
    rng = np.random.default_rng(0)
    y = (rng.random(row_count + 3000) < positive_fraction).astype(int)
    X = rng.normal(size=(len(y), 3)) + gap * y[:, None]
    return X[:row_count], y[:row_count], X[row_count:], y[row_count:]


def answer_query(learner, y, count, annotator=None):
    rows = learner.query(count).tolist()
    learner.record(Labelled(row, y[row].item(), 1, annotator) for row in rows)


def compute_accuracy(learner, X, y, rows=slice(None)):
    return np.mean(learner.predict(X[rows]) == y[rows])


def assert_consistent(interval, truth):
    """A 90% interval misses one seed in ten, so allow 1.6 times its radius, which misses 1%."""
    value, low, high = interval
    assert 1.6 * (low - value) <= truth - value <= 1.6 * (high - value)


def check_estimate(learner, X, y, X_new, y_new):
    estimate = learner.estimate()
    assert_consistent(
        estimate.unlabelled_rows, compute_accuracy(learner, X, y, learner.unlabelled_)
    )
    assert_consistent(estimate.new_rows, compute_accuracy(learner, X_new, y_new))
    return estimate


def test_late_in_a_pool_new_rows_are_harder_than_the_unlabelled_ones():
    X, y, X_new, y_new = make_two_classes(400)
    learner = ActiveLearner(X)
    for count in (40, 80, 100, 100):
        answer_query(learner, y, count)
    estimate = check_estimate(learner, X, y, X_new, y_new)
    assert estimate.new_rows.high < estimate.accuracy
    assert estimate.new_rows.high - estimate.new_rows.low < 0.14
    assert str(estimate).startswith(
        f"Accuracy on new rows: {estimate.new_rows}\n"
        f"Accuracy on unlabelled rows: {estimate.unlabelled_rows}, from 64 audit labels\n"
    )
    assert estimate.reaches(estimate.new_rows.low)
    assert not estimate.reaches(estimate.low)


def test_with_every_row_labelled_the_accuracy_on_new_rows_stays_defined():
    X, y, X_new, y_new = make_two_classes(200)
    learner = ActiveLearner(X)
    learner.teach(range(200), y)
    estimate = learner.estimate()
    assert estimate.new_rows.low < compute_accuracy(learner, X_new, y_new) < estimate.new_rows.high
    assert estimate.new_rows.high - estimate.new_rows.low < 0.17
    assert "unlabelled" not in str(estimate)
    assert "nan" not in str(estimate)


def test_separable_classes_may_be_classified_without_error():
    X, y, _, _ = make_two_classes(100, gap=9)
    learner = ActiveLearner(X)
    learner.teach(range(100), y)
    assert learner.estimate().new_rows == pytest.approx(
        [1, beta.ppf(TAIL_PROBABILITY, 50.5, 0.5), 1], abs=0.005
    )


def test_a_sample_of_many_labels_gives_the_same_accuracy_in_a_wider_interval(monkeypatch):
    X, y, _, _ = make_two_classes(300)
    learner = ActiveLearner(X)
    learner.teach(range(300), y)
    exact = learner.estimate().new_rows
    monkeypatch.setattr("activegp.loop.performance_estimation._MAX_LEAVE_ONE_OUT_ROWS", 60)
    sampled = learner.estimate().new_rows
    assert sampled.low < exact.value < sampled.high
    assert sampled.high - sampled.low > 1.3 * (exact.high - exact.low)


def test_a_source_that_repeats_its_rows_gives_new_rows_that_are_known():
    X = np.random.default_rng(0).normal(size=(30, 140))[np.arange(300) % 30]
    y = np.arange(300) % 3
    learner = ActiveLearner(X)
    answer_query(learner, y, 30)
    assert learner.estimate().new_rows.value == pytest.approx(compute_accuracy(learner, X, y))


def test_added_rows_of_unseen_classes_widen_the_intervals_until_they_are_audited():
    X, y = make_blobs(2600, centers=4 * np.eye(4), random_state=0)
    X_new, y_new = X[600:], y[600:]
    order = np.argsort(y[:600] >= 2, kind="stable")
    X, y, first_size = X[order], y[order], np.count_nonzero(y[:600] < 2)
    earlier = ActiveLearner(X[:first_size])
    for count in (50, 100):
        answer_query(earlier, y, count)
    assert earlier.estimate().enough
    learner = ActiveLearner(X)
    learner.record(earlier.log_)
    estimate = check_estimate(learner, X, y, X_new, y_new)
    assert estimate.unaudited_rows == 600 - first_size
    assert f"{600 - first_size} rows are not audited yet" in estimate.advice
    assert not estimate.enough
    for count in (50, 100):
        answer_query(learner, y, count)
    estimate = check_estimate(learner, X, y, X_new, y_new)
    assert estimate.unaudited_rows == 0
    assert estimate.new_rows.low > 0.85


def test_skipping_the_hard_audit_rows_does_not_overstate_the_accuracy():
    X, y, X_new, y_new = make_two_classes(1000)
    is_hard = (X.sum(1) > 1.65) != y
    learner = ActiveLearner(X)
    learner.run(lambda rows: np.where(is_hard[rows], None, y[rows]), budget=200, batch_size=120)
    estimate = check_estimate(learner, X, y, X_new, y_new)
    assert "audit rows that were skipped" in estimate.advice


def test_a_models_labels_give_agreement_until_a_person_labels_audit_rows():
    X, y, X_new, y_new = make_two_classes(600)
    model_labels, learner = (X[:, 0] > 0.55).astype(int), ActiveLearner(X)
    for count in (50, 100):
        answer_query(learner, model_labels, count, LLM)
    estimate = learner.estimate()
    assert (estimate.agreement_with, estimate.audits) == (("llm",), 0)
    assert estimate.new_rows.low > 0.85 > compute_accuracy(learner, X_new, y_new)
    assert str(estimate).startswith("Agreement with llm on new rows")
    assert "Accuracy" not in str(estimate)
    assert not estimate.reaches(0.5)

    model_audit_rows = [e.row for e in learner.log_ if getattr(e, "reason", None) == "audit"]
    corrected = [row for row in model_audit_rows if model_labels[row] != y[row]]
    learner.teach(corrected, y[corrected])  # these are no random sample
    assert learner.estimate().agreement_with == ("llm",)

    answer_query(learner, y, 60)
    estimate = check_estimate(learner, X, y, X_new, y_new)
    assert (estimate.agreement_with, estimate.audits) == ((), 12)
    assert estimate.unaudited_rows == 150 - len(corrected)
    assert "relabel the audit rows that a model labelled" in estimate.advice

    learner.teach(model_audit_rows, y[model_audit_rows])
    estimate = check_estimate(learner, X, y, X_new, y_new)
    assert (estimate.audits, estimate.unaudited_rows) == (42, 0)


@pytest.mark.parametrize(("model_label_count", "expected"), [(5, ()), (45, ("llm",))])
def test_without_audit_rows_the_majority_of_the_labels_names_the_figure(
    model_label_count, expected
):
    X, y, _, _ = make_two_classes(50)
    learner = ActiveLearner(X)
    learner.record(
        Labelled(row, y[row].item(), 1, LLM if row < model_label_count else None)
        for row in range(50)
    )
    assert learner.estimate().agreement_with == expected


def test_a_rare_class_that_is_all_found_has_no_recall_and_advice_that_clears_it():
    X, y, _, _ = make_two_classes(600, gap=5, positive_fraction=0.03)
    learner, positives = ActiveLearner(X), np.flatnonzero(y)
    learner.teach(positives, y[positives])
    answer_query(learner, y, 50)
    estimate = learner.estimate()
    assert all(map(math.isnan, estimate.recall[1]))
    assert "\n  1: share" in str(estimate)
    assert estimate.poorly_known == (1,)
    projected_count = int(estimate.advice.split("about ")[-1].split()[0])
    assert projected_count < len(learner.unlabelled_)
    answer_query(learner, y, round(1.4 * projected_count))
    assert learner.estimate().poorly_known == ()


def test_a_declared_class_without_rows_has_no_recall_and_may_be_removed():
    X, y, _, _ = make_two_classes(200)
    learner = ActiveLearner(X, classes=[0, 1, 2])
    answer_query(learner, y, 50)
    estimate = learner.estimate()
    assert not estimate.recall[2].is_defined
    assert "search for rows of 2, or merge or remove" in estimate.advice
