"""Hub models come from the cache first, and every download has a timeout."""

import itertools
import json
import os
import pickle
import subprocess
import sys
import time
from types import SimpleNamespace
from unittest import mock

import pytest
from huggingface_hub import constants
from hypothesis import given
from hypothesis import strategies as st
from torch.testing import assert_close

from activegp.encoders import Encoder, EncoderError, hub_timeouts
from activegp.encoders import hub as hub_client

ETAG_TIMEOUT, DOWNLOAD_TIMEOUT = "HF_HUB_ETAG_TIMEOUT", "HF_HUB_DOWNLOAD_TIMEOUT"


def test_a_downloaded_model_is_used_without_requests(hub, tiny_bert, monkeypatch):
    monkeypatch.setenv(ETAG_TIMEOUT, "1500000000")
    monkeypatch.setenv(DOWNLOAD_TIMEOUT, "-1")
    commit = Encoder(hub.repo_id).checkpoint.commit
    assert commit == hub.main
    hub.push_commit()
    hub.requests.clear()
    encoder = Encoder(hub.repo_id)
    assert_close(encoder.encode(["rain"]), Encoder(tiny_bert, cached=False).encode(["rain"]))
    encoder.trainee(frozen_share=0, dropout=False)
    assert (encoder.checkpoint.commit, hub.requests) == (commit, [])


@pytest.mark.parametrize("phase", ["revision", "tree", "head", "body"])
def test_a_stalled_download_times_out(hub, phase, monkeypatch):
    seconds = itertools.count(step=100)  # the clock runs only once the hub has stalled
    clock = SimpleNamespace(
        sleep=time.sleep, monotonic=lambda: hub.has_stalled.is_set() and next(seconds)
    )
    monkeypatch.setattr(hub_client, "time", clock)
    monkeypatch.setenv(DOWNLOAD_TIMEOUT, "40")
    hub.stalled_phase = phase
    with pytest.raises(EncoderError, match=r"127\.0\.0\.1:\d+ sent no data for 60 seconds$"):
        Encoder(hub.repo_id)
    if phase == "body":  # the next download completes the interrupted one
        monkeypatch.setattr(hub_client, "time", time)
        hub.stalled_phase = None
        assert Encoder(hub.repo_id).encode(["rain"]).sentence.shape == (1, 32)


def test_a_slow_download_does_not_time_out(tmp_path, monkeypatch):
    sleeps = []

    def receive_byte(_):
        sleeps.append(None)
        (tmp_path / "blob").write_bytes(bytes(len(sleeps) // 5))

    clock = SimpleNamespace(monotonic=sleeps.__len__, sleep=receive_byte)
    monkeypatch.setattr(hub_client, "time", clock)
    process = SimpleNamespace(poll=lambda: 0 if len(sleeps) == 100 else None)
    hub_client._wait_for_download(process, tmp_path, timeout=10)
    assert len(sleeps) == 100


@pytest.mark.parametrize(
    ("name", "status", "cause"),
    [
        ("owner/absent", None, "neither a directory nor a model at http"),
        ("owner/model@v9", None, "no revision v9"),
        ("owner/model", 503, "HTTP status 503$"),
        ("not/a/name", None, "neither a directory nor a hub name"),
    ],
)
def test_the_error_names_the_cause(hub, name, status, cause):
    hub.error_status = status
    with pytest.raises(EncoderError, match=cause):
        Encoder(name)


def test_offline_mode_sends_no_request(hub, monkeypatch):
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    with pytest.raises(EncoderError, match="HF_HUB_OFFLINE is set"):
        Encoder(hub.repo_id)
    assert not hub.requests


def test_a_cache_without_a_listing_is_completed_at_its_own_commit(hub, monkeypatch):
    snapshot = hub.write_cache()
    (snapshot.parents[1] / "trees" / f"{hub.main}.json").unlink()
    (snapshot / "tokenizer_config.json").unlink()
    hub.push_commit()
    with monkeypatch.context() as offline:
        offline.setattr(constants, "HF_HUB_OFFLINE", True)
        with pytest.warns(UserWarning, match="may be incomplete"):
            assert Encoder(hub.repo_id).checkpoint.commit == snapshot.name
    assert Encoder(hub.repo_id).checkpoint.commit == snapshot.name
    assert (snapshot / "tokenizer_config.json").exists()


def test_the_cache_of_sentence_transformers_is_used_without_requests(hub):
    snapshot = hub.write_cache()
    (snapshot.parents[1] / "trees" / f"{hub.main}.json").unlink()
    modules = [{"type": "Transformer", "path": ""}, {"type": "Normalize", "path": "1_Normalize"}]
    (snapshot / "modules.json").write_text(json.dumps(modules))
    assert (Encoder(hub.repo_id).checkpoint.commit, hub.requests) == (hub.main, [])


def test_an_encoder_sent_to_another_machine_downloads_its_own_commit(hub):
    (hub.write_cache() / "unused.json").write_text("{}")  # caches differ in such files
    encoder = Encoder(hub.repo_id, cached=False)
    expected, serialized = encoder.encode(["rain"]), pickle.dumps(encoder)
    hub.push_commit()
    hub.delete_cache()
    assert_close(pickle.loads(serialized).encode(["rain"]), expected)


def test_non_integer_timeouts_work_and_stay_in_the_environment(hub):
    program = (
        "import os, sys; from activegp.encoders import Encoder;"
        "print(Encoder(sys.argv[1]).checkpoint.commit, [os.environ[v] for v in sys.argv[2:]])"
    )
    output = subprocess.check_output(
        [sys.executable, "-c", program, hub.repo_id, ETAG_TIMEOUT, DOWNLOAD_TIMEOUT],
        env=os.environ | {ETAG_TIMEOUT: "0.5", DOWNLOAD_TIMEOUT: "never"},
        text=True,
    )
    assert output.strip() == f"{hub.main} ['0.5', 'never']"


@given(st.one_of(st.integers(), st.floats(), st.sampled_from(["", " ", "never", "1e999", "20s"])))
def test_any_timeout_is_clamped_to_its_range(value):
    with mock.patch.dict(os.environ, dict.fromkeys([ETAG_TIMEOUT, DOWNLOAD_TIMEOUT], str(value))):
        timeouts = hub_timeouts.read_timeouts()
    assert 10 <= timeouts[ETAG_TIMEOUT] <= 30
    assert 10 <= timeouts[DOWNLOAD_TIMEOUT] <= 300
    if not isinstance(value, str) and 10 <= value <= 300:
        assert timeouts[DOWNLOAD_TIMEOUT] == int(value)
