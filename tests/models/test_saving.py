import json
import os
import re
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from datetime import date
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.exceptions import NotFittedError

from activegp import ActiveLearner, GPClassifier, TextClassifier, load
from activegp.encoders import precision
from activegp.integrations.modal import auto_sampling, epistemic_sampling
from activegp.models.codec import Packer, unpack
from activegp.models.schema import PARTS
from activegp.models.tuning.recipes import HEADS

STORED = Path(__file__).with_name("stored")
NEW_TEXTS = ["rain on the rice", "a very good match", "zebra"]


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def assert_same(loaded, original, X):
    assert type(loaded) is type(original)
    assert loaded.classes_.dtype == original.classes_.dtype
    assert_array_equal(loaded.predict(X), original.predict(X))
    for method in ("predict_proba", "sample_proba", "outlier_score"):
        assert_allclose(getattr(loaded, method)(X), getattr(original, method)(X), atol=1e-4)


@pytest.fixture(scope="module")
def tuned(tiny_bert, topic_texts):
    texts, y = topic_texts
    return TextClassifier(encoder=tiny_bert, head="tuned").fit(texts[:60], y[:60], unlabelled=texts)


@pytest.fixture
def table():
    X = np.random.default_rng(0).normal(size=(40, 3))
    return X, X[:, 0] > 0


@pytest.mark.parametrize("sampler", ["matheron", "exact", "laplace"])
@pytest.mark.parametrize("kind", ["table", "embeddings", "counts"])
def test_a_vector_classifier_comes_back_the_same(kind, sampler, tmp_path):
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(100, 4 if kind == "table" else 200)), rng.integers(3, size=100)
    X = sparse.csr_array(X * (X > 1)) if kind == "counts" else X
    original = GPClassifier(sampler=sampler, random_state=5).fit(X[:80], y[:80])
    original.save(tmp_path)
    assert_same(loaded := load(tmp_path), original, X[80:])
    assert loaded.get_params() == original.get_params()


def test_a_model_on_inducing_points_comes_back_the_same(tmp_path):
    X = np.random.default_rng(0).normal(size=(6100, 1)).round(2)
    original = GPClassifier().fit(X, np.sin(3 * X[:, 0]) > X[::-1, 0] / 3)
    original.save(tmp_path)
    assert original.model_.posterior.basis_size < 1000
    assert_same(load(tmp_path), original, X[:50] + 0.003)


def test_column_names_are_still_checked(table, tmp_path):
    frame = pd.DataFrame(table[0], columns=["a", "ä", "c"])
    GPClassifier().fit(frame, table[1]).save(tmp_path)
    with pytest.raises(ValueError, match="feature names"):
        load(tmp_path).predict(frame[["c", "ä", "a"]])


@pytest.mark.parametrize("labels", [("ä", "007"), (1, 2), (False, True), (1, "1"), ((1, "a"), 2.5)])
def test_labels_come_back_as_given(labels, table, tmp_path):
    learner = ActiveLearner(table[0])
    learner.teach(range(40), [labels[int(side)] for side in table[1]])
    learner.classifier_.save(tmp_path)
    assert repr(load(tmp_path).predict(table[0])) == repr(learner.predict(table[0]))


def test_every_head_serves_offline_in_a_new_process_and_writes_nothing(
    tiny_bert, topic_texts, tmp_path
):
    (texts, y), expected = topic_texts, []
    encoder = shutil.copytree(tiny_bert, tmp_path / "encoder")
    (encoder / "secrets.txt").write_text(texts[0])
    for head in HEADS:
        learner = ActiveLearner(texts, classifier=TextClassifier(encoder=encoder), classes=set(y))
        learner.teach(range(60), y[:60])
        own = TextClassifier(encoder=encoder, head=head)
        original = learner.classifier_ if head == "gp" else own.fit(texts[:60], y[:60])
        original.save(tmp_path / "models" / head)
        assert_same(load(tmp_path / "models" / head), original, NEW_TEXTS)
        expected.append(original.predict_proba(NEW_TEXTS))
    shutil.rmtree(encoder)
    moved = (tmp_path / "models").rename(tmp_path / "moved")
    assert {path.suffix for path in contents(moved)} == {".json", ".safetensors"}
    assert not any(texts[0].encode() in data for data in contents(moved).values())

    before = contents(tmp_path)
    script = f"""
import activegp, json, sys
banned = "socket.connect", "pickle.find_class"
sys.addaudithook(lambda event, _: event in banned and sys.exit(event))
models = [activegp.load(head) for head in {HEADS}]
assert all(model.outlier_score(["never seen"]) > 0 for model in models)
print(json.dumps([model.predict_proba({NEW_TEXTS}).tolist() for model in models]))
"""
    environment = os.environ | {"CUDA_VISIBLE_DEVICES": "", "HOME": str(tmp_path / "home")}
    printed = subprocess.check_output([sys.executable, "-c", script], cwd=moved, env=environment)
    assert_allclose(json.loads(printed), expected, atol=1e-3)
    assert contents(tmp_path) == before


def test_threads_share_a_loaded_model(tuned, topic_texts, tmp_path):
    tuned.save(tmp_path)
    (next(tmp_path.glob("encoder-*")) / "._config.json").write_text("left by a copy on macOS")
    model, batches = load(tmp_path), [topic_texts[0][start::24] for start in range(24)]

    def serve(classifier, texts):
        return np.column_stack([classifier.predict_proba(texts), classifier.outlier_score(texts)])

    with ThreadPoolExecutor(8) as threads:
        served = list(threads.map(lambda texts: serve(model, texts), batches))
    assert_allclose(
        np.vstack(served), np.vstack([serve(tuned, part) for part in batches]), atol=0.01
    )


def test_saving_replaces_the_last_model_and_nothing_else(tuned, table, tmp_path):
    folder = tmp_path / "model"
    tuned.save(folder)
    (folder / "notes.txt").write_text("mine")
    load(folder).save(folder)
    assert_same(load(folder), tuned, NEW_TEXTS)
    GPClassifier().fit(*table).save(folder)
    assert sorted(path.name[:5] for path in folder.iterdir()) == ["array", "model", "notes"]


@pytest.mark.parametrize("step", range(3))
def test_an_interrupted_save_leaves_the_last_model(step, tuned, table, tmp_path, monkeypatch):
    last = GPClassifier().fit(*table)
    last.save(tmp_path)
    moves, replace = iter(range(9)), Path.replace

    def interrupted(path, target):
        if next(moves) == step:
            raise KeyboardInterrupt
        return replace(path, target)

    monkeypatch.setattr(Path, "replace", interrupted)
    with pytest.raises(KeyboardInterrupt):
        tuned.save(tmp_path)
    assert_same(load(tmp_path), last, table[0])
    tuned.save(tmp_path)
    assert_same(load(tmp_path), tuned, NEW_TEXTS)


@pytest.mark.parametrize(
    "pattern", ["model.json", "arrays-*", "encoder-*/model.safetensors", "encoder-*/tokenizer.json"]
)
def test_damage_is_named_and_saving_again_mends_it(pattern, tuned, tmp_path):
    tuned.save(tmp_path)
    (file,) = tmp_path.glob(pattern)
    file.write_bytes(file.read_bytes()[:-20] + bytes(20))
    with pytest.raises(ValueError, match="is damaged"):
        load(tmp_path)
    if pattern != "model.json":
        tuned.save(tmp_path)
        assert_same(load(tmp_path), tuned, NEW_TEXTS)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"activegp_format": 3', '"activegp_format": 4', "upgrade activegp"),
        ('"arrays": "', '"arrays": "../', "is damaged"),
        ('"part": "value view"', '"part": "os.system"', "is damaged"),
    ],
)
def test_a_manifest_can_name_only_what_is_known(old, new, message, table, tmp_path):
    GPClassifier().fit(*table).save(tmp_path)
    manifest = tmp_path / "model.json"
    manifest.write_text(manifest.read_text().replace(old, new))
    with pytest.raises(ValueError, match=message):
        load(tmp_path)


def test_what_cannot_be_saved_or_loaded_is_named(table, tmp_path):
    with pytest.raises(FileNotFoundError, match=r"has no model\.json"):
        load(tmp_path / "absent")
    with pytest.raises(NotFittedError):
        GPClassifier().save(tmp_path)
    days = [date(2020, 1, 1 + int(side)) for side in table[1]]
    with pytest.raises(ValueError, match="labels must be strings"):
        GPClassifier().fit(table[0], days).save(tmp_path / "days")
    (tmp_path / "model.json").write_text('{"layers": []}')
    with pytest.raises(ValueError, match="not activegp's"):
        GPClassifier().fit(*table).save(tmp_path)
    assert contents(tmp_path) == {tmp_path / "model.json": b'{"layers": []}'}


def test_an_encoder_that_changed_after_the_fit_is_not_saved(tiny_bert, tmp_path):
    encoder = shutil.copytree(tiny_bert, tmp_path / "encoder")
    classifier = TextClassifier(encoder=encoder).fit(["rain", "soup"], [0, 1])
    (encoder / "sentence_bert_config.json").write_text('{"max_seq_length": 4}')
    with pytest.raises(OSError, match="has changed"):
        classifier.save(tmp_path / "model")


def test_every_part_occurs_in_a_stored_model():
    manifests = "".join(path.read_text() for path in STORED.glob("*/*/model.json"))
    assert set(re.findall(r'"part": "([^"]+)"', manifests)) == set(PARTS)


@pytest.mark.parametrize(
    "name", sorted(path.relative_to(STORED) for path in STORED.glob("*/*/")), ids=str
)
def test_stored_models_of_every_format_load(name):
    directory = STORED / name
    expected = json.loads((directory.parent / "expected.json").read_text())[directory.name]
    model = load(directory)
    assert_allclose(model.predict_proba(expected["X"]), expected["proba"], atol=2e-3)
    assert_allclose(model.outlier_score(expected["X"]), expected["outliers"], atol=2e-3)


@pytest.mark.parametrize("strategy", [auto_sampling, epistemic_sampling])
def test_a_loaded_tuned_model_picks_the_same_rows(strategy, tuned, topic_texts, tmp_path):
    tuned.save(tmp_path)
    texts = topic_texts[0][60:160]
    assert_array_equal(strategy(load(tmp_path), texts, 5)[0], strategy(tuned, texts, 5)[0])


@pytest.mark.parametrize("head", ["linear", "due"])
def test_a_loaded_trained_head_picks_rows_without_its_original_encoder(head, topic_texts):
    classifier, texts = load(STORED / "format-1" / head), topic_texts[0][:40]
    rows, _ = auto_sampling(classifier, texts, 3, batch="top")
    ordered = np.sort(classifier.predict_proba(texts))
    assert_array_equal(rows, (ordered[:, -1] - ordered[:, -2]).argsort()[:3])


def test_a_stored_tuned_model_gives_the_covariance_of_its_logits(topic_texts):
    classifier, texts = load(STORED / "format-1/tuned"), topic_texts[0][:20]
    assert len(set(auto_sampling(classifier, texts, 3)[0])) == 3
    model, inputs = classifier.model_, classifier.inputs(texts)
    logits = model.logits(model.posterior.sample(inputs, 2048, random_state=0))
    expected = np.mean([np.cov(own.T) for own in logits.movedim(2, 0).numpy()], axis=0)
    assert_allclose(model.covariance(inputs, inputs), expected, atol=0.1 * expected.max())


@pytest.mark.parametrize(
    ("had_bfloat16", "has_bfloat16"), [(False, True), (True, True), (True, False)]
)
def test_a_loaded_model_keeps_its_precision_where_the_hardware_has_it(
    had_bfloat16, has_bfloat16, tiny_bert, topic_texts, tmp_path, monkeypatch
):
    texts, y = (part[:60] for part in topic_texts)
    monkeypatch.delenv("ACTIVEGP_FLOAT32", raising=False)
    monkeypatch.setattr(precision, "_NARROWEST", 0)
    monkeypatch.setattr(precision, "has_bfloat16", lambda device: had_bfloat16)
    model = TextClassifier(encoder=tiny_bert).fit(texts[:12], y[:12], unlabelled=texts)
    model.save(tmp_path / "model")
    expected = model.predict_proba(texts)
    monkeypatch.setattr(precision, "has_bfloat16", lambda device: has_bfloat16)
    error = abs(load(tmp_path / "model").predict_proba(texts) - expected).max()
    assert error < 1e-5 if has_bfloat16 else 1e-4 < error < 0.03


@given(
    st.recursive(
        st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False) | st.text(),
        lambda inner: (
            st.lists(inner).map(tuple)
            | st.dictionaries(st.sampled_from(["part", "entries", "tensor"]), inner)
        ),
    )
)
def test_plain_values_survive_json(value):
    assert unpack(json.loads(json.dumps(Packer()(value))), {}, None) == value


@given(st.lists(st.floats(allow_nan=False), max_size=4))
def test_arrays_keep_every_bit(numbers):
    packer = Packer()
    restored = unpack(packer(np.array(numbers)), packer.arrays, None)
    assert restored.tobytes() == np.array(numbers).tobytes()
