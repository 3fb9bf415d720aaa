"""What every strategy's batches must satisfy."""

import pickle

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from scipy.spatial.distance import pdist
from sklearn.datasets import make_blobs

from activegp import ActiveLearner, GPClassifier, TextClassifier
from activegp.acquisition import epistemic, max_prob
from activegp.loop.log import Asked


def picks(pool, y, rounds=3, size=10, **options):
    learner, batches = ActiveLearner(pool, **options), []
    for _ in range(rounds):
        rows = learner.query(size)
        learner.teach(rows, y[rows])
        batches.append(rows.tolist())
    return batches


@pytest.mark.parametrize("batch", ["diverse", "top"])
@pytest.mark.parametrize("sampler", ["matheron", "exact", "laplace"])
def test_every_row_is_asked_once_and_then_batches_are_empty(blobs, strategy, batch, sampler):
    X, y = blobs
    options = {"strategy": strategy, "batch": batch, "classifier": GPClassifier(sampler=sampler)}
    batches = picks(X[:50], y, rounds=4, size=20, **options)
    assert list(map(len, batches)) == [20, 20, 10, 0]
    assert sorted(row for rows in batches for row in rows) == list(range(50))


@pytest.mark.parametrize("known", [0, 3])
def test_batches_cover_the_pool_until_two_classes_are_known(known):
    X, cluster = make_blobs([300] + [20] * 7, n_features=8, random_state=0)
    learner = ActiveLearner(X)
    learner.teach(np.flatnonzero(cluster == 0)[:known], ["common"] * known)
    assert set(cluster[learner.query(12)]) >= set(range(1, 8))


def test_own_and_built_in_scores_get_the_same_first_batch_and_batch_rule(blobs):
    built_in = picks(*blobs, strategy="epistemic")
    assert picks(*blobs, strategy=lambda draws: 4 * epistemic(draws).astype(float) - 8) == built_in
    for other in ("auto", "max-prob"):
        batches = picks(*blobs, strategy=other)
        assert batches[0] == built_in[0]
        assert batches[1] != built_in[1]


def test_top_takes_the_plain_highest_scores_from_numpy_blocks():
    X, blocks = np.random.default_rng(0).normal(size=(2500, 3)), []

    def score(draws):
        blocks.append(draws)
        return max_prob(draws)

    learner = ActiveLearner(X, strategy=score, batch="top")
    learner.teach(range(30), X[:30, 0] > 0)
    rows = learner.query(10)
    assert len(blocks) > 1
    assert all(type(block) is np.ndarray for block in blocks)
    scores = np.concatenate([max_prob(block) for block in blocks])
    assert rows.tolist() == (30 + np.argsort(-scores)[:10]).tolist()


@pytest.mark.parametrize("strategy", ["auto", "expected-entropy", "epistemic", "max-prob"])
def test_diverse_batches_avoid_near_copies(blobs, strategy):
    X, y = blobs
    X = np.tile(X, (5, 1)) + np.random.default_rng(0).normal(scale=1e-3, size=(2000, 4))

    def near_pairs(batch):
        learner = ActiveLearner(X, strategy=strategy, batch=batch)
        learner.teach(range(30), y[:30])
        return (pdist(X[learner.query(20)]) < 0.1).sum()

    assert near_pairs("diverse") <= 2 < 10 <= near_pairs("top")


@pytest.mark.parametrize(
    ("score", "message"),
    [
        (lambda draws: draws.mean(0), "one score for each row"),
        (lambda d: d[0, :, 0] * np.nan, "NaN"),
    ],
)
def test_a_faulty_score_is_named_and_asks_for_nothing(blobs, score, message):
    X, y = blobs
    learner = ActiveLearner(X, strategy=score)
    learner.teach(range(10), y[:10])
    with pytest.raises(ValueError, match=message):
        learner.query(5)
    assert len(learner.log_) == 10


def test_every_container_gives_the_same_picks_and_is_left_unchanged(blobs):
    X, y = blobs
    original, expected = X.copy(), picks(X, y)
    frame = pd.DataFrame(X, index=np.arange(400)[::-1] // 2, columns=list("abcd"))
    X.flags.writeable = False
    for pool in (
        X.tolist(),
        X,
        np.asfortranarray(X),
        frame,
        sparse.csr_matrix(X),
        sparse.coo_array(X),
    ):
        assert picks(pool, y) == expected
    assert np.array_equal(frame, original)


def test_every_container_of_texts_gives_the_same_picks(tiny_bert, topic_texts, monkeypatch):
    monkeypatch.setattr("activegp.encoders.language.ENGLISH", str(tiny_bert))
    texts, y = topic_texts
    series, expected = pd.Series(texts, index=np.arange(300)[::-1] // 2), picks(texts, y)
    for pool in (tuple(texts), np.array(texts), series, series.to_frame()):
        assert picks(pool, y) == expected


def test_no_copy_is_asked_while_other_rows_remain(blobs, strategy):
    X, y = blobs
    source = np.random.default_rng(0).permutation([0, 1, 2] * 100 + list(range(3, 25)))
    rows = [row for batch in picks(X[source], y[source], strategy=strategy) for row in batch]
    assert len(set(rows)) == 30
    assert sorted(source[rows[:25]]) == list(range(25))


def test_retyped_copies_and_then_rows_without_text_come_last(tiny_bert, topic_texts, strategy):
    texts = [None, np.nan, " ", *topic_texts[0][:20], topic_texts[0][0].upper() + " "]
    learner = ActiveLearner(texts, classifier=TextClassifier(encoder=tiny_bert), strategy=strategy)
    learner.teach([4, 5], ["a", "b"])
    with pytest.warns(UserWarning, match="3 of 24 rows have no text"):
        rows = learner.query(99).tolist()
    assert rows[-4] in (3, 23)
    assert sorted(rows[-3:]) == [0, 1, 2]


@pytest.mark.parametrize("ids", [np.arange(400), 7 * np.arange(400) + 1000])
def test_a_row_id_is_not_a_feature(blobs, ids):
    X, y = (part[blobs[1].argsort()] for part in blobs)
    with pytest.warns(UserWarning, match="column 'ticket' looks like a row id"):
        batches = picks(pd.DataFrame(X, columns=list("abcd")).assign(ticket=ids), y)
    assert batches == picks(X, y)


def test_a_rising_column_is_kept_where_nothing_else_varies():
    X = np.column_stack([np.arange(100), np.ones(100)])
    learner = ActiveLearner(X)
    learner.run(lambda rows: rows > 50, budget=10)
    assert learner.predict(X[[5, 95]]).tolist() == [False, True]


def test_a_second_query_gives_other_rows_and_loses_none(blobs):
    X, y = blobs
    learner = ActiveLearner(X[:20])
    first, second = learner.query(10), learner.query(10)
    assert not set(first) & set(second)
    learner.teach(second, y[second])
    assert learner.unlabelled_.tolist() == sorted(first)
    assert learner.query(10).tolist() == first.tolist()


def test_audit_rows_are_uniform_draws_with_their_probability(blobs):
    X = blobs[0][[0] * 11 + list(range(1, 10))]
    firsts = []
    for seed in range(300):
        learner = ActiveLearner(X, strategy="random", random_state=seed)
        (row,) = learner.query(1)
        assert learner.log_ == (Asked(row, "audit", 11 / 20 if row < 11 else 1 / 20),)
        firsts.append(row)
    assert np.mean(np.array(firsts) < 11) == pytest.approx(11 / 20, abs=0.08)


@pytest.mark.parametrize(
    ("size", "batch", "audits"), [(1, "diverse", 4), (10, "diverse", 4), (10, "top", 0)]
)
def test_a_fifth_of_diverse_batches_is_audit_at_any_size(blobs, size, batch, audits):
    X, y = blobs
    learner = ActiveLearner(X, batch=batch)
    learner.run(lambda rows: y[rows], budget=20, batch_size=size)
    assert [getattr(event, "reason", None) for event in learner.log_].count("audit") == audits


def test_a_log_or_a_pickle_continues_exactly(blobs):
    X, y = blobs
    learner = ActiveLearner(X, random_state=5)
    learner.run(lambda rows: y[rows], budget=30, batch_size=10)
    learner.teach(learner.query(4)[:2], [None, 1])
    replayed, unpickled = ActiveLearner(X, random_state=5), pickle.loads(pickle.dumps(learner))
    replayed.record(learner.log_)
    assert learner.query(10).tolist() == replayed.query(10).tolist() == unpickled.query(10).tolist()


def test_a_batch_may_be_larger_than_the_shortlist():
    X = np.random.default_rng(0).normal(size=(3000, 3))
    for strategy in ("auto", "max-prob"):
        learner = ActiveLearner(X, strategy=strategy)
        learner.teach(range(10), X[:10, 0] > 0)
        assert len(set(learner.query(2800))) == 2800


@given(
    values=st.lists(st.integers(0, 9), min_size=1, max_size=15),
    rounds=st.lists(st.lists(st.sampled_from(["a", "b", 3, None]), max_size=5), max_size=5),
)
def test_any_answers_keep_the_books_straight(values, rounds):
    learner, answers = ActiveLearner(np.array(values)[:, None] / 2), {}
    for labels in rounds:
        rows = learner.query(len(labels)).tolist()
        assert len(set(rows) - set(answers)) == min(len(labels), len(values) - len(answers))
        learner.teach(rows, labels[: len(rows)])
        answers |= zip(rows, labels, strict=False)
    assert learner.labels_ == {row: label for row, label in answers.items() if label is not None}
    assert sorted([*learner.labels_, *learner.unlabelled_]) == list(range(len(values)))


@pytest.mark.parametrize("strategy", ["auto", "max-prob"])
def test_of_two_rows_that_say_the_same_the_cheaper_is_bought(blobs, strategy):
    X, y = blobs
    twins = np.vstack([X, X + 1e-3])
    prices = np.repeat([5.0, 1.0], 400)
    learner = ActiveLearner(twins, strategy=strategy, prices=prices)
    learner.run(lambda rows: y[rows % 400], budget=100, batch_size=10)
    chosen = [e.row for e in learner.log_ if getattr(e, "reason", None) in ("coverage", "score")]
    assert np.mean(prices[chosen] == 1) > 0.9


@pytest.mark.parametrize("price", [0, 0.25, 1e6])
def test_one_price_for_all_rows_changes_no_pick(blobs, price):
    assert picks(*blobs, prices=price) == picks(*blobs)


def test_a_large_pool_is_sampled_throughout_unless_the_top_is_asked_for(monkeypatch):
    monkeypatch.setattr("activegp.acquisition.batch._MOST_SCANNED", 3000)
    X = np.random.default_rng(0).normal(size=(20_000, 2))
    asked = {}
    for batch in ("diverse", "top"):
        learner = ActiveLearner(X, batch=batch)
        learner.teach(range(60), X[:60, 0] > 0)
        asked[batch] = learner.query(20)
    margins = np.abs(learner.predict_proba(X)[:, 0] - 0.5)
    assert set(asked["top"]) == set(60 + margins[60:].argsort()[:20])
    assert np.median(margins[asked["diverse"]]) < np.quantile(margins, 0.15)
    assert np.ptp(asked["diverse"][4:]) > 12_000
