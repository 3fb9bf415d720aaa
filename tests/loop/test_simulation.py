from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from activegp import GPClassifier, TextClassifier
from activegp._strategies import STRATEGIES
from activegp.loop.saving import labels_to_reach
from activegp.loop.simulation import simulate
from activegp.loop.splitting import Examples, Split, split_against, split_at_random


def examples_of(X, y):
    return Examples(
        np.array(X, dtype=None if np.ndim(X) == 2 else object),
        np.array(y, object),
        np.arange(len(y)),
    )


@pytest.fixture(params=["numbers", "texts"])
def problem(request, blobs, topic_texts, tiny_bert):
    if request.param == "numbers":
        return examples_of(*blobs), GPClassifier()
    return examples_of(*topic_texts), TextClassifier(encoder=tiny_bert)


def picks(split, classifier, strategy):
    results = simulate([split], {strategy: strategy}, classifier, budget=40, batch_size=10)
    return [row for rows in results.runs[0].picks for row in rows]


@pytest.mark.parametrize("strategy", STRATEGIES)
def test_scrambling_the_unbought_labels_changes_no_pick(problem, strategy):
    examples, classifier = problem
    bought = picks(split_at_random(examples, 0), classifier, strategy)

    scrambled = np.random.default_rng(0).choice(["new", "other", *set(examples.y)], len(examples))
    scrambled = scrambled.astype(object)
    scrambled[bought] = examples.y[bought]
    split = split_at_random(replace(examples, y=scrambled), 0)  # the test labels too
    assert picks(split, classifier, strategy) == bought

    scrambled[bought[:5]] = "new"  # and the test could tell: bought labels do matter
    split = split_at_random(replace(examples, y=scrambled), 0)
    assert (picks(split, classifier, strategy) == bought) == (strategy == "random")


def test_the_test_rows_change_no_pick(problem):
    examples, classifier = problem
    pool, test = split_at_random(examples, 0)
    other = Split(pool, test[np.arange(5)])
    assert picks(Split(pool, test), classifier, "auto") == picks(other, classifier, "auto")


def test_auto_beats_random_where_few_rows_are_informative():
    X = np.random.default_rng(0).normal(size=(1500, 2))
    splits = [split_at_random(examples_of(X, X[:, 0] + X[:, 1] ** 2 > 2), s) for s in range(3)]
    strategies = {name: name for name in ("auto", "random")}
    results = simulate(splits, strategies, GPClassifier(), budget=60, batch_size=10)
    auto, random = (1 - results.curves(name, "accuracy")[:, -1].mean() for name in strategies)
    assert auto < random / 2


@given(st.lists(st.tuples(st.sampled_from("abcdéfgh"), st.booleans(), st.booleans()), max_size=40))
def test_no_copy_of_a_test_text_stays_in_the_pool(rows):
    texts = [*"abcd", *((c.upper() if upper else c) + " " * space for c, upper, space in rows)]
    examples = examples_of(texts, [0] * len(texts))
    at_random = split_at_random(examples, 0)
    assert sorted([*at_random.pool.rows, *at_random.test.rows]) == list(range(len(texts)))
    for split in (at_random, split_against(examples, examples_of(["A", "e\u0301"], [0, 0]))):
        pool, test = (
            {text.strip().lower().replace("e\u0301", "é") for text in part.X} for part in split
        )
        assert pool
        assert test
        assert not pool & test


def test_one_lucky_round_does_not_reach_the_target():
    labels, scores = np.array([10, 20, 30, 40]), np.array([0.5, 0.9, 0.5, 0.9])
    assert labels_to_reach(labels, scores, 0.8) == pytest.approx(35)
    assert labels_to_reach(labels, scores, 0.4) == 10
    assert labels_to_reach(labels, scores, 0.95) is None
