import mimetypes
import os
import random
import signal
import subprocess
import sys
import threading
import time
from pathlib import Path

import httpx
import psutil
import pytest
from starlette.responses import PlainTextResponse
from starlette.testclient import TestClient

from activegp.project.project import Project
from activegp.web.guard import Guard

KILLS = int(os.environ.get("ACTIVEGP_KILLS", 4))


def test_only_the_users_own_page_gets_in(serve, tickets):
    server = serve("p")
    [listener] = psutil.Process(server.process.pid).net_connections()
    assert listener.laddr.ip == "127.0.0.1"

    def code(path="api/next", **headers):
        headers = {"X-Tab": "a", "X-Token": server.token} | headers
        return server.client.post(path, json={}, headers=headers).status_code

    assert code() == code(Origin=server.root[:-1]) == code(Host="localhost:9") == 200
    refused = [
        *(code(**{"X-Token": token}) for token in ("", "wrong", server.token[:-1])),
        *(code(Host=host) for host in ("example.test", "127.0.0.1.example.test", "")),
        *(code(Origin=origin) for origin in ("http://example.test", "null", "http://127.0.0.1:9")),
        code("api/download/labels.csv", **{"X-Token": ""}),
        server.client.get("").status_code,
        server.client.get("?token=é").status_code,
    ]
    assert refused == [403] * 12
    assert (
        "default-src 'none'" in server.client.get(server.address).headers["content-security-policy"]
    )
    for route, body in [("open", {"row": 300}), ("label", {"row": 0, "answers": 0, "label": ""})]:
        with pytest.raises(httpx.HTTPStatusError, match="400"):
            server.call(route, **body)
    assert "0 rows are labelled" in server.stop()
    assert server.process.returncode == 0


def test_content_types_do_not_depend_on_the_system(start_server, monkeypatch):
    mimetypes.init()
    for suffix in (".js", ".css", ".html", ".svg"):
        monkeypatch.setitem(mimetypes.types_map, suffix, "text/plain")
    assert mimetypes.guess_type("main.js")[0] == "text/plain"
    server = start_server([])
    with httpx.Client(base_url=server.root, trust_env=False) as client:
        paths = server.address, "static/main.js", "static/style.css", "static/icon.svg"
        content_types = [client.get(path).headers["content-type"].split(";")[0] for path in paths]
        assert client.get("static/..%2Fapp.py").status_code == 404
    assert content_types == ["text/html", "text/javascript", "text/css", "image/svg+xml"]


def test_the_address_that_starts_the_browser_works_once():
    guard = Guard(PlainTextResponse("the page"))
    with_ticket, client = f"/?ticket={guard.ticket}", TestClient(guard, "http://127.0.0.1")
    assert client.get(with_ticket).text == "the page"
    assert client.get(with_ticket).status_code == 403


def test_a_project_has_one_server_and_a_restart_goes_on_where_it_stopped(cli, serve, tickets):
    server = serve("p")
    card = server.call("label", row=server.call("next")["row"], answers=0, label="food")
    assert "is open already" in cli("label", "p", "--no-browser", fails=True)
    server.stop(signal.SIGKILL)
    assert serve("p").call("next", tab="new")["row"] == card["row"]


def test_labelling_goes_on_when_the_model_cannot_load(cli, serve, tickets):
    assert "cannot load the encoder" in cli("label", "p", "--encoder", "./missing", fails=True)
    server = serve("tickets.csv", "--classes", "food", "--encoder", "./missing")
    while not (problem := server.call("overview")["model"]["problem"]):
        assert server.process.poll() is None
        time.sleep(0.1)
    assert "cannot load the encoder" in problem
    assert server.call("label", row=0, answers=0, label="food")["audit"]
    with pytest.raises(httpx.HTTPStatusError, match="503"):
        server.call("related", query="soup")


def test_killing_the_page_and_a_command_that_write_at_once_loses_no_label(cli, serve, tiny_bert):
    Path("texts.txt").write_text("\n".join(f"text number {row}" for row in range(20_000)))
    cli("init", "texts.txt", "--project", "p", "--classes", "page,batch", "--encoder", tiny_bert)
    rng, acknowledged = random.Random(0), set()

    def label(server):
        with pytest.raises((httpx.TransportError, RuntimeError)):  # noqa: PT012
            card = server.call("next")
            while True:
                row, answers = card["row"], card["answers"]
                card = server.call("label", row=row, answers=answers, label="page")
                acknowledged.add((row, "page"))

    for turn in range(KILLS):
        rows, server = range(50 * turn, 50 * turn + 50), serve("p")
        Path("batch.csv").write_text("id,label\n" + "".join(f"{row},batch\n" for row in rows))
        command = [sys.executable, "-m", "activegp", "teach", "p", "batch.csv"]
        with subprocess.Popen(command, stdout=subprocess.PIPE) as teach:
            (thread := threading.Thread(target=label, args=[server])).start()
            time.sleep(rng.uniform(0.2, 1.5))
            teach.kill()
            server.process.kill()
            thread.join()
            server.stop()
            if b"Saved" in teach.stdout.read():
                acknowledged.update((row, "batch") for row in rows)
        with Project.open("p") as project:
            kept = {(row, a.label) for row in project.log.labels for a in project.labels(row)}
        assert acknowledged <= kept
        assert sum((row, "batch") in kept for row in rows) in (0, 50)
    assert acknowledged
