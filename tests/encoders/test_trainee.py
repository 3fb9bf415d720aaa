import shutil

import pytest
import torch
import transformers
from hypothesis import given
from hypothesis import strategies as st
from torch.testing import assert_close

from activegp.encoders import Encoder, trainee

TEXTS = [
    "rain",
    "the team is very good today",
    "soup and rice",
    "",
    "a b c d e f g h i j k l m n o",
]
SIZES = {"hidden_size": 32, "num_hidden_layers": 3, "num_attention_heads": 2}


@pytest.mark.parametrize("halved", [False, True])
@pytest.mark.parametrize("kind", [*sorted(trainee._PACKABLE), "albert", "deberta-v2"])
def test_training_sees_the_vectors_that_encoding_gives(
    kind, halved, tiny_bert, tmp_path, monkeypatch
):
    monkeypatch.setattr(trainee, "has_bfloat16", lambda device: halved)
    folder = shutil.copytree(tiny_bert, tmp_path / "model")
    config = transformers.AutoConfig.for_model(kind, vocab_size=100, initializer_range=0.1, **SIZES)
    with torch.random.fork_rng():
        torch.manual_seed(0)
        transformers.AutoModel.from_config(config).save_pretrained(folder)
    encoder = Encoder(folder)
    copy = encoder.trainee(frozen_share=1 / 3, dropout=False)
    vectors = copy([window for (window,) in copy.windows(TEXTS)])
    assert_close(vectors, encoder.encode(TEXTS).sentence, rtol=0, atol=0.1 if halved else 1e-4)
    vectors[:, 0].sum().backward()
    assert any(weight.grad.any() for weight in copy.parameters().values())
    assert not any("word_embeddings" in name for name in copy.parameters())


@given(st.lists(st.lists(st.integers(1, 99), min_size=1, max_size=40), min_size=1), st.booleans())
def test_rows_hold_every_token_once(windows, packed):
    rows = trainee._Rows.of(windows, 0, packed=packed)
    assert (rows.owners >= 0).sum() == (rows.ids > 0).sum() == sum(map(len, windows))
    for index, window in enumerate(windows):
        places = rows.places[index][rows.mask[index]]
        assert (
            rows.ids.flatten()[places].tolist() == rows.ids[rows.owners == index].tolist() == window
        )
        assert rows.positions.flatten()[places].tolist() == list(range(len(window)))
        assert len(set((places // rows.ids.shape[1]).tolist())) == 1


def test_every_part_of_a_long_text_can_be_trained_on(tiny_bert):
    copy = Encoder(tiny_bert).trainee(frozen_share=0, dropout=False)
    (windows,) = copy.windows(["rain " * 100])
    assert sum(len(window) - 2 for window in windows) == 100


def test_tuned_vectors_neither_come_from_the_cache_nor_enter_it(tiny_bert, private_cache):
    encoder = Encoder(tiny_bert)
    before = encoder.encode(TEXTS).sentence
    stored = {file: file.read_bytes() for file in private_cache.iterdir()}
    weights = encoder.trainee(frozen_share=0.5, dropout=False).parameters()
    tuned = encoder.with_weights({name: 2 * weight.detach() for name, weight in weights.items()})
    assert not torch.allclose(tuned.encode([*TEXTS, "sun"]).sentence[:-1], before, atol=0.1)
    assert stored == {file: file.read_bytes() for file in private_cache.iterdir()}
    assert_close(
        encoder.encode(["rain rain"]), Encoder(tiny_bert, cached=False).encode(["rain rain"])
    )
