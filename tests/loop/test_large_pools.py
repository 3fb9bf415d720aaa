import pickle
import shutil

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

from activegp import ActiveLearner, TextClassifier
from activegp.models import inputs, text_classifier
from activegp.models.copies import first_rows, row_digests

X = np.random.default_rng(0).normal(scale=20, size=(4500, 130))
Y = X[:, 0] > 0


def picks(learner, y):
    for _ in range(3):
        rows = learner.query(10)
        learner.teach(rows, y[rows])
    return list(learner.labels_)


@pytest.mark.parametrize("strategy", ["auto", "epistemic"])
@pytest.mark.parametrize("kind", ["float32", "float16", "int8"])
def test_a_mapped_pool_with_features_on_disk_picks_as_one_in_memory(
    tmp_path, monkeypatch, private_cache, kind, strategy
):
    np.save(tmp_path / "pool.npy", X.astype(kind))
    expected = picks(ActiveLearner(X.astype(kind).astype(float), strategy=strategy), Y)
    monkeypatch.setattr(inputs, "_MOST_HELD", 0)
    learner = ActiveLearner(np.load(tmp_path / "pool.npy", mmap_mode="r"), strategy=strategy)
    assert picks(learner, Y) == expected
    assert learner._pool.prepared.inputs._mapping is not None
    assert not list(private_cache.iterdir())
    assert pickle.loads(pickle.dumps(learner)).query(5).tolist() == learner.query(5).tolist()


def test_features_stay_in_memory_where_the_disk_has_no_room(monkeypatch):
    monkeypatch.setattr(inputs, "_MOST_HELD", 0)
    monkeypatch.setattr(inputs, "_SPARE_BYTES", shutil.disk_usage(".").total * 1000)
    learner = ActiveLearner(X)
    assert len(learner.query(3)) == 3
    assert learner._pool.prepared.inputs._mapping is None


def test_texts_are_encoded_a_block_at_a_time(tiny_bert, topic_texts, monkeypatch):
    texts, y = topic_texts
    classifier = TextClassifier(encoder=tiny_bert)
    expected = picks(ActiveLearner(texts, classifier=classifier), y)
    monkeypatch.setattr(text_classifier, "_TEXTS_AT_ONCE", 128)
    monkeypatch.setattr(inputs, "_MOST_HELD", 0)
    assert picks(ActiveLearner(texts, classifier=classifier), y) == expected


@given(st.lists(st.tuples(*[st.sampled_from([0.0, -0.0, 1.0])] * 3), min_size=1, max_size=12))
def test_equal_rows_are_copies_however_they_are_stored(rows):
    for matrix in (np.array(rows), sparse.csr_array(np.array(rows))):
        assert first_rows(row_digests(matrix)).tolist() == list(map(rows.index, rows))
