"""The features follow the content of the columns, and not their count or order."""

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import sparse
from scipy.stats import lognorm, norm

from activegp import GPClassifier
from activegp.models.column_weights import ColumnWeights
from activegp.models.vector_features import VectorFeatures

ROW_COUNT, TRAINING_COUNT = 600, 150


def make_continuous(rng, width):
    X = rng.normal(size=(width, ROW_COUNT)).T
    return X, X[:, 0] > X[:, 1]


def make_one_hot(rng, width):
    age, income = rng.integers(18, 80, ROW_COUNT), rng.lognormal(10, 0.6, ROW_COUNT)
    indicators = np.eye(width - 2)[rng.integers(width - 2, size=ROW_COUNT)]
    return np.column_stack([age, income, indicators]), age / 30 + np.log(income) > 11.6


def make_counts(rng, width, rate=0.1):
    y = rng.integers(2, size=ROW_COUNT)
    rates = np.full((ROW_COUNT, width), rate)
    rates[:, :60] *= np.where(np.arange(60) % 2 == y[:, None], 2, 0.1)
    return rng.poisson(rates.T).T, y


def make_embeddings(rng, width):
    y = rng.integers(4, size=ROW_COUNT)
    latent = 3.5 * np.eye(16)[y] + rng.normal(size=(ROW_COUNT, 16))
    return latent @ rng.normal(size=(width, 16)).T + 3 * rng.normal(size=(ROW_COUNT, width)), y


def make_embeddings_with_age(rng, width):
    age = rng.integers(18, 80, ROW_COUNT)
    X, y = make_embeddings(rng, width - 1)
    return np.column_stack([X, age]), np.where(age > 55, 4, y)


def compute_accuracy(X, y):
    classifier = GPClassifier().fit(X[:TRAINING_COUNT], y[:TRAINING_COUNT])
    return classifier.score(X[TRAINING_COUNT:], y[TRAINING_COUNT:])


def fit_features(X):
    return VectorFeatures.fit(X, np.arange(X.shape[1]), 0)


@pytest.mark.parametrize(
    "make_data",
    [make_continuous, make_one_hot, make_counts, make_embeddings, make_embeddings_with_age],
)
def test_accuracy_holds_as_columns_are_added(make_data):
    accuracies = [
        compute_accuracy(*make_data(np.random.default_rng(0), width)) for width in (128, 129, 300)
    ]
    assert abs(accuracies[1] - accuracies[0]) < 0.03
    assert min(accuracies) > 0.85


def test_column_order_and_row_order_do_not_matter():
    rng = np.random.default_rng(0)
    X, y = make_one_hot(rng, 132)
    rows, columns = X[:TRAINING_COUNT, 1].argsort(), rng.permutation(132)
    expected = GPClassifier().fit(X[:TRAINING_COUNT], y[:TRAINING_COUNT]).predict_proba(X)
    reordered = GPClassifier().fit(X[rows][:, columns], y[rows])
    assert_allclose(reordered.predict_proba(X[:, columns]), expected, atol=0.02)


def summarize_weights(X):
    weights = ColumnWeights.compute(X, 0)
    return (
        weights.quantile_weight,
        weights.lsa_weight,
        weights.embedding_weight,
        weights.trend_weight,
    )


@pytest.mark.parametrize(("distribution", "max_width"), [(norm, 300), (lognorm(2), 1100)])
def test_no_column_count_makes_a_weight_jump(distribution, max_width):
    column = distribution.ppf(np.linspace(0.01, 0.99, 20))[:, None]
    summaries = [summarize_weights(np.tile(column, width)) for width in range(1, max_width)]
    assert np.ptp(summaries, axis=0)[[0, 2, 3]].tolist() == [1, 1, 1]
    assert abs(np.diff(summaries, axis=0)).max() < 0.03


def test_no_sparsity_makes_a_weight_jump():
    ranks = np.arange(400)[:, None].repeat(70, 1)
    summaries = [summarize_weights(ranks < nonzero_count) for nonzero_count in range(1, 240)]
    assert np.ptp(summaries, axis=0)[1] > 0.8
    assert abs(np.diff(summaries, axis=0)).max() < 0.1


def test_wide_inputs_get_few_features():
    rng = np.random.default_rng(0)
    embeddings = rng.normal(size=(400, 384))
    embeddings[:, 7] = 1e-9 * rng.exponential(size=400)  # a dead coordinate
    inputs = fit_features(embeddings).transform(embeddings)
    assert (inputs.shape[1], inputs.dtype) == (384 + 64 + 128, torch.float32)
    counts = sparse.random_array((400, 2**17), density=4e-5, rng=rng, format="csr")
    features = fit_features(counts)
    assert features.transform(counts).shape[1] < 300
    assert len(features.lsa.axes) <= counts.nnz


@given(st.integers(0, 2**32), st.integers(1, 30), st.integers(1, 40), st.floats(0, 1))
def test_features_are_finite_and_independent_of_storage(seed, row_count, width, density):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(row_count, width)) * (rng.random((row_count, width)) < density)
    dense, stored = (fit_features(matrix).transform(matrix) for matrix in (X, sparse.csr_array(X)))
    assert dense.shape[1] > 0
    assert dense.isfinite().all()
    assert_allclose(dense, stored, atol=1e-5)
