import math

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import f1_score, roc_auc_score

from activegp import ActiveLearner


def test_the_history_matches_scikit_learn(blobs):
    X, y = blobs
    learner = ActiveLearner(X[:200], prices=0.5)
    history = learner.run(lambda rows: y[rows], budget=30, test=(X[200:], y[200:]))
    table = pd.DataFrame(history)
    assert table[["round", "labels", "cost"]].to_numpy().tolist() == [
        [1, 25, 12.5],
        [2, 50, 25],
        [3, 60, 30],
    ]
    assert (table["seconds"] > 0).all()
    proba, predicted, last = learner.predict_proba(X[200:]), learner.predict(X[200:]), history[-1]
    assert last.auroc == pytest.approx(roc_auc_score(y[200:], proba, multi_class="ovr"))
    assert last.accuracy == np.mean(predicted == y[200:]) > 0.85
    assert last.macro_f1 == pytest.approx(f1_score(y[200:], predicted, average="macro"))


def test_prices_by_row_never_overrun_the_budget(blobs, strategy):
    X, y = blobs
    prices = np.random.default_rng(0).choice([0.1, 1, 7, 99], 400)
    learner = ActiveLearner(X, strategy=strategy, prices=prices)
    history = learner.run(lambda rows: y[rows], budget=40, batch_size=10)
    assert history[-1].cost == pytest.approx(prices[list(learner.labels_)].sum())
    assert history[-1].cost == pytest.approx(40)
    assert math.isnan(history[-1].auroc)


def test_each_run_has_its_own_budget_and_ends_with_the_pool(blobs):
    X, y = blobs
    learner = ActiveLearner(X[:50])
    totals = [learner.run(lambda rows: y[rows], budget=30)[-1].labels for _ in range(2)]
    assert totals == [30, 50]
    assert learner.run(lambda rows: y[rows], budget=30) == []


def test_skips_are_free_and_not_asked_again(blobs):
    X, y = blobs
    asked = []

    def oracle(rows):
        asked.extend(rows)
        return [y[row] if row % 2 else None for row in rows]

    history = ActiveLearner(X[:60]).run(oracle, budget=99, batch_size=1, test=(X, y))
    assert sorted(asked) == list(range(60))
    assert history[-1].cost == history[-1].labels == 30


@pytest.mark.parametrize("failure", [RuntimeError, KeyboardInterrupt])
def test_a_failure_in_mid_batch_keeps_every_label_paid_for(blobs, failure):
    X, y = blobs
    paid = {}

    def oracle(rows):
        for row in rows:
            if len(paid) == 13:
                raise failure
            paid[row] = y[row]
            yield y[row]

    learner = ActiveLearner(X)
    with pytest.raises(failure):
        learner.run(oracle, budget=50, batch_size=10)
    assert learner.labels_ == paid
    assert learner.run(lambda rows: y[rows], budget=7)[-1].labels == 20


def test_an_oracle_that_stops_short_is_named(blobs):
    learner = ActiveLearner(blobs[0])
    with pytest.raises(ValueError, match="2 labels for 10 rows"):
        learner.run(lambda rows: iter("ab"), budget=10)
    assert sorted(learner.labels_.values()) == ["a", "b"]


def test_a_test_set_with_one_class_or_an_unseen_class(blobs):
    X, y = blobs
    known = y < 2

    def last_round(test):
        learner = ActiveLearner(X[known])
        return learner, learner.run(lambda rows: y[known][rows], budget=25, test=test)[-1]

    _, single = last_round((X[y == 0], y[y == 0]))
    assert math.isnan(single.auroc)
    assert single.accuracy > 0.8
    learner, unseen = last_round((X, y))
    areas = [roc_auc_score(y == label, learner.predict_proba(X)[:, label]) for label in (0, 1)]
    assert unseen.auroc == pytest.approx(np.mean([*areas, 0.5]))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"budget": 0}, "budget"),
        ({"budget": 0.5}, "budget of 0.5 buys no label"),
        ({"batch_size": 0}, "batch_size"),
        ({"target_accuracy": 90}, "target_accuracy must be a number between 0 and 1"),
        ({"test": (np.zeros((3, 4)), [0, 1])}, "3 rows and 2 labels"),
        ({"test": (np.zeros((2, 4)), [0, None])}, "row 1 of the test set"),
        ({"test": (np.zeros((2, 9)), [0, 1])}, "9 features"),
    ],
)
def test_bad_options_are_named_before_anything_is_bought(blobs, options, message):
    learner = ActiveLearner(blobs[0])
    with pytest.raises(ValueError, match=message):
        learner.run(lambda rows: [0] * len(rows), **{"budget": 10, **options})
    assert learner.log_ == ()
