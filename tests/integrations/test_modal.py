"""Where scikit-learn still suits modAL, these run on modAL's own learners as well as on ours."""

import inspect
import pickle

import modAL
import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.base import clone
from sklearn.compose import make_column_transformer
from sklearn.ensemble import (
    AdaBoostClassifier,
    BaggingClassifier,
    HistGradientBoostingClassifier,
    RandomForestClassifier,
)
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder
from sklearn.svm import LinearSVC
from sklearn.utils import check_X_y

from activegp import GPClassifier, TextClassifier
from activegp.acquisition import epistemic
from activegp.integrations import modal
from activegp.integrations.modal import auto_sampling, epistemic_sampling, sampling
from activegp.models.vector_features import VectorFeatures

UNTOUCHED_WORKS = "force_all_finite" in inspect.signature(check_X_y).parameters
STRATEGIES = [getattr(modal, name) for name in modal.__all__ if name.endswith("_sampling")]
ESTIMATORS = [
    GPClassifier(),
    LogisticRegression(),
    LinearSVC(),
    RandomForestClassifier(20, random_state=0),
    BaggingClassifier(max_features=3, random_state=0),
    AdaBoostClassifier(random_state=0),
]

pytestmark = pytest.mark.filterwarnings("ignore:'force_all_finite' was renamed:FutureWarning")


@pytest.fixture(params=["ours", "untouched"] if UNTOUCHED_WORKS else ["ours"])
def route(request):
    return {"ours": modal, "untouched": modAL}[request.param]


def label(learner, X, y, sizes):
    """The loop of modAL's tutorials, which shrinks the pool."""
    left = np.arange(len(y))
    for size in sizes:
        pool = [X[row] for row in left] if isinstance(X, list) else X[left]
        rows, chosen = learner.query(pool, n_instances=size)
        assert len(set(rows)) == len(rows) == size
        learner.teach(chosen, y[left[rows]])
        left = np.delete(left, rows)
    return learner


@pytest.mark.parametrize("estimator", ESTIMATORS, ids=lambda e: type(e).__name__)
@pytest.mark.parametrize("strategy", STRATEGIES, ids=lambda s: s.__name__)
def test_every_strategy_teaches_every_classifier_from_nothing(route, strategy, estimator, blobs):
    X, y, X_test, y_test = blobs
    learner = route.ActiveLearner(clone(estimator), strategy)
    assert label(learner, X, y, [15, 1, 2, 12]).score(X_test, y_test) > 0.75


def test_a_forests_members_are_its_draws_and_boosted_ones_are_not(route, blobs):
    X, y, pool, _ = blobs
    names = np.array(["c", "a", "b"])[y]
    forest = RandomForestClassifier(20, min_samples_leaf=3, random_state=0)
    learner = route.ActiveLearner(forest, epistemic_sampling, X[:40], names[:40])
    rows, _, scores = learner.query(pool, n_instances=5, batch="top", return_metrics=True)
    expected = epistemic([tree.predict_proba(pool) for tree in forest.estimators_])
    assert np.allclose(scores, np.sort(expected)[::-1][:5])
    assert np.allclose(scores, expected[rows])
    boosted, linear = (
        epistemic_sampling(route.ActiveLearner(model, sampling, X[:40], y[:40]), pool, 5)[0]
        for model in (AdaBoostClassifier(), LinearSVC())
    )
    assert boosted.tolist() == linear.tolist()  # both by the GP beside them


def test_a_committees_members_are_its_draws_though_they_know_other_classes(route, blobs):
    X, y, pool, _ = blobs
    parts = [np.flatnonzero(y != missing)[:20] for missing in range(3)]
    members = [route.ActiveLearner(LogisticRegression(), sampling, X[p], y[p]) for p in parts]
    committee = route.Committee(members, epistemic_sampling)
    rows, _ = committee.query(pool, n_instances=2, batch="top")
    expected = epistemic(committee.vote_proba(pool).transpose(1, 0, 2))
    assert rows.tolist() == np.argsort(-expected)[:2].tolist()
    committee.teach(pool[rows], np.array([0, 1]))
    assert len(members[0].y_training) == 22


def test_texts_go_to_our_classifier_or_through_a_pipeline(route, tiny_bert, topic_texts, encoded):
    texts, y = topic_texts
    words = make_pipeline(TfidfVectorizer(), LogisticRegression())
    for estimator in (words, TextClassifier(encoder=tiny_bert)):
        assert not encoded
        learner = label(route.ActiveLearner(estimator, auto_sampling), texts, y, [12, 12, 12])
        assert learner.score(texts, y) > 0.75


def test_sparse_rows_and_copies(route, blobs):
    X, y = sparse.csr_matrix(np.tile(blobs[0][:30], (8, 1))), np.tile(blobs[1][:30], 8)
    learner = label(route.ActiveLearner(LogisticRegression(), auto_sampling), X, y, [12, 12])
    assert len(np.unique(learner.X_training.toarray(), axis=0)) == 24


def test_a_batch_is_what_is_left(route, blobs):
    learner = route.ActiveLearner(LogisticRegression(), auto_sampling)
    assert sorted(learner.query(blobs[0][:3], n_instances=9)[0]) == [0, 1, 2]
    assert len(learner.query(blobs[0][:0], n_instances=9)[0]) == 0


def test_features_are_made_once_and_not_pickled(blobs, monkeypatch):
    fits, fit = [], VectorFeatures.fit
    monkeypatch.setattr(VectorFeatures, "fit", lambda *given: fits.append(1) or fit(*given))
    learner = label(modal.ActiveLearner(LogisticRegression(), auto_sampling), *blobs[:2], [9] * 3)
    assert len(fits) == 1
    assert len(pickle.dumps(learner)) < 5000
    assert len(pickle.loads(pickle.dumps(learner)).query(blobs[2], n_instances=4)[0]) == 4


def test_our_route_takes_frames_and_series_by_position(blobs):
    index = np.random.default_rng(0).permutation(400) // 2
    frame = pd.DataFrame(blobs[0], index, list("abcd")).assign(e=["x", "y"] * 200)
    frame.iloc[::7, 1], y = np.nan, pd.Series(blobs[1], index)
    encode = make_column_transformer((OneHotEncoder(), ["e"]), remainder="passthrough")
    trees = HistGradientBoostingClassifier(min_samples_leaf=2, max_iter=5)
    for estimator, X in [
        (make_pipeline(encode, trees), frame),
        (trees, frame.astype({"e": "category"})),
    ]:
        learner = modal.ActiveLearner(clone(estimator), auto_sampling)
        for _ in range(2):
            rows, chosen = learner.query(X, n_instances=10)
            assert chosen.equals(X.iloc[rows])
            learner.teach(chosen, y.iloc[rows], bootstrap=False)
        assert (len(learner.X_training), len(learner.y_training)) == (20, 20)


def test_our_route_keeps_labels_of_one_class_and_serves_modals_own_strategies(blobs):
    X, y, X_test, y_test = blobs
    learner = label(modal.ActiveLearner(LogisticRegression(), auto_sampling), X, y, [1] * 12)
    assert learner.score(X_test, y_test) > 0.75
    learner.query_strategy = modAL.uncertainty.margin_sampling
    assert len(label(learner, X_test, y_test, [2]).y_training) == 14


def test_a_model_whose_labels_are_unknown_is_asked_for_its_own_doubt(blobs):
    model = LogisticRegression().fit(*blobs[:2])
    rows, _ = modal.max_prob_sampling(model, blobs[2], 3, batch="top")
    assert rows.tolist() == model.predict_proba(blobs[2]).max(1).argsort()[:3].tolist()


@pytest.mark.parametrize("is_fitted", [False, True])
def test_an_id_column_changes_no_pick(blobs, is_fitted):
    table, y = pd.DataFrame(blobs[0][:100]).add_prefix("x"), blobs[1][:100]
    table = pd.concat([table[:10]] * 5 + [table[50:]], ignore_index=True)

    def choose_rows(rows, **options):
        classifier = GPClassifier(**options)
        return auto_sampling(
            classifier.fit(rows[50:], y[50:]) if is_fitted else classifier, rows, 30
        )

    expected = choose_rows(table)[0].tolist()
    assert choose_rows(table.assign(z=np.sort(y)), id_columns=["z"])[0].tolist() == expected
    with pytest.warns(UserWarning, match="'order_number' looks like a row id"):
        assert choose_rows(table.assign(order_number=np.arange(100) ** 2))[0].tolist() == expected
