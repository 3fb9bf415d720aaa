"""These run on a real Ray, which the first pool starts on this machine."""

import os
import select
import signal
import socket
import subprocess
import sys
from contextlib import suppress
from ipaddress import ip_address

import numpy as np
import pandas as pd
import psutil
import pyarrow
import pytest
import ray
import requests

from activegp import ActiveLearner, TextClassifier
from activegp.acquisition import max_prob
from activegp.integrations._ray_rows import Spread
from activegp.integrations.ray import RayPool

pytestmark = pytest.mark.filterwarnings(  # Ray leaves files and processes to the garbage collector
    "ignore::ResourceWarning",
    "ignore::pytest.PytestUnraisableExceptionWarning",
    "ignore:::ray",  # it warns of its own settings
)

X = np.random.default_rng(0).normal(size=(7000, 140)).astype(np.float32)
X[:, :2] *= 5
X[6000:6500] = X[:500]
Y = (X[:, 0] > 0) + (X[:, 1] > 2).astype(int)


@pytest.fixture(scope="module", autouse=True)
def vectors():
    with RayPool(X) as pool:
        yield pool
    assert not ray.is_initialized()


def picks(pool, y, rounds=3, **options):
    learner, chosen = ActiveLearner(pool, **options), []
    for _ in range(rounds):
        # Workers have fewer threads, and that rounding can reorder near ties within a batch.
        chosen.append(sorted(learner.query(10).tolist()))
        learner.teach(chosen[-1], y[chosen[-1]])
    return chosen, round(learner.estimate().accuracy, 3)


@pytest.mark.parametrize("options", [{}, {"strategy": "epistemic", "batch": "top"}], ids=str)
def test_it_picks_and_estimates_as_one_process_does(vectors, options):
    assert picks(vectors, Y, **options) == picks(X, Y, **options)
    assert np.array_equal(vectors[[6999, 3, 3]], X[[6999, 3, 3]])


def test_id_columns_are_detected_by_name_and_on_the_whole_pool(monkeypatch):
    monkeypatch.setattr("activegp.integrations.ray.REFERENCE_ROWS", 50)  # too few for a counter
    rng, counter = np.random.default_rng(0), np.arange(2000)
    table = pd.DataFrame({"x": X[:2000, 0], "flag": X[:2000, 1] > 0, "sample": counter})
    table = table.assign(order_number=rng.integers(10**9, size=2000), price=counter)
    with RayPool(table) as pool, pytest.warns(UserWarning, match="looks like a row id"):
        classifier = pool.prepared.classifier
    assert table.columns[classifier.features_.columns].tolist() == ["x", "flag", "price"]
    assert classifier.feature_names_in_.tolist() == table.columns.tolist()


def test_a_killed_worker_changes_no_pick(vectors, tmp_path):
    def fatal(draws):
        with suppress(FileExistsError):
            (tmp_path / "killed").touch(exist_ok=False)
            os.kill(os.getpid(), signal.SIGKILL)
        return max_prob(draws)

    assert picks(vectors, Y, 2, strategy=fatal) == picks(X, Y, 2, strategy="max-prob")
    assert (tmp_path / "killed").exists()


def test_workers_encode_a_dataset_in_its_own_order(tiny_bert, topic_texts, tmp_path):
    texts, y = topic_texts[0] * 9 + [None], np.resize(topic_texts[1], 2701)
    for part, start in enumerate(range(0, 2701, 1000)):
        rows = pd.DataFrame({"body": texts[start : start + 1000], "other": 1})
        rows.to_parquet(tmp_path / f"{part}.parquet")
    files = sorted(map(str, tmp_path.glob("*.parquet")))
    classifier = TextClassifier(encoder=tiny_bert)
    with pytest.raises(ValueError, match=r"give column= one of \['body', 'other'\]"):
        RayPool(ray.data.read_parquet(files))
    with RayPool(ray.data.read_parquet(files), column="body", classifier=classifier) as pool:
        assert pool[[2699, 0]] == [texts[2699], texts[0]]
        with pytest.warns(UserWarning, match="1 of 2,701 rows have no text"):
            spread = picks(pool, y, 2)
    with pytest.warns(UserWarning, match="1 of 2,701 rows have no text"):
        assert spread == picks(texts, y, 2, classifier=classifier)
    assert ray.is_initialized()


def test_rows_are_fetched_from_blocks_that_interleave():
    parts = [{"id": at, "value": [f"text {row}" for row in at]} for at in ([0, 4, 2], [3, 1])]
    spread = Spread(ray.data.from_arrow(list(map(pyarrow.table, parts))), 5)
    assert spread.fetch([3]) == ["text 3"]
    assert spread.fetch([4, 0, 1, 4]) == ["text 4", "text 0", "text 1", "text 4"]


def ray_server():
    [server] = [one for one in psutil.Process().children(True) if one.name() == "gcs_server"]
    return server


def test_the_local_ray_keeps_to_this_machine():
    listening = [
        ip_address(connection.laddr.ip)
        for child in psutil.Process().children(recursive=True)
        for connection in child.net_connections()
        if connection.status == psutil.CONN_LISTEN
    ]
    assert {(getattr(ip, "ipv4_mapped", None) or ip).is_loopback for ip in listening} == {True}


@pytest.mark.parametrize(("host", "is_reachable"), [("127.0.0.1", True), ("127.0.0.2", False)])
def test_a_local_worker_sends_http_only_to_localhost(host, is_reachable):
    """Both servers are this test's own. The second stands in for any other host."""

    def request_url(url):
        with suppress(requests.RequestException):
            requests.get(url, timeout=(5, 0.01))

    with socket.create_server((host, 0)) as server:
        ray.get(ray.remote(request_url).remote(f"http://{host}:{server.getsockname()[1]}"))
        has_connection = bool(select.select([server], [], [], 0)[0])
    assert has_connection == is_reachable
    assert os.environ.get("http_proxy") != ray_server().environ()["http_proxy"]


def test_another_process_joins_by_address_and_leaves_the_cluster_running(vectors):
    program = """if True:
        import sys, numpy, activegp, activegp.integrations.ray as on_ray
        with on_ray.RayPool(numpy.eye(30).cumsum(0), address=sys.argv[1]) as pool:
            print(activegp.ActiveLearner(pool).query(3).tolist())
    """
    command = [sys.executable, "-c", program, ray.get_runtime_context().gcs_address]
    said = subprocess.check_output(command, text=True, env=ray_server().environ())
    assert said.splitlines()[-1] == str(ActiveLearner(np.eye(30).cumsum(0)).query(3).tolist())
    assert len(vectors[[4321]]) == 1


def test_what_it_cannot_do_is_refused(vectors):
    with pytest.raises(ValueError, match="cannot fine-tune"):
        RayPool(["a"], classifier=TextClassifier(head="tuned"))
    with pytest.raises(ValueError, match="leave out classifier and fine_tune"):
        ActiveLearner(vectors, fine_tune=True)
    with pytest.raises(ValueError, match="connected already"):
        RayPool(X, address="127.0.0.1:1")
    with pytest.raises(ValueError, match="no rows"):
        RayPool([])
