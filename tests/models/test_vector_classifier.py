import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse
from sklearn.datasets import load_digits, make_blobs, make_classification, make_moons
from sklearn.decomposition import PCA
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.model_selection import GridSearchCV, train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import parametrize_with_checks

from activegp import GPClassifier

SAMPLERS = ["matheron", "exact", "laplace"]


@parametrize_with_checks([GPClassifier(sampler=sampler) for sampler in SAMPLERS])
def test_scikit_learns_estimator_checks(estimator, check):
    check(estimator)


def test_works_in_a_pipeline_and_a_grid_search():
    X, y = load_digits(return_X_y=True)
    pipeline = make_pipeline(PCA(20, random_state=0), GPClassifier())
    search = GridSearchCV(pipeline, {"gpclassifier__sampler": SAMPLERS}, cv=2)
    assert search.fit(X[:400], y[:400]).cv_results_["mean_test_score"].min() > 0.8


@pytest.mark.parametrize("sampler", SAMPLERS)
def test_draws_are_probabilities_that_spread_far_from_the_data(sampler):
    X, y = make_moons(200, noise=0.1, random_state=0)
    classifier = GPClassifier(sampler=sampler).fit(X, y)
    draws = classifier.sample_proba(np.vstack([X, [[9, 9]]]), n_draws=200)
    assert draws.shape == (200, 201, 2)
    assert_allclose(draws.sum(2), 1)
    assert (draws.mean(0)[:-1].argmax(1) == y).mean() > 0.97
    assert draws[:, -1, 0].std() > 5 * np.median(draws[:, :-1, 0].std(0))
    assert np.array_equal(classifier.sample_proba(X, 2), classifier.sample_proba(X, 2))


@pytest.mark.parametrize("width", [6, 200])
def test_units_offsets_and_constant_columns_do_not_matter(width):
    X, y = make_classification(160, width, random_state=0)
    scales = 10.0 ** np.linspace(-150, 150, width)
    changed = np.column_stack([(X + 1000) * scales, np.full(160, 0.1)])
    plain, scaled = (GPClassifier().fit(Z[:80], y[:80]).predict_proba(Z[80:]) for Z in (X, changed))
    assert_allclose(plain, scaled, atol=0.02)


def test_irrelevant_columns_are_tuned_out():
    X = np.random.default_rng(0).normal(size=(1300, 20))
    y = X[:, 0] * X[:, 1] > 0
    assert GPClassifier().fit(X[:300], y[:300]).score(X[300:], y[300:]) > 0.85


def test_sparse_word_counts_equal_dense_ones(topic_texts):
    texts, y = topic_texts
    X = TfidfVectorizer(ngram_range=(1, 2)).fit_transform(texts)
    first, second = (GPClassifier().fit(Z[:150], y[:150]) for Z in (X, X.toarray()))
    assert_allclose(first.predict_proba(X), second.predict_proba(sparse.coo_array(X)), atol=1e-9)
    assert first.score(X[150:], y[150:]) > 0.95


@pytest.mark.parametrize("per_class", [1, 4])
def test_150_classes_do_not_collapse(per_class):
    X, y = make_blobs(1500, 160, centers=150, cluster_std=6, random_state=0)
    train, test = train_test_split(
        range(1500), train_size=150 * per_class, stratify=y, random_state=0
    )
    assert GPClassifier().fit(X[train], y[train]).score(X[test], y[test]) > 0.9


def test_probabilities_are_calibrated():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(3000, 3))
    truth = 1 / (1 + np.exp(-2 * X[:, 0] - X[:, 1]))
    proba = GPClassifier().fit(X[:600], rng.random(600) < truth[:600]).predict_proba(X)[:, 1]
    errors = (proba - truth)[proba.argsort()].reshape(15, -1).mean(1)
    assert np.abs(errors).mean() < 0.05


def test_40_000_labels_fit_on_a_bounded_basis(monkeypatch):
    monkeypatch.setattr("activegp.models.latent.MAX_INDUCING", 300)  # to be quick
    X, y = make_moons(42_000, noise=0.2, random_state=0)
    classifier = GPClassifier().fit(X[:40_000], y[:40_000])
    assert classifier.model_.posterior.basis_size == 300
    assert classifier.score(X[40_000:], y[40_000:]) > 0.96


@pytest.mark.parametrize(
    ("options", "y", "message"),
    [
        ({"sampler": "gibbs"}, [0, 1, 1], "unknown sampler 'gibbs'; choose from matheron"),
        ({"random_state": -1}, [0, 1, 1], "random_state"),
        ({}, ["a", "a", "a"], "1 class"),
        ({}, ["a", None, "b"], "None"),
        ({}, [0, 1], "3 rows, but y has 2"),
    ],
)
def test_bad_input_is_named(options, y, message):
    with pytest.raises(ValueError, match=message):
        GPClassifier(**options).fit([[0], [1], [2]], y)
