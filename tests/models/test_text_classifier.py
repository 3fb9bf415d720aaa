import pickle

import pandas as pd
import pytest
import torch
from numpy.testing import assert_allclose
from sklearn.model_selection import cross_val_score

from activegp import TextClassifier
from activegp.encoders import language


def test_cross_validates_and_encodes_each_text_once(tiny_bert, topic_texts, encoded):
    texts, y = topic_texts
    scores = cross_val_score(TextClassifier(encoder=tiny_bert), pd.Series(texts), y, cv=3)
    assert scores.min() > 0.9
    assert sorted(encoded) == sorted(texts)


def test_unlabelled_texts_join_the_reference(tiny_bert, topic_texts):
    texts, y = topic_texts
    classifier = TextClassifier(encoder=tiny_bert).fit(texts[:30], y[:30], unlabelled=texts[:200])
    assert len(classifier.features_.neighbourhood.reference) == 200
    assert classifier.score(texts[200:], y[200:]) > 0.8
    assert classifier.sample_proba(texts[:4], n_draws=8).shape == (8, 4, 3)
    assert classifier.predict_proba([]).shape == (0, 3)


def test_two_texts_are_enough(tiny_bert):
    classifier = TextClassifier(encoder=tiny_bert).fit(["rain and snow", "soup and rice"], [1, 2])
    assert classifier.predict(["rice soup", "snow rain"]).tolist() == [2, 1]


def test_the_chosen_encoder_is_stored_and_survives_pickling(tiny_bert, monkeypatch):
    monkeypatch.setattr(language, "MULTILINGUAL", str(tiny_bert))
    texts = ["Tilaukseni ei ole vieläkään saapunut.", "Haluaisin palauttaa tämän tuotteen."]
    classifier = TextClassifier().fit(texts, ["toimitus", "palautus"])
    copy = pickle.loads(pickle.dumps(classifier))
    assert (copy.encoder, copy.encoder_) == (None, str(tiny_bert))
    assert_allclose(copy.predict_proba(["rain"]), classifier.predict_proba(["rain"]))


def test_torchs_default_precision_changes_nothing(tiny_bert, topic_texts):
    def draws():
        return TextClassifier(encoder=tiny_bert).fit(*topic_texts).sample_proba(["rain"], 2)

    torch.set_default_dtype(torch.float64)
    try:
        under_float64 = draws()
    finally:
        torch.set_default_dtype(torch.float32)
    assert_allclose(under_float64, draws(), atol=1e-3)


def test_bad_input_is_named(tiny_bert):
    with pytest.raises(ValueError, match="unknown head"):
        TextClassifier(head="forest").fit(["a", "b"], [0, 1])
    with pytest.raises(ValueError, match="any text"), pytest.warns(UserWarning, match="no text"):
        TextClassifier(encoder=tiny_bert).fit(["", None], [0, 1])
