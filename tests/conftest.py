import csv
import os
import string
from pathlib import Path

import numpy as np
import pytest
import torch
from hypothesis import settings

# Some tests download models through other libraries, which fail on a timeout that is out of range.
os.environ.update(HF_HUB_ETAG_TIMEOUT="120", HF_HUB_DOWNLOAD_TIMEOUT="300")
if not torch.cuda.is_available():  # Triton reads this on import, and then runs kernels on the CPU
    os.environ["TRITON_INTERPRET"] = "1"

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")

TOPICS = {
    "food": ["bread", "soup", "rice", "apple", "cheese", "salad"],
    "sport": ["goal", "match", "team", "race", "coach", "ball"],
    "weather": ["rain", "snow", "wind", "cloud", "storm", "sun"],
}
FILLERS = ["the", "a", "today", "very", "good", "bad", "and", "is"]


@pytest.fixture(autouse=True)
def private_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("ACTIVEGP_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


@pytest.fixture(scope="session")
def tiny_bert(tmp_path_factory):
    """A folder with an untrained BERT. It tells words apart, which is all these tests need."""
    from transformers import BertConfig, BertModel, BertTokenizer

    letters = [prefix + letter for prefix in ("", "##") for letter in string.ascii_lowercase]
    words = [word for topic in TOPICS.values() for word in topic]
    tokens = dict.fromkeys(
        ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *words, *FILLERS, *letters]
    )
    config = BertConfig(
        vocab_size=len(tokens),
        hidden_size=32,
        num_hidden_layers=2,
        num_attention_heads=2,
        intermediate_size=64,
        max_position_embeddings=32,
    )
    folder = tmp_path_factory.mktemp("tiny-bert")
    with torch.random.fork_rng():
        torch.manual_seed(0)
        BertModel(config).save_pretrained(folder)
    BertTokenizer(vocab={token: n for n, token in enumerate(tokens)}).save_pretrained(folder)
    return folder


@pytest.fixture(scope="session")
def topic_texts():
    """300 distinct texts for the tiny BERT, and their topics."""
    rng, labelled = np.random.default_rng(0), {}
    while len(labelled) < 300:
        topic = str(rng.choice(list(TOPICS)))
        words = [*rng.choice(TOPICS[topic], 4), *rng.choice(FILLERS, rng.integers(1, 4))]
        labelled[" ".join(rng.permutation(words))] = topic
    return list(labelled), np.array(list(labelled.values()))


@pytest.fixture
def encoded(monkeypatch):
    """Every text that reaches a network during the test."""
    from activegp.encoders.network import Network

    seen, forward = [], Network.__call__
    monkeypatch.setattr(
        Network, "__call__", lambda network, texts: seen.extend(texts) or forward(network, texts)
    )
    return seen


@pytest.fixture
def cli(capsys, tmp_path, monkeypatch):
    """Runs a command in `tmp_path`. It returns what was printed, or with `fails` the complaint."""
    from activegp.cli import main

    monkeypatch.chdir(tmp_path)

    def run(*arguments, fails=False):
        capsys.readouterr()
        code, (out, err) = main(list(map(str, arguments))), capsys.readouterr()
        assert code == int(fails), err
        return err if fails else out

    return run


@pytest.fixture
def tickets(cli, topic_texts, tiny_bert):
    """The project `p`, made from tickets.csv, and the class of each of its rows."""
    texts, topics = topic_texts
    rows = [(f"{7 * row:04}", text, ["low", "high"][row % 2]) for row, text in enumerate(texts)]
    with Path("tickets.csv").open("w", newline="") as file:
        csv.writer(file).writerows([("id", "Message", "Priority"), *rows])
    cli(
        "init",
        "tickets.csv",
        "--project",
        "p",
        "--classes",
        ",".join(TOPICS),
        "--encoder",
        tiny_bert,
    )
    return topics.tolist()
