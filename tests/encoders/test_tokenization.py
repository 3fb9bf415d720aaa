"""Prompts and windows, and their part in the cache key."""

import json
import re
import shutil

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch.testing import assert_close
from transformers import AutoConfig, AutoModel

from activegp import TextClassifier, load
from activegp.encoders import Encoder, checkpoint
from activegp.encoders.language import ENGLISH
from activegp.encoders.tokenization import (
    FORMAT_2_WINDOWING,
    get_model_card_prompt,
    split_into_windows,
)

TEXTS = ["rain", "", "rain " * 300 + "soup " * 300]


@pytest.fixture
def models(tiny_bert, tmp_path):
    """Variants of the tiny BERT, by name."""
    names = "plain", "e5-small-v2", "default-prompt", "long-window"
    models = {name: shutil.copytree(tiny_bert, tmp_path / name) for name in names}
    prompts = {"prompts": {"query": "today "}, "default_prompt_name": "query"}
    (models["default-prompt"] / "config_sentence_transformers.json").write_text(json.dumps(prompts))
    config = AutoConfig.from_pretrained(tiny_bert, max_position_embeddings=8192)
    with torch.random.fork_rng():
        torch.manual_seed(0)
        AutoModel.from_config(config).save_pretrained(models["long-window"])
    return models


@pytest.mark.parametrize(
    ("name", "prompt"),
    [
        ("e5-small-v2", "query: "),
        ("multilingual-e5-large", "query: "),
        ("E5_base", "query: "),
        ("nomic-embed-text-v1.5", "classification: "),
        ("multilingual-e5-large-instruct", ""),
        ("phase5-base", ""),
        ("all-MiniLM-L6-v2", ""),
    ],
)
def test_the_prompt_follows_the_model_family(name, prompt):
    assert get_model_card_prompt(name) == prompt


def test_e5_gets_its_prompt_in_a_directory_and_in_the_hub_cache(models, tmp_path):
    snapshot = tmp_path / "models--intfloat--e5-small-v2" / "snapshots" / "0123"
    expected = Encoder(models["plain"]).encode(["query: rain"])
    for directory in (models["e5-small-v2"], shutil.copytree(models["plain"], snapshot)):
        assert_close(Encoder(directory).encode(["rain"]), expected)


@pytest.mark.parametrize("name", ["e5-small-v2", "default-prompt", "long-window"])
def test_every_window_has_the_prompt_and_at_most_512_tokens(models, name):
    word_count = 300 if name == "long-window" else 20
    halves = ["rain " * word_count, "soup " * word_count]
    whole, *parts = Encoder(models[name]).encode(["".join(halves), *halves]).sentence
    assert_close(whole, sum(parts) / 2)


def test_the_cache_key_changes_exactly_where_vectors_do(models):
    for name, directory in models.items():
        current = Encoder(directory, cached=False)
        format_2 = Encoder(directory, cached=False, windowing=FORMAT_2_WINDOWING)
        is_equal = current.encode(TEXTS).sentence.equal(format_2.encode(TEXTS).sentence)
        assert (current.key == format_2.key) == is_equal == (name == "plain")
        assert format_2.key.endswith("-1")  # as in caches that are already on disk
    assert Encoder(ENGLISH, float32=True).key.endswith("-1")


@given(st.integers(1, 200), st.integers(0, 5), st.integers(8, 40))
def test_windows_partition_the_text_within_the_limit(token_count, prompt_length, max_tokens):
    prompt, body = [*range(500, 500 + prompt_length)], [*range(token_count)]
    tokens = [-1, *prompt, *body, -2]
    windows = split_into_windows(tokens, [int(token < 0) for token in tokens], prompt, max_tokens)
    start = 1 + prompt_length
    assert [token for window in windows for token in window[start:-1]] == body
    assert all([*window[:start], window[-1]] == [-1, *prompt, -2] for window in windows)
    assert max(map(len, windows)) <= max_tokens
    assert (len(windows) - 1) * (max_tokens - start - 1) < token_count


def test_a_prompt_that_fills_the_window_is_refused():
    with pytest.raises(ValueError, match=r"take 4 tokens.*window of 4"):
        split_into_windows([0, 1, 2, 3, 0], [1, 0, 0, 0, 1], [1, 2], max_tokens=4)


@pytest.mark.parametrize("saved_format", [2, 3])
@pytest.mark.parametrize("name", ["e5-small-v2", "default-prompt", "long-window"])
def test_a_saved_model_keeps_its_windowing(models, name, saved_format, topic_texts, tmp_path):
    with pytest.MonkeyPatch.context() as patch:
        if saved_format == 2:
            patch.setattr(checkpoint, "Windowing", lambda _: FORMAT_2_WINDOWING)
        model = TextClassifier(encoder=models[name]).fit(*(part[:12] for part in topic_texts))
    model.save(tmp_path / "saved")
    if saved_format == 2:
        manifest_path = tmp_path / "saved" / "model.json"
        manifest_path.write_text(
            re.sub(r',\s*"windowing": {.*?}', "", manifest_path.read_text(), flags=re.S)
        )
        assert "windowing" not in manifest_path.read_text()
    load(tmp_path / "saved").save(tmp_path / "resaved")
    texts = [text for text in TEXTS if text]
    assert_close(load(tmp_path / "resaved").predict_proba(texts), model.predict_proba(texts))
