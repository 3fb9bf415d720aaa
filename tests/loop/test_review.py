"""The estimate, the stopping advice and the doubts, beside a truth that the learner cannot see."""

import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import beta
from sklearn.exceptions import NotFittedError

from activegp import ActiveLearner, TextClassifier
from activegp.loop.credible_intervals import TAIL_PROBABILITY


def two_classes(share, gap, seed=0, rows=3000):
    rng = np.random.default_rng(seed)
    y = (rng.random(rows) < share).astype(int)
    return rng.normal(size=(rows, 3)) + gap * y[:, None], y


def accuracy_on_the_unlabelled(learner, X, y):
    rows = learner.unlabelled_
    return np.mean(learner.predict(X[rows]) == y[rows])


def test_intervals_hold_the_truth_and_are_narrower_than_the_audit_rows_alone_allow():
    held, widths = [], []
    for seed in range(12):
        X, y = two_classes(0.35, 1.1, seed, rows=1500)
        X_new, y_new = two_classes(0.35, 1.1, seed + 12, rows=5000)
        learner = ActiveLearner(X, random_state=seed)
        learner.run(y.__getitem__, budget=200, batch_size=50)
        estimate, rows = learner.estimate(), learner.unlabelled_
        new_rows = estimate.new_rows
        recall = np.mean(learner.predict(X[rows[y[rows] == 1]]) == 1)
        held.append(
            [
                estimate.low <= accuracy_on_the_unlabelled(learner, X, y) <= estimate.high,
                new_rows.low <= np.mean(learner.predict(X_new) == y_new) <= new_rows.high,
                estimate.recall[1].low <= recall <= estimate.recall[1].high,
                estimate.share[1].low <= y.mean() <= estimate.share[1].high,
            ]
        )
        widths.append(estimate.high - estimate.low)
    assert np.sum(held, axis=0).min() >= 10
    assert estimate.audits == 40
    assert np.median(widths) < 0.85 * np.ptp(
        beta.ppf([TAIL_PROBABILITY, 1 - TAIL_PROBABILITY], 34.5, 6.5)
    )


def test_labels_picked_by_hand_give_no_confidence_in_any_order():
    X, y = two_classes(0.5, 0.6)
    clear = np.flatnonzero(np.abs(X.sum(1) - 0.9) > 2.5)
    rows = clear[(X[clear].sum(1) > 0.9) == y[clear]][:300]
    estimates = []
    for order in (rows, rows[y[rows].argsort()]):
        learner = ActiveLearner(X)
        learner.teach(order, y[order])
        estimates.append(learner.estimate())
    assert str(estimates[0]) == str(estimates[1])
    assert estimates[0].low < 0.05
    assert not estimates[0].enough
    learner.run(y.__getitem__, budget=200, batch_size=100)
    estimate = learner.estimate()
    assert 0.4 < estimate.low < accuracy_on_the_unlabelled(learner, X, y) < estimate.high


def test_a_run_stops_where_labels_stop_paying():
    X, y = two_classes(0.5, 2)
    learner = ActiveLearner(X)
    history = learner.run(y.__getitem__, budget=1000, batch_size=50, stop_early=True, test=(X, y))
    assert history[-1].labels <= 300
    assert history[-1].accuracy > np.mean((X.sum(1) > 3) == y) - 0.01  # the Bayes rule's
    assert "stopped paying" in str(learner.estimate())
    assert learner.run(y.__getitem__, budget=10, stop_early=True) == []


def test_a_run_goes_on_while_labels_pay():
    X = np.random.default_rng(0).random((3000, 2))
    y = (X * 6).astype(int).sum(1) % 2
    learner = ActiveLearner(X)
    assert learner.run(y.__getitem__, budget=300, batch_size=50, stop_early=True)[-1].labels == 300
    assert learner.estimate().gain > 0.01


@pytest.mark.parametrize(("target", "stops"), [(0.85, True), (0.99, False)])
def test_a_run_stops_at_a_target_only_once_it_is_reached(target, stops):
    X, y = two_classes(0.5, 1.7)
    learner = ActiveLearner(X)
    history = learner.run(y.__getitem__, budget=300, batch_size=50, target_accuracy=target)
    assert (
        (history[-1].labels < 300) == stops == (accuracy_on_the_unlabelled(learner, X, y) > target)
    )


@pytest.mark.parametrize("gap", [0, 1.5])
def test_98_percent_is_not_enough_while_a_rare_class_is_poorly_known(gap):
    X, y = two_classes(0.02, gap)
    learner = ActiveLearner(X)
    history = learner.run(
        y.__getitem__, budget=400, batch_size=50, stop_early=True, target_accuracy=0.9
    )
    estimate = learner.estimate()
    assert history[-1].labels == 400
    assert estimate.low > 0.9
    assert estimate.poorly_known == (1,)
    assert "too little is known about 1" in estimate.advice


@pytest.mark.parametrize(("classes", "advice"), [(None, "only one class"), (["a", "b"], "'b'")])
def test_one_class_is_never_enough(blobs, classes, advice):
    learner = ActiveLearner(blobs[0], classes=classes)
    options = {"budget": 200, "batch_size": 100, "stop_early": True, "target_accuracy": 0.5}
    assert len(learner.run(lambda rows: ["a"] * len(rows), **options)) == 2
    assert advice in learner.estimate().advice


def test_equal_rows_of_a_table_may_differ_in_class():
    rng = np.random.default_rng(0)
    X = rng.integers(3, size=(2000, 4))
    y = rng.random(2000) < 0.3 + 0.2 * X[:, 0]
    learner = ActiveLearner(X)
    learner.run(y.__getitem__, budget=100, batch_size=50)
    estimate = learner.estimate()
    assert estimate.low < accuracy_on_the_unlabelled(learner, X, y) < estimate.high < 0.95


def test_copies_of_labelled_embeddings_count_as_known():
    X = np.random.default_rng(0).normal(size=(30, 140))[np.arange(600) % 30]
    y = np.arange(600) % 3
    learner = ActiveLearner(X)
    learner.run(y.__getitem__, budget=30)
    estimate, accuracy = learner.estimate(), accuracy_on_the_unlabelled(learner, X, y)
    assert [estimate.low, estimate.accuracy, estimate.high] == pytest.approx([accuracy] * 3)
    assert estimate.share[2] == pytest.approx([np.mean(y == 2)] * 3)


def test_with_no_labels_or_all_of_them(blobs):
    X, y = blobs
    learner = ActiveLearner(X)
    assert learner.doubts().tolist() == []
    with pytest.raises(NotFittedError):
        learner.estimate()
    learner.teach(range(400), y)
    estimate = learner.estimate()
    assert math.isnan(estimate.accuracy)
    assert estimate.advice == "Every row has a label."
    assert estimate.share[0] == pytest.approx([np.mean(y == 0)] * 3)


def test_reviewing_changes_no_pick(blobs):
    X, y = blobs
    reviewed, plain = ActiveLearner(X), ActiveLearner(X)
    for learner in (reviewed, plain):
        learner.run(y.__getitem__, budget=160, batch_size=80)
    assert reviewed.estimate() == reviewed.estimate()
    reviewed.doubts()
    assert reviewed.query(20).tolist() == plain.query(20).tolist()


def test_flipped_labels_head_the_doubts():
    X, y = two_classes(0.5, 3, rows=400)
    flipped, learner = np.arange(0, 200, 20), ActiveLearner(X)
    learner.teach(range(200), y[:200])
    learner.teach(flipped, 1 - y[flipped])
    assert set(learner.doubts(12)) > set(flipped)
    assert sorted(learner.doubts(999)) == list(range(200))
    learner.teach(flipped, y[flipped])
    assert len(set(learner.doubts(10)) & set(flipped)) <= 2


def test_rows_without_text_are_doubted_last_and_not_estimated(tiny_bert, topic_texts):
    texts, y = topic_texts
    learner = ActiveLearner(["", "", "", *texts], classifier=TextClassifier(encoder=tiny_bert))
    learner.teach([0, 1, *range(3, 303)], ["food", "sport", *y])
    with pytest.warns(UserWarning, match="no text"):
        assert sorted(learner.doubts(302)[-2:]) == [0, 1]
    assert math.isnan(learner.estimate().accuracy)


@given(
    values=st.lists(st.integers(0, 20), min_size=1, max_size=30),
    labels=st.lists(st.sampled_from(["a", "b", 3, None]), max_size=25),
)
def test_intervals_are_ordered_and_within_zero_and_one(values, labels):
    learner = ActiveLearner(np.array(values)[:, None] / 2, classes=["c"])
    learner.teach([0], ["a"])
    rows = learner.query(len(labels))
    learner.teach(rows, labels[: len(rows)])
    estimate = learner.estimate()
    assert list(estimate.share) == list(estimate.recall) == learner.classes_.tolist()
    assert all(0 <= low <= value <= high <= 1 for value, low, high in estimate.share.values())
    for value, low, high in [
        (estimate.accuracy, estimate.low, estimate.high),
        *estimate.recall.values(),
    ]:
        assert math.isnan(value) or 0 <= low <= value <= high <= 1
    assert math.isnan(estimate.accuracy) == (len(learner.unlabelled_) == 0)
