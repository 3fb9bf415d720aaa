import numpy as np
import pytest
from sklearn.exceptions import NotFittedError
from sklearn.metrics import roc_auc_score

from activegp import ActiveLearner, GPClassifier, TextClassifier
from activegp.models.tuning.recipes import HEADS


def auroc(classifier, usual, strange):
    scores = np.concatenate([classifier.outlier_score(rows) for rows in (usual, strange)])
    return roc_auc_score([0] * len(usual) + [1] * len(strange), scores)


@pytest.mark.parametrize("head", HEADS)
def test_texts_on_an_unknown_topic_score_high(head, tiny_bert, topic_texts):
    texts, y = np.array(topic_texts[0]), topic_texts[1]
    known = np.flatnonzero(y != "sport")
    classifier = TextClassifier(encoder=tiny_bert, head=head).fit(texts[known[:99]], y[known[:99]])
    assert auroc(classifier, texts[known[99:]], texts[y == "sport"]) > 0.95
    assert classifier.outlier_score([]).shape == (0,)
    with pytest.warns(UserWarning, match="no text"):
        assert classifier.outlier_score(["goal", None])[1] == 0


@pytest.mark.parametrize("width", [4, 200])
def test_vectors_between_and_beyond_the_classes_score_high(width):
    rng, y = np.random.default_rng(0), np.arange(400) % 2
    X = rng.normal(size=(400, width)) + 8 * y[:, None] * (np.arange(width) % 2)
    classifier = GPClassifier().fit(X[:300], y[:300])
    between = rng.normal(size=(50, width)) + 4 * (np.arange(width) % 2)
    assert auroc(classifier, X[300:], between) > 0.9
    assert auroc(classifier, X[300:], 4 * X[300:]) > 0.98


def test_a_learners_score_follows_its_labels():
    X = np.random.default_rng(0).normal(size=(300, 2)) + 9 * (np.arange(300)[:, None] // 100)
    learner = ActiveLearner(X)
    learner.teach(np.arange(80, 120), np.arange(80, 120) // 100)
    before = learner.classifier_.outlier_score(X[250:])
    learner.teach(np.arange(200, 220), [2] * 20)
    assert learner.classifier_.outlier_score(X[250:]).mean() < before.mean() / 2


@pytest.mark.parametrize("classifier", [GPClassifier(), TextClassifier()])
def test_it_needs_a_fit(classifier):
    with pytest.raises(NotFittedError):
        classifier.outlier_score([[1]])
