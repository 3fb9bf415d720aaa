from dataclasses import replace
from itertools import count

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from activegp import ActiveLearner, TextClassifier, load
from activegp._strategies import STRATEGIES
from activegp.loop import retuning
from activegp.loop.log import Asked, Labelled, Log, Undone
from activegp.models.tuning import blend, fitting
from activegp.models.tuning.recipes import HEADS
from activegp.models.tuning.weighing import Mix


@pytest.fixture
def noisy(topic_texts):
    """A fifth of the labels are drawn at random, so that no model is ever sure."""
    (texts, y), rng = topic_texts, np.random.default_rng(0)
    return texts, np.where(rng.random(len(y)) < 0.2, rng.permutation(y), y)


@pytest.fixture
def trainings(monkeypatch):
    """The texts of each training during the test."""
    seen, train = [], fitting.train
    monkeypatch.setattr(
        fitting,
        "train",
        lambda encoder, texts, *rest: seen.append(texts) or train(encoder, texts, *rest),
    )
    return seen


@pytest.fixture
def dominant_tuning(monkeypatch):
    """On noisy labels, the tuned GP would otherwise get too little weight to affect a result."""
    monkeypatch.setattr(blend, "weigh", lambda *_: Mix(0.7, 1.0))


@pytest.fixture
def learner_on(tiny_bert):
    def make(texts, head="gp", sampler="matheron", fine_tune=True, **options):
        classifier = TextClassifier(encoder=tiny_bert, head=head, sampler=sampler)
        return ActiveLearner(texts, classifier=classifier, fine_tune=fine_tune, **options)

    return make


@pytest.mark.parametrize("strategy", ["auto", "random"])
def test_it_retunes_as_labels_double_and_never_on_audit_rows(
    strategy, noisy, learner_on, trainings
):
    texts, y = noisy
    learner = learner_on(texts[:250], strategy=strategy)
    history = learner.run(y.__getitem__, budget=175, test=(texts[250:], y[250:]))
    asks = [event for event in learner.log_ if isinstance(event, Asked)]
    audited = {texts[ask.row] for ask in asks if ask.reason == "audit"}
    assert (len(audited), list(map(len, trainings))) == (35, [40, 80])
    assert audited.isdisjoint(trainings[0] + trainings[1])
    assert history[-1].accuracy == np.mean(learner.predict(texts[250:]) == y[250:]) > 0.7
    assert learner.estimate().audits == 35


@pytest.mark.usefixtures("dominant_tuning")
def test_the_estimate_counts_errors_that_the_encoder_cannot_have_learnt(topic_texts, learner_on):
    """Exactly every fourth audit label and every fourth other label is wrong."""
    texts, y = topic_texts
    learner, counters = learner_on(texts), {True: count(), False: count()}
    for _ in range(2):
        for row in learner.query(80):
            is_wrong = next(counters[learner._log.asked[row] == "audit"]) % 4 == 0
            learner.teach([row], [y[y != y[row]][row % 100] if is_wrong else y[row]])
    rest = learner.unlabelled_
    expected = 0.75 * np.mean(learner.predict(np.array(texts)[rest]) == y[rest])
    assert learner.classifier_.tuning_ is not None
    assert learner.estimate().accuracy == pytest.approx(expected, abs=0.07)


@pytest.mark.usefixtures("dominant_tuning")
@pytest.mark.parametrize(
    ("head", "sampler"),
    [*((head, "matheron") for head in HEADS[1:]), ("tuned", "exact"), ("tuned", "laplace")],
)
def test_every_strategy_picks_uncertain_rows_with_every_head(head, sampler, noisy, learner_on):
    texts, y = noisy
    pool = learner_on(texts, head, sampler, fine_tune=False)._pool
    learner = ActiveLearner(pool)
    learner.teach(range(50), y[:50])
    assert learner.classifier_.tuning_ is not None
    second, confidence = np.sort(learner.predict_proba(texts))[:, -2:].T

    def query_rows(strategy, diverse):
        """One learner serves every strategy, so as to train only once."""
        learner._asker = replace(learner._asker, strategy=strategy, diverse=diverse)
        untouched = [row for row in range(50, len(texts)) if row not in learner._log.asked]
        return untouched, learner.query(10).tolist()

    for strategy, certainty in {"auto": confidence - second, "max-prob": confidence}.items():
        untouched, rows = query_rows(strategy, diverse=False)
        assert_allclose(certainty[rows], np.sort(certainty[untouched])[:10], atol=1e-3)
    for strategy in STRATEGIES:
        untouched, rows = query_rows(strategy, diverse=True)
        assert len(set(rows) & set(untouched)) == 10
        chosen = [row for row in rows if learner._log.asked[row] == "score"]
        assert len(chosen) == (0 if strategy == "random" else 8)
        if chosen:
            assert np.median(confidence[chosen]) < np.quantile(confidence[untouched], 0.4)


def test_a_new_learner_goes_on_from_the_log_with_one_tuning(noisy, learner_on, trainings, tmp_path):
    texts, y = noisy
    first, second = learner_on(texts), learner_on(texts)
    first.run(y.__getitem__, budget=130, batch_size=30)
    second.record(first.log_)
    assert_array_equal(second.query(20), first.query(20))
    assert len(trainings) == 3
    assert_allclose(second.predict_proba(texts), first.predict_proba(texts), atol=1e-4)
    first.classifier_.save(tmp_path / "model")
    assert_allclose(
        load(tmp_path / "model").predict_proba(texts), first.predict_proba(texts), atol=1e-4
    )


def test_new_labels_and_classes_count_at_once_without_a_tuning(noisy, learner_on, trainings):
    texts, y = noisy
    learner, known = learner_on(texts), np.flatnonzero(y != "sport")[:60]
    learner.teach(known, y[known])
    learner.query(1)
    learner.teach(np.flatnonzero(y == "sport")[:20], ["sport"] * 20)
    assert learner.predict(["goal team race ball"]) == "sport"
    assert len(trainings) == 1


def test_the_labels_that_it_was_tuned_on_may_all_be_taken_back(noisy, learner_on):
    texts, y = noisy
    learner = learner_on(texts)
    learner.teach(range(60), y[:60])
    learner.query(1)
    learner.record(map(Undone, range(60)))
    learner.teach(range(60, 90), y[60:90])
    assert np.mean(learner.predict(texts) == y) > 0.7


def test_a_ruined_encoder_does_not_hurt(topic_texts, noisy, learner_on, monkeypatch):
    def ruin(encoder, *_):
        generator = torch.Generator().manual_seed(0)
        weights = encoder.trainee(frozen_share=0, dropout=False).parameters()
        noise = {
            name: 3 * torch.randn(own.shape, generator=generator) for name, own in weights.items()
        }
        return encoder.with_weights(noise), None

    monkeypatch.setattr(fitting, "train", ruin)
    (texts, y), learners = noisy, [learner_on(noisy[0], fine_tune=tune) for tune in (False, True)]
    learners[0].run(y.__getitem__, budget=100)
    learners[1].record(learners[0].log_)
    frozen, ruined = (np.mean(each.predict(texts) == topic_texts[1]) for each in learners)
    assert learners[1].classifier_.tuning_ is not None
    assert ruined >= frozen - 0.01


def test_labels_that_mean_nothing_give_no_false_confidence(topic_texts, learner_on):
    texts, y = topic_texts[0], np.random.default_rng(0).integers(2, size=300)
    learner = learner_on(texts)
    learner.run(y.__getitem__, budget=200)
    assert learner.predict_proba(np.array(texts)[learner.unlabelled_]).max(1).mean() < 0.65
    assert learner.estimate().low < 0.55


def test_doubts_find_labels_that_the_encoder_has_learnt(topic_texts, learner_on):
    texts, y = topic_texts
    labels = y[:100].copy()
    labels[:5] = np.where(labels[:5] == "food", "sport", "food")
    learner = learner_on(texts)
    learner.teach(range(100), labels)
    assert set(learner.doubts(5).tolist()) == set(range(5))


def test_no_time_goes_on_a_tuning_that_cannot_pay(noisy, learner_on, trainings, monkeypatch):
    texts, y = noisy
    for labels in (np.arange(60) % 30, ["one"] * 60):
        learner = learner_on(texts)
        learner.teach(range(60), labels)
        learner.query(5)
    monkeypatch.setattr(retuning, "_LEAST_ERROR", 0.5)
    learner_on(texts).run(y.__getitem__, budget=75)
    assert trainings == []


def test_vectors_cannot_be_fine_tuned():
    with pytest.raises(ValueError, match="needs a pool of texts"):
        ActiveLearner(np.eye(3), fine_tune=True)


@given(st.lists(st.tuples(st.integers(1, 120), st.booleans()), max_size=8))
def test_the_latest_tuning_has_seen_over_half_of_the_labels(batches):
    log, milestones = Log(), set()
    for size, asked in batches:
        rows = range(len(log.labels), len(log.labels) + size)
        for event in [
            *(Asked(row, "score") for row in rows if asked),
            *(Labelled(row, 0, 1) for row in rows),
        ]:
            log.append(event)
        log.append(Asked(-len(log.events), "score"))
        tuned = len(retuning.latest_milestone(log).labels)
        assert len(log.labels) < max(50, 2 * tuned)
        assert all(tuned >= 2 * earlier for earlier in milestones - {tuned})
        milestones.add(tuned)
