import json
import pickle
import shutil
import subprocess
import sys

import pytest
import torch
from safetensors.torch import load_file, save_file
from sentence_transformers import SentenceTransformer
from sentence_transformers.sentence_transformer import modules
from torch.testing import assert_close
from transformers import AutoConfig, AutoModel, AutoTokenizer, RobertaConfig, RobertaModel

from activegp.encoders import Encoder, EncoderError, precision
from activegp.encoders.language import ENGLISH
from activegp.encoders.network import Network
from activegp.encoders.packed import PackedNetwork

TEXTS = ["rain", "the soup is very good today", "", "a bad match and a good coach", "🙂", "Größe"]


@pytest.fixture
def folder(tiny_bert, tmp_path):
    return shutil.copytree(tiny_bert, tmp_path / "model")


def assert_matches_sentence_transformers(name, texts=TEXTS):
    expected = SentenceTransformer(str(name), device="cpu").encode(texts, convert_to_tensor=True)
    assert_close(Encoder(name).encode(texts).sentence, expected, atol=1e-5, rtol=1e-4)


def save_with_pooling(bert, path, mode, *later, **options):
    stack = [modules.Transformer(str(bert)), modules.Pooling(32, mode), *later]
    SentenceTransformer(modules=stack, device="cpu", **options).save(str(path))
    return path


@pytest.mark.parametrize(
    "mode",
    ["cls", "max", "mean", "mean_sqrt_len_tokens", "weightedmean", "lasttoken", ("mean", "cls")],
)
def test_pools_as_the_model_was_trained_to(tiny_bert, tmp_path, mode):
    assert_matches_sentence_transformers(save_with_pooling(tiny_bert, tmp_path / "model", mode))


def test_reads_pooling_flags_dense_layers_and_a_default_prompt(tiny_bert, tmp_path):
    later = modules.Dense(64, 8), modules.Normalize()
    prompt = {"prompts": {"query": "today "}, "default_prompt_name": "query"}
    path = save_with_pooling(tiny_bert, tmp_path / "model", ("cls", "max"), *later, **prompt)
    flags = {"pooling_mode_max_tokens": True, "pooling_mode_cls_token": True}
    config = {"word_embedding_dimension": 32, "pooling_mode_mean_tokens": False, **flags}
    (path / "1_Pooling" / "config.json").write_text(json.dumps(config))
    assert_matches_sentence_transformers(path)


def test_a_plain_model_is_mean_pooled(tiny_bert):
    assert_matches_sentence_transformers(tiny_bert)


def test_the_default_model_matches_sentence_transformers(topic_texts, monkeypatch):
    texts = [*TEXTS, *topic_texts[0], "a long report of rain " * 99]
    usual = Encoder(ENGLISH).encode(texts)
    monkeypatch.setenv("ACTIVEGP_FLOAT32", "1")
    assert_matches_sentence_transformers(ENGLISH, texts[:-1])
    for ours, exact in zip(usual, Encoder(ENGLISH).encode(texts), strict=True):
        assert torch.cosine_similarity(ours.float(), exact.float()).min() > 0.9995


@pytest.mark.parametrize("kind", sorted(precision._PACKABLE))
def test_texts_end_to_end_are_encoded_as_they_are_apart(folder, kind, topic_texts):
    sizes = {"hidden_size": 32, "num_attention_heads": 2, "num_hidden_layers": 2}
    config = AutoConfig.for_model(kind, vocab_size=99, max_position_embeddings=32, **sizes)
    with torch.random.fork_rng():
        torch.manual_seed(0)
        AutoModel.from_config(config).save_pretrained(folder)
    checkpoint, texts = Encoder(folder).checkpoint, [*topic_texts[0], "rain " * 70]
    packed = PackedNetwork(checkpoint, {})(texts)
    assert_close(packed, Network(checkpoint, "cpu", {})(texts), atol=0.04, rtol=0)


def test_a_sequence_classifier_is_read_at_its_first_token(folder):
    config = json.loads((folder / "config.json").read_text())
    config["architectures"] = ["BertForSequenceClassification"]
    (folder / "config.json").write_text(json.dumps(config))
    tokens = AutoTokenizer.from_pretrained(folder)(TEXTS[1], return_tensors="pt")
    expected = AutoModel.from_pretrained(folder)(**tokens).last_hidden_state[:, 0]
    assert_close(Encoder(folder).encode(TEXTS[1:2]).sentence, expected)


def test_a_long_text_is_the_mean_of_its_windows(tiny_bert):
    halves = ["rain " * 25, "soup " * 25]
    whole, *parts = Encoder(tiny_bert).encode(["".join(halves), *halves]).sentence
    assert_close(whole, sum(parts) / 2)


def test_the_end_of_fifty_pages_counts(tiny_bert):
    pages = "the team is good " * 8000
    first, second = Encoder(tiny_bert).encode([pages + "rain " * 99, pages + "soup " * 99]).sentence
    assert (first - second).abs().max() > 1e-3


def test_windows_fit_robertas_offset_positions(folder):
    sizes = {"hidden_size": 16, "num_attention_heads": 2, "intermediate_size": 16}
    config = RobertaConfig(vocab_size=99, num_hidden_layers=1, max_position_embeddings=32, **sizes)
    RobertaModel(config).save_pretrained(folder)
    assert Encoder(folder).encode(["rain " * 30, "rain " * 60]).sentence.isfinite().all()


def test_a_half_precision_checkpoint_runs_in_float32(folder):
    AutoModel.from_pretrained(folder).half().save_pretrained(folder)
    model = AutoModel.from_pretrained(folder, dtype=torch.float32)
    tokens = AutoTokenizer.from_pretrained(folder)(TEXTS[1], return_tensors="pt")
    expected = model(**tokens).last_hidden_state.mean(1)
    assert_close(Encoder(folder).encode(TEXTS[1:2]).sentence, expected)


def test_a_vector_does_not_depend_on_its_batch(topic_texts):
    encoder = Encoder(ENGLISH, cached=False)
    texts = [" ".join(topic_texts[0][: count * count]) for count in range(9)] + topic_texts[0]
    together = encoder.encode(texts)
    for rows in [*([row] for row in range(20)), list(range(3, 309, 7))]:
        apart = encoder.encode([texts[row] for row in rows])
        assert_close(apart.sentence, together.sentence[rows], atol=1e-6, rtol=0)
        assert_close(apart.layers, together.layers[rows])


def test_no_text_is_encoded_twice(tiny_bert, folder, encoded):
    first = Encoder(tiny_bert).encode(["rain", "soup", "rain"])
    second = Encoder(folder).encode(["goal", "soup", "rain"])  # the same model, moved
    assert sorted(encoded) == ["goal", "rain", "soup"]
    assert all(torch.equal(a[1:], b[1:]) for a, b in zip(first, second, strict=True))


def test_cached_texts_need_no_transformers(tiny_bert):
    Encoder(tiny_bert).encode(["rain"])
    program = (
        "import sys; from activegp.encoders import Encoder; Encoder(sys.argv[1]).encode(['rain']);"
        "print('transformers' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", program, tiny_bert]).strip() == b"False"


def test_changed_weights_or_windows_get_no_stale_vectors(folder):
    text = ["rain " * 10 + "soup " * 10]
    vectors = [Encoder(folder).encode(text).sentence]
    weights = load_file(folder / "model.safetensors")
    weights["embeddings.word_embeddings.weight"] *= -1
    save_file(weights, folder / "model.safetensors")
    vectors.append(Encoder(folder).encode(text).sentence)
    (folder / "sentence_bert_config.json").write_text('{"max_seq_length": 8}')
    vectors.append(Encoder(folder).encode(text).sentence)
    assert torch.pdist(torch.cat(vectors)).min() > 0.01


def test_the_cache_holds_no_text_and_survives_damage(tiny_bert, private_cache):
    expected = Encoder(tiny_bert).encode(["a secret"])
    (file,) = private_cache.iterdir()
    assert b"secret" not in file.read_bytes()
    file.write_bytes(b"damaged" * 999)
    with pytest.warns(UserWarning, match="cannot use the cache"):
        assert_close(Encoder(tiny_bert).encode(["a secret"]), expected)


def test_pickles_without_its_network(tiny_bert):
    encoder = Encoder(tiny_bert)
    encoder.encode(["rain"])
    assert len(pickle.dumps(encoder)) < 2000
    assert pickle.loads(pickle.dumps(encoder)).encode(["soup"]).sentence.shape == (1, 32)


def drop_a_layer(folder):
    weights = load_file(folder / "model.safetensors")
    save_file({k: v for k, v in weights.items() if ".1." not in k}, folder / "model.safetensors")


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (shutil.rmtree, "no such directory"),
        (drop_a_layer, "weights such as .* are missing"),
        (lambda folder: (folder / "tokenizer.json").unlink(), "tokenizer"),
        (lambda folder: (folder / "model.safetensors").write_bytes(b"cut"), "header"),
        (
            lambda folder: (folder / "model.safetensors").rename(folder / "pytorch_model.bin"),
            "pickled weights are never read",
        ),
    ],
)
def test_a_broken_model_is_refused_in_one_line(folder, damage, cause):
    damage(folder)
    with pytest.raises(EncoderError, match=f"cannot load the encoder .*{cause}") as error:
        Encoder(folder).encode(["rain"])
    assert "\n" not in str(error.value)
