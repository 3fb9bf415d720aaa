import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.optimize import brentq
from scipy.special import expit, softmax

from activegp import ActiveLearner, GPClassifier
from activegp.models.draw_centering import center_draws

RNG = np.random.default_rng(0)
X = RNG.normal(size=(300, 4))
Y = np.digitize(X[:, 0] + RNG.normal(size=300) / 2, [-1.3, 0.8])


@given(
    st.integers(0, 2**32),
    st.integers(1, 20),
    st.sampled_from([0, 1, 30, 1000]),
    st.sampled_from([0, 1, 30, 1000]),
    st.sampled_from([np.float32, np.float64]),
)
def test_centered_draws_are_probabilities_with_the_expected_mean(
    seed, class_count, mean_scale, draw_scale, dtype
):
    rng = np.random.default_rng(seed)
    logits = mean_scale * rng.normal(size=(5, class_count))
    draws = softmax(logits + draw_scale * rng.normal(size=(32, 5, class_count)), axis=2)
    centered = center_draws(draws.astype(dtype), softmax(logits, axis=1))
    assert centered.min() >= 0
    assert_allclose(centered.sum(2), 1, atol=1e-5)
    assert_allclose(centered.mean(0), softmax(logits, axis=1), atol=1e-5)


def test_centering_shifts_the_log_odds_of_all_draws_equally():
    log_odds = np.random.default_rng(0).normal(-2, 1.5, 64)
    shift = brentq(lambda shift: expit(log_odds + shift).mean() - expit(-2), -9, 9)
    draws = np.stack([expit(log_odds), expit(-log_odds)], axis=1)[:, None]
    centered = center_draws(draws, expit([[-2, 2]]))
    assert_allclose(centered[:, 0, 0], expit(log_odds + shift), atol=1e-3)


@pytest.mark.parametrize("sampler", ["matheron", "exact", "laplace"])
def test_draws_average_to_predict_proba(sampler):
    classifier = GPClassifier(sampler=sampler).fit(X[:60], Y[:60])
    draws = classifier.sample_proba(X)
    assert_allclose(draws.mean(0), classifier.predict_proba(X), atol=1e-9)
    assert draws.std(0).mean() > 0.02


def test_single_draws_vary_and_are_unbiased():
    classifier = GPClassifier().fit(X[:30], Y[:30])
    draws = np.concatenate([classifier.sample_proba(X, 1, random_state=seed) for seed in range(30)])
    prevalence, expected = draws.mean(1), classifier.predict_proba(X).mean(0)
    assert draws.std(0).mean() > 0.02
    assert (abs(prevalence.mean(0) - expected) < 3 * prevalence.std(0) / np.sqrt(30)).all()


@pytest.mark.parametrize(
    ("sampler", "label_count"),
    [("matheron", 40), ("matheron", 200), ("exact", 40), ("laplace", 40)],
)
def test_a_strategys_draws_average_to_predict_proba(sampler, label_count):
    means = []

    def record_mean(draws):
        means.append(draws.mean(0))
        return draws[0, :, 0]

    classifier = GPClassifier(sampler=sampler)
    learner = ActiveLearner(X, classifier=classifier, strategy=record_mean, batch="top")
    learner.teach(range(label_count), Y[:label_count])
    learner.query(1)
    assert_allclose(np.concatenate(means), learner.predict_proba(X[label_count:]), atol=1e-3)
