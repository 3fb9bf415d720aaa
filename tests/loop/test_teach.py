import pickle
from enum import Enum

import numpy as np
import pandas as pd
import pytest
import torch
from numpy.testing import assert_allclose
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import LogisticRegression

from activegp import ActiveLearner, GPClassifier, TextClassifier
from activegp.loop.log import Undone


@pytest.mark.parametrize(
    "names",
    [
        ["z", "a", "m"],
        [30, -1, 7],
        [True, False, False],
        [0.5, 2.0, 1.0],
        ["1", 1, (2, 3)],
        list(Enum("Team", "red blue green", type=str)),
    ],
)
def test_predictions_come_back_as_the_labels_were_given(blobs, names):
    X, y = blobs
    learner = ActiveLearner(X)
    learner.teach(range(60), [names[label] for label in y[:60]])
    predicted = learner.predict(2.5 * np.eye(4)[:3]).tolist()
    assert [(type(label), label) for label in predicted] == [(type(name), name) for name in names]


def test_labels_may_come_in_any_container(blobs):
    X, _ = blobs
    series = pd.Series([1, 0], index=[9, 4])
    for labels in (series, series.to_frame(), torch.tensor([1, 0]), iter([1, 0]), {9: 0, 4: 1}):
        learner = ActiveLearner(X)
        learner.teach(np.array([4, 9]), labels)
        learner.teach(7, "one row")
        assert learner.labels_ == {4: 1, 9: 0, 7: "one row"}


def test_a_new_class_is_accepted_and_columns_follow_classes(blobs):
    X, y = blobs
    learner = ActiveLearner(X, classes={"m": "middle", "y": "unseen", "z": "last"})
    assert learner.classes_.tolist() == ["m", "y", "z"]
    for label, name in enumerate("zma"):
        rows = np.flatnonzero(y == label)[:15]
        learner.teach(rows, [name] * 15)
        assert learner.predict_proba(X).shape == (400, len(learner.classes_))
    assert learner.classes_.tolist() == ["a", "m", "y", "z"]
    assert learner.predict_proba(2.5 * np.eye(4)[:3]).argmax(1).tolist() == [3, 1, 0]


def test_more_classes_than_labels(blobs):
    X, _ = blobs
    learner = ActiveLearner(X, classes=range(150))
    learner.teach([0, 1], [7, 99])
    assert learner.predict(X[:2]).tolist() == [7, 99]
    assert len(learner.query(5)) == 5


def test_the_later_label_stands_until_it_is_undone(blobs):
    learner = ActiveLearner(blobs[0])
    learner.teach([0, 1, 0], ["typo", "b", "a"])
    learner.teach([0, 2], [None, np.nan])  # a skip erases nothing
    assert learner.labels_ == {0: "a", 1: "b"}
    assert learner.classifier_.classes_.tolist() == ["a", "b"]
    learner.record([Undone(0), Undone(0), Undone(1)])
    assert learner.labels_ == {0: "typo"}
    assert learner.classifier_.classes_.tolist() == ["typo"]


def test_the_order_of_teaching_does_not_matter(blobs):
    X, y = blobs
    first, second = ActiveLearner(X), ActiveLearner(X)
    first.teach(range(50), y[:50])
    second.teach(y[:50].argsort(), np.sort(y[:50]))
    assert np.array_equal(first.predict_proba(X), second.predict_proba(X))


@pytest.mark.parametrize(
    ("rows", "labels", "message"),
    [
        ([0, 400], "ab", "row 400 is not in the pool"),
        ([-1], "a", "row -1"),
        ([True, False], "ab", "positions"),
        ([0.0], "a", "whole numbers"),
        ([0, 1], "a", "1 labels for 2 rows"),
        ([0, 1], ["a", ["b", "c"]], "one value"),
    ],
)
def test_a_bad_lesson_is_named_and_teaches_nothing(blobs, rows, labels, message):
    learner = ActiveLearner(blobs[0])
    with pytest.raises(ValueError, match=message):
        learner.teach(rows, list(labels))
    assert learner.log_ == ()


def test_constructing_and_teaching_encode_and_fit_nothing(tiny_bert, topic_texts, encoded):
    texts, y = topic_texts
    template = TextClassifier(encoder=tiny_bert)
    learner = ActiveLearner(texts, classifier=template)
    learner.teach(range(40), y[:40])
    assert encoded == []
    alone = TextClassifier(encoder=tiny_bert).fit(texts[:40], y[:40], unlabelled=texts)
    assert_allclose(learner.predict_proba(texts), alone.predict_proba(texts), atol=1e-4)
    assert not hasattr(template, "features_")


def test_the_classifier_needs_no_pool_and_does_not_change():
    X = np.random.default_rng(0).normal(size=(30_000, 10))
    learner = ActiveLearner(X)
    with pytest.raises(NotFittedError, match="no labels"):
        learner.predict(X)
    learner.teach(range(20), X[:20, 0] > 0)
    classifier, before = learner.classifier_, learner.predict_proba(X[:9])
    learner.teach(range(20), X[:20, 0] < 0)
    assert not np.allclose(learner.predict_proba(X[:9]), before)
    assert np.array_equal(classifier.predict_proba(X[:9]), before)
    assert len(pickle.dumps(classifier)) < X.nbytes / 10


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"pool": []}, "no rows"),
        ({"pool": "a text"}, "list of texts"),
        ({"strategy": "margin"}, "unknown strategy 'margin'; choose from auto"),
        ({"batch": "best"}, "unknown batch"),
        ({"classes": "abc"}, "list of labels"),
        ({"prices": [1, 2]}, "prices"),
        ({"prices": -1}, "prices"),
        ({"classifier": LogisticRegression()}, "GPClassifier or a TextClassifier"),
        ({"classifier": GPClassifier(sampler="gibbs")}, "unknown sampler"),
    ],
)
def test_bad_settings_are_named_at_once(blobs, options, message):
    with pytest.raises((ValueError, TypeError), match=message):
        ActiveLearner(**{"pool": blobs[0], **options})
