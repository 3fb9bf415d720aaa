"""What class names and unlabelled rows add, and that they do no harm where they mislead."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose

from activegp import ActiveLearner, GPClassifier, TextClassifier
from activegp.loop.pool import Pool

DESCRIPTIONS = {
    "food": "bread soup rice apple cheese salad",
    "sport": "goal match team race coach ball",
    "weather": "rain snow wind cloud storm sun",
}


@pytest.fixture
def taught(tiny_bert, topic_texts):
    """Makes a learner that has labels of two of the three topics."""
    texts, y = topic_texts
    pool = Pool(texts, TextClassifier(encoder=tiny_bert), seed=0)

    def make(classes, per_class=5):
        learner = ActiveLearner(pool, classes=classes)
        for topic in ("food", "sport"):
            learner.teach(np.flatnonzero(y == topic)[:per_class], [topic] * per_class)
        return learner

    return make


def test_descriptions_teach_a_class_that_has_no_label_yet(taught, topic_texts):
    texts, y = topic_texts
    assert np.mean(taught(None).predict(texts) == y) < 0.7
    classifier = pickle.loads(pickle.dumps(taught(DESCRIPTIONS).classifier_))
    assert classifier.score(texts, y) > 0.9
    assert np.mean(classifier.sample_proba(texts, 32).mean(0).argmax(1) == 2) > 0.25


@pytest.mark.parametrize(
    "classes",
    [
        {"food": DESCRIPTIONS["sport"], "sport": DESCRIPTIONS["food"]},
        {"food": "the same", "sport": "the same"},
    ],
)
def test_names_that_mislead_or_say_nothing_change_nothing(taught, topic_texts, classes):
    texts = topic_texts[0]
    assert_allclose(
        taught(classes).predict_proba(texts), taught(None).predict_proba(texts), atol=1e-3
    )


def test_some_classes_may_have_no_name(taught, topic_texts):
    texts, y = topic_texts
    known = y != "weather"
    learner = taught({"food": DESCRIPTIONS["food"], 7: None})
    assert learner.classes_.tolist() == [7, "food", "sport"]
    assert np.mean(learner.predict(texts)[known] == y[known]) > 0.9


def test_names_mean_nothing_to_vectors():
    X = np.random.default_rng(0).normal(size=(300, 140))
    learners = [ActiveLearner(X, classes=classes) for classes in (None, ["no", "yes"])]
    for learner in learners:
        learner.teach(range(20), np.where(X[:20, 0] > 0, "yes", "no"))
    assert_allclose(*(learner.predict_proba(X) for learner in learners))


def accuracies_without_and_with_unlabelled_rows(X, y, labels):
    learner = ActiveLearner(X, classifier=GPClassifier())
    learner.teach(range(labels), y[:labels])
    model, inputs = learner.classifier_.model_, learner.classifier_.inputs(X[labels:])
    return [np.mean(each.proba(inputs).argmax(1) == y[labels:]) for each in (model.teacher, model)]


def test_unlabelled_rows_steady_a_boundary_between_clusters():
    rng = np.random.default_rng(0)
    y = np.arange(1500) % 2
    X = rng.normal(size=(1500, 200)) + 0.2 * y[:, None]
    plain, helped = accuracies_without_and_with_unlabelled_rows(X, y, labels=16)
    assert helped > plain + 0.01


def test_unlabelled_rows_do_no_harm_where_classes_have_the_same_centroid():
    rng = np.random.default_rng(0)
    corners = rng.choice([-1, 1], size=(1500, 2))
    X = corners @ rng.normal(size=(2, 200)) + 3 * rng.normal(size=(1500, 200))
    plain, helped = accuracies_without_and_with_unlabelled_rows(X, corners.prod(1) > 0, labels=150)
    assert helped > plain - 0.005 > 0.9
