"""The strategies for scikit-activeml and small-text, in those packages' own loops."""

import numpy as np
import pandas as pd
import pytest
import small_text
from skactiveml.classifier import ParzenWindowClassifier, SklearnClassifier
from skactiveml.pool import UncertaintySampling
from sklearn.base import clone
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression

from activegp import GPClassifier
from activegp._strategies import STRATEGIES
from activegp.integrations import skactiveml as for_skactiveml
from activegp.integrations import small_text as for_small_text

CLASSIFIERS = [
    SklearnClassifier(LogisticRegression(), classes=[0, 1, 2]),
    SklearnClassifier(RandomForestClassifier(20, random_state=0), classes=[0, 1, 2]),
    SklearnClassifier(GPClassifier(), classes=[0, 1, 2]),
    ParzenWindowClassifier(classes=[0, 1, 2]),
]


@pytest.mark.parametrize("strategy", STRATEGIES)
@pytest.mark.parametrize("clf", CLASSIFIERS, ids=["linear", "forest", "gp", "parzen"])
def test_scikit_activemls_loop_learns_from_nothing(blobs, clf, strategy):
    X, truth, X_test, y_test = blobs
    qs, y = (
        clone(for_skactiveml.GPSampling(strategy=strategy, random_state=0)),
        np.full(400, np.nan),
    )
    for size in (12, 1, 12):
        rows = qs.query(X, y, clf=clf, batch_size=size)
        y[rows] = truth[rows]
    assert np.isfinite(y).sum() == 25
    assert clone(clf).fit(X, y).score(X_test, y_test) > 0.8


def test_scikit_activeml_ignores_a_named_id_column(blobs):
    table, y = pd.DataFrame(blobs[0]).add_prefix("x"), np.full(400, np.nan)
    y[:20] = blobs[1][:20]

    def choose_rows(rows):
        return for_skactiveml.GPSampling(random_state=0).query(rows, y, batch_size=8).tolist()

    with pytest.warns(UserWarning, match="'order_number' looks like a row id"):
        rows = choose_rows(table.assign(order_number=np.arange(400) ** 2))
    assert rows == choose_rows(table)


@pytest.mark.parametrize("form", ["all", "positions", "rows"])
def test_candidates_and_utilities_follow_scikit_activemls_own_strategy(blobs, form):
    X, truth, X_test, _ = blobs
    y = np.where(np.arange(400) < 30, np.array(["a", "b", "c"])[truth], "none")
    candidates = {"all": None, "positions": np.arange(20, 90), "rows": X_test[:50]}[form]
    clf = SklearnClassifier(LogisticRegression(), missing_label="none")
    asked = {"candidates": candidates, "batch_size": 4, "return_utilities": True}
    theirs = UncertaintySampling(method="margin_sampling", missing_label="none")
    ours = for_skactiveml.GPSampling(batch="top", missing_label="none")
    (expected, reference), (rows, utilities) = (
        qs.query(X, y, clf, **asked) for qs in (theirs, ours)
    )
    assert rows.tolist() == list(expected) == np.nanargmax(utilities, 1).tolist()
    assert np.array_equal(np.isnan(utilities), np.isnan(reference))


class Embedding(small_text.SklearnClassifier):
    """Has the interface of small-text's neural classifiers."""

    def embed(self, data_set, return_proba=False):
        return 2 * data_set.x, self.predict_proba(data_set)


@pytest.mark.filterwarnings("ignore:.*get_flattened_unique_labels:DeprecationWarning")
@pytest.mark.parametrize("strategy", STRATEGIES)
@pytest.mark.parametrize("neural", [False, True])
def test_small_texts_loop_learns_and_leaves_ignored_rows_alone(blobs, strategy, neural, tmp_path):
    X, truth, X_test, y_test = blobs
    factory = small_text.SklearnClassifierFactory(LogisticRegression(), 3)
    if neural:
        factory.new = lambda: Embedding(LogisticRegression(), 3)
    dataset = small_text.SklearnDataset(X, truth, target_labels=np.arange(3))
    learner = small_text.PoolBasedActiveLearner(
        factory, for_small_text.GPSampling(strategy=strategy), dataset
    )
    learner.initialize_data(np.arange(8), truth[:8], indices_ignored=np.arange(8, 200))
    for size in (10, 1, 10):
        rows = learner.query(size)
        assert rows.min() >= 200
        learner.update(truth[rows])
    assert np.mean(learner.classifier.model.predict(X_test) == y_test) > 0.85
    with pytest.raises(small_text.PoolExhaustedException):
        learner.query(200)
    if not neural:
        learner.save(tmp_path / "learner")
        assert len(small_text.PoolBasedActiveLearner.load(tmp_path / "learner").query(3)) == 3
