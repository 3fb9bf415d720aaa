import math
import pickle
from concurrent.futures import ThreadPoolExecutor
from functools import cache

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import expit
from torch.testing import assert_close

from activegp import TextClassifier
from activegp.acquisition import epistemic, expected_entropy, max_prob
from activegp.encoders.trainee import Trainee
from activegp.models.tuning.due import DUE
from activegp.models.tuning.heads import SPECTRAL_BOUND, bound_in_place
from activegp.models.tuning.laplace_heads import SNGP
from activegp.models.tuning.objective import Start, contrastive_loss
from activegp.models.tuning.recipes import HEADS, RECIPES
from activegp.models.tuning.training import hold_out

TUNED = HEADS[1:]


@pytest.fixture(scope="module")
def fitted(tiny_bert, topic_texts):
    @cache
    def fit(head, binary=False, recipe="default"):
        texts, y = topic_texts
        classifier = TextClassifier(encoder=tiny_bert, head=head, recipe=recipe)
        return classifier.fit(texts[:100], (y == "food" if binary else y)[:100])

    return fit


def clusters(n_classes, recipe):
    codes = np.arange(120) % n_classes
    noise = torch.randn(120, 16, generator=torch.Generator().manual_seed(0))
    return Start(noise + 4 * torch.eye(16)[codes], codes, 120, RECIPES[recipe], 0)


@pytest.mark.parametrize("binary", [False, True])
@pytest.mark.parametrize("head", HEADS)
def test_every_head_learns_and_draws_for_every_score(head, binary, fitted, topic_texts):
    texts, y = topic_texts[0][100:], topic_texts[1][100:]
    classifier = fitted(head, binary)
    assert classifier.score(texts, y == "food" if binary else y) > 0.9
    proba, draws = classifier.predict_proba(texts), classifier.sample_proba(texts, 200)
    assert draws.shape == (200, *proba.shape) == (200, 200, 2 if binary else 3)
    assert_allclose(proba.sum(1), 1)
    assert_allclose(draws.mean(0), proba, atol=1e-5)
    for score in (expected_entropy, epistemic, max_prob):
        assert score(draws).min() >= 0 < score(draws).max()
    assert_allclose(classifier.predict_proba(texts[3:4]), proba[3:4], atol=1e-3)
    assert classifier.predict_proba([]).shape == (0, proba.shape[1])
    assert_allclose(pickle.loads(pickle.dumps(classifier)).predict_proba(texts), proba, atol=1e-6)


@pytest.mark.parametrize("head", HEADS)
def test_the_variance_of_a_probability_is_that_of_its_draws(head, fitted, topic_texts):
    classifier, texts = fitted(head), ["rain soup goal", "rice team", "sun bread", "the a"]
    model, inputs = classifier.model_, classifier.inputs(texts)
    draws = model.softmax(model.posterior.sample(inputs, 2048, random_state=0))
    drawn = draws[:, np.arange(len(texts)), model.proba(inputs).argmax(1)].var(0)
    assert_allclose(model.variance(inputs, 0), drawn, rtol=0.35)


@pytest.mark.parametrize("head", TUNED)
def test_training_changes_the_encoder_and_the_original_stays(head, fitted, tiny_bert):
    tuned, frozen = fitted(head).tuning_.encoder, fitted("gp")._encoder
    assert not torch.allclose(tuned.encode(["sun"])[0], frozen.encode(["sun"])[0], atol=0.01)
    assert frozen.tuned == {}


@pytest.mark.parametrize(("head", "recipe"), [("tuned", "default"), ("due", "thesis")])
def test_a_seed_fixes_the_training_and_nothing_global_moves(head, recipe, tiny_bert, topic_texts):
    def proba(seed):
        options = {"head": head, "recipe": recipe, "random_state": seed}
        classifier = TextClassifier(encoder=tiny_bert, **options)
        return classifier.fit(*(part[:60] for part in topic_texts)).predict_proba(["rain soup"])

    state = torch.get_rng_state()
    first = proba(1)
    assert torch.get_rng_state().equal(state)
    with torch.random.fork_rng(), torch.no_grad():
        torch.manual_seed(99)
        assert_array_equal(proba(1), first)
    assert not np.array_equal(proba(2), first)


@pytest.mark.parametrize("head", TUNED)
@pytest.mark.parametrize(
    ("texts", "y"),
    [
        (["rain and snow", "soup and rice"], [1, 2]),
        (["rain"] * 30 + ["soup"] * 30 + ["goal"], [1] * 30 + [2] * 30 + [3]),
        (["rain " * 300, "soup " * 200], [1, 2]),
    ],
    ids=["two rows", "copies and a lone class", "long texts"],
)
def test_awkward_training_sets(head, texts, y, tiny_bert):
    classifier = TextClassifier(encoder=tiny_bert, head=head).fit(texts, y)
    assert classifier.predict(["rain", "soup"]).tolist() == [1, 2]
    assert classifier.outlier_score(["team race"]) > classifier.outlier_score(texts[:1])


@pytest.mark.parametrize("head", TUNED)
def test_as_many_classes_as_rows_in_a_batch(head, tiny_bert):
    words = [first + second for first in "bcdf" for second in "ghjklmnp"]
    texts = [f"{word} {word} {filler}" for word in words for filler in ("the", "is", "and", "bad")]
    classifier = TextClassifier(encoder=tiny_bert, head=head).fit(texts, np.repeat(words, 4))
    assert classifier.score([f"{word} {word}" for word in words], words) > 0.8


@pytest.mark.parametrize("head", ["tuned", "sngp"])
def test_an_interrupted_training_leaves_the_last_model(head, fitted, topic_texts, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    classifier, (texts, y) = fitted(head), topic_texts
    before = classifier.predict_proba(texts)
    monkeypatch.setattr(Trainee, "__call__", interrupt)
    with pytest.raises(KeyboardInterrupt):
        classifier.fit(texts[200:], y[200:] == "food")
    assert_array_equal(classifier.predict_proba(texts), before)


def test_a_refit_with_another_head_keeps_nothing_of_the_last(tiny_bert, topic_texts, fitted):
    texts, y = (part[:100] for part in topic_texts)
    classifier = TextClassifier(encoder=tiny_bert, head="linear").fit(texts, y)
    classifier.set_params(head="gp").fit(texts, y)
    assert_allclose(classifier.outlier_score(texts), fitted("gp").outlier_score(texts), atol=0.01)


def test_training_shows_progress(tiny_bert, topic_texts, capsys):
    TextClassifier(encoder=tiny_bert, head="linear", recipe="thesis").fit(*topic_texts)
    assert "Training linear on 300 labels" in capsys.readouterr().err


def test_bad_options_are_named():
    with pytest.raises(ValueError, match="unknown recipe"):
        TextClassifier(recipe="quick").fit(["a", "b"], [0, 1])
    with pytest.raises(ValueError, match="thesis recipe is for linear, sngp, due, not gp"):
        TextClassifier(recipe="thesis").fit(["a", "b"], [0, 1])


@pytest.mark.parametrize("recipe", RECIPES)
@pytest.mark.parametrize("head", ["sngp", "due"])
def test_the_dense_layer_is_within_its_bound(head, recipe, fitted):
    weight = fitted(head, recipe=recipe).tuning_.view.weight
    assert 0.5 < np.linalg.norm(weight, 2) <= SPECTRAL_BOUND + 1e-5


@pytest.mark.parametrize(("norm", "bounded"), [(0.5, 0.5), (3.0, SPECTRAL_BOUND)])
def test_the_bound_rescales_only_what_exceeds_it(norm, bounded):
    weight = torch.tensor([norm, 0.1]).diag()
    bound_in_place(weight, torch.tensor(norm))
    assert_close(weight.diag(), torch.tensor([bounded, 0.1 * bounded / norm]))


def test_published_sngp_has_bare_features_and_a_summed_precision():
    start = clusters(2, "thesis")
    head = SNGP(start)
    inputs = head.pooler()(start.vectors).double()
    features = head._basis(inputs).numpy()
    squares = torch.cdist(inputs, inputs).square().numpy() * 0.05**2 * 768 / 16
    assert_allclose(features @ features.T / 1024, np.exp(-squares / 2), atol=0.06)
    covariance = np.linalg.inv(np.eye(2048) + features[:100].T @ features[:100])
    mean, variance = head.posterior(inputs[:100]).marginals(inputs)
    assert_allclose(mean, features @ head._weights.detach().numpy().T, atol=1e-6)
    assert_allclose(variance[:, 0], np.sum(features @ covariance * features, 1), rtol=1e-6)


def test_sngp_predicts_by_the_mean_field(fitted, topic_texts):
    classifier, texts = fitted("sngp", True, "thesis"), topic_texts[0][100:120]
    mean, variance = classifier.model_.posterior.marginals(classifier.inputs(texts))
    expected = expit(mean.numpy() / np.sqrt(1 + math.pi / 8 * variance.numpy()))
    assert_allclose(classifier.predict_proba(texts)[:, 1:], expected, atol=1e-6)


@pytest.mark.parametrize("recipe", RECIPES)
@pytest.mark.parametrize("n_classes", [2, 12])
def test_due_has_the_posterior_that_gpytorch_has(n_classes, recipe):
    start = clusters(n_classes, recipe)
    head = DUE(start)
    optimiser = torch.optim.Adam(head.groups(1e-3))
    for _ in range(30):
        optimiser.zero_grad()
        with torch.random.fork_rng():
            head.loss(start.vectors, torch.from_numpy(start.codes)).backward()
        optimiser.step()
    inputs = head.pooler()(start.vectors)
    posterior = head.posterior(inputs)
    mean, variance = posterior.marginals(inputs)
    expected = head._gp.eval()(inputs)
    assert posterior.basis_size == max(10, n_classes)
    assert_close(mean, expected.mean.T, atol=1e-3, rtol=1e-3)
    assert_close(variance, expected.variance.T, atol=1e-3, rtol=1e-3)
    predicted = mean[:, 0] > 0 if n_classes == 2 else mean.argmax(1)
    assert np.mean(predicted.numpy() == start.codes) > 0.8


def test_the_contrastive_loss_on_paper():
    """Rows 0 and 1 are alike and at right angles; row 2 has no partner and equals row 0."""
    vectors, codes = torch.tensor([[1.0, 0], [0, 1], [1, 0]]), torch.tensor([0, 0, 1])
    expected = (math.log(1 + math.exp(10)) + math.log(2)) / 2
    assert float(contrastive_loss(vectors, codes)) == pytest.approx(expected)
    assert contrastive_loss(vectors, torch.arange(3)) == 0


@given(
    st.lists(st.tuples(st.integers(0, 200), st.booleans()), min_size=1, max_size=150), st.booleans()
)
def test_held_out_rows_have_no_copy_in_training_and_cost_no_class(rows, audits):
    numbers, reserved = np.array(rows).T
    codes, reserved = numbers % 7, reserved.astype(bool) & audits
    held = hold_out([f"text {number}" for number in numbers], codes, reserved, 0)
    assert held[reserved].all()
    assert not set(numbers[held]) & set(numbers[~held])
    assert set(codes[~held]) == set(codes[~np.isin(numbers, numbers[reserved])])


@pytest.mark.parametrize(("labels", "held"), [(100, 10), (20_000, 500)])
def test_a_tenth_is_held_out_up_to_a_limit(labels, held):
    rows = np.arange(labels)
    assert hold_out(list(map(str, rows)), rows % 2, rows < 0, 0).sum() == held


def test_concurrent_trainings_with_dropout_are_reproducible(tiny_bert, topic_texts):
    texts, y = topic_texts

    def fit_and_predict(_):
        classifier = TextClassifier(encoder=tiny_bert, head="linear", recipe="thesis")
        return classifier.fit(texts, y).predict_proba(texts[:5])

    expected, state = fit_and_predict(None), torch.get_rng_state()
    with ThreadPoolExecutor(3) as threads:
        assert_allclose(list(threads.map(fit_and_predict, range(3))), [expected] * 3, atol=1e-7)
    assert torch.equal(torch.get_rng_state(), state)
