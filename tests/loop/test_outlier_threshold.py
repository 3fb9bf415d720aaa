import math

import numpy as np
import pytest

from activegp import ActiveLearner, TextClassifier
from activegp.loop.outlier_threshold import compute_outlier_threshold


@pytest.fixture
def topics(topic_texts):
    """Texts of two known topics, their labels, and the texts of an unseen topic."""
    texts, y = map(np.array, topic_texts)
    return texts[y != "sport"].tolist(), y[y != "sport"], texts[y == "sport"].tolist()


@pytest.fixture
def fit_detector(tiny_bert):
    def fit(pool, rows, labels):
        learner = ActiveLearner(pool, classifier=TextClassifier(encoder=tiny_bert))
        learner.teach(rows, labels)
        prepared = learner._pool.prepared
        threshold = compute_outlier_threshold(prepared, learner._log, learner._refitter, 0)
        return threshold, lambda texts: learner.classifier_.outlier_score(texts) > threshold

    return fit


@pytest.mark.parametrize("rows", [slice(0, None, 3), slice(120)], ids=["scattered", "contiguous"])
def test_appended_rows_of_an_unseen_class_stay_flagged(rows, topics, fit_detector):
    known, labels, unseen = topics
    indices = np.arange(len(known) - 5)[rows]
    threshold, is_outlier = fit_detector(known + unseen, indices, labels[indices])
    assert threshold == pytest.approx(fit_detector(known, indices, labels[indices])[0])
    assert is_outlier(unseen).mean() > 0.8
    assert is_outlier(np.delete(known, indices).tolist()).mean() < 0.1


def test_interleaved_rows_of_an_unseen_class_are_flagged(topics, fit_detector):
    known, labels, unseen = topics
    pool = [text for pair in zip(known, unseen, strict=False) for text in pair]
    _, is_outlier = fit_detector(pool, range(0, 160, 2), labels[:80])
    assert is_outlier(unseen).mean() > 0.8


def test_copies_of_labelled_rows_do_not_lower_the_threshold(topics, fit_detector):
    known, labels, _ = topics
    pool, pool_labels = np.repeat(known[:80], 4).tolist(), np.repeat(labels[:80], 4)
    _, is_outlier = fit_detector(pool, range(0, 320, 2), pool_labels[::2])
    assert is_outlier(known[80:]).mean() < 0.1


def test_too_few_rows_give_no_threshold(topics, fit_detector):
    known, labels, _ = topics
    assert fit_detector(known[:20], range(6), labels[:6])[0] == math.inf
