"""A mock of the Hugging Face hub, served on the loopback interface."""

import hashlib
import json
import shutil
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from huggingface_hub import constants
from safetensors.torch import load, save


class MockHub(ThreadingHTTPServer):
    """Serves one model. A request has a phase: "revision", "tree", "head" or "body"."""

    repo_id = "owner/model"

    def __init__(self, model_directory, cache_directory):
        super().__init__(("127.0.0.1", 0), MockHubHandler)
        self.model_directory, self.cache_directory = model_directory, cache_directory
        self.commits, self.requests = {}, []
        self.stalled_phase = self.error_status = None
        self.has_stalled, self.is_closing = threading.Event(), threading.Event()
        self.push_commit()

    def push_commit(self):
        """Move `main` to a commit with other weights, and return that commit."""
        files = {path.name: path.read_bytes() for path in self.model_directory.iterdir()}
        weights = load(files["model.safetensors"])
        weights["embeddings.position_embeddings.weight"] *= 1 + 9 * len(self.commits)
        files["model.safetensors"] = save(weights)
        self.main = hashlib.sha1(files["model.safetensors"]).hexdigest()
        self.commits[self.main] = files
        return self.main

    def write_cache(self):
        """Cache `main` as a complete download does, without the time that one takes."""
        repo_directory = self.cache_directory / "models--owner--model"
        snapshot = repo_directory / "snapshots" / self.main
        for directory in (snapshot, repo_directory / "refs", repo_directory / "trees"):
            directory.mkdir(parents=True, exist_ok=True)
        for name, content in self.commits[self.main].items():
            (snapshot / name).write_bytes(content)
        (repo_directory / "refs" / "main").write_text(self.main)
        (repo_directory / "trees" / f"{self.main}.json").write_text("{}")
        return snapshot

    def delete_cache(self):
        shutil.rmtree(self.cache_directory)

    def handle_error(self, request, client_address):
        """A client that is killed resets its connections."""


class MockHubHandler(BaseHTTPRequestHandler):
    def do_GET(self):
        hub, path = self.server, self.path.partition("?")[0]
        hub.requests.append(path)
        if hub.error_status:
            return self.send_content(None, b"", hub.error_status)
        if hub.repo_id not in path:
            return self.send_content(None, b"", 404, {"X-Error-Code": "RepoNotFound"})
        route = path.partition(hub.repo_id)[2] or "/revision/main"
        action, revision, *filename = route.strip("/").split("/", 2)
        commit = hub.main if revision == "main" else revision
        if (files := hub.commits.get(commit)) is None:
            return self.send_content(None, b"", 404, {"X-Error-Code": "RevisionNotFound"})
        etags = {name: hashlib.sha1(content).hexdigest() for name, content in files.items()}
        if action == "resolve":
            phase = "head" if self.command == "HEAD" else "body"
            headers = {"ETag": etags[filename[0]], "X-Repo-Commit": commit}
            is_weights = filename == ["model.safetensors"]
            return self.send_content(is_weights and phase, files[filename[0]], 200, headers)
        tree = [{"type": "file", "path": n, "size": len(files[n]), "oid": etags[n]} for n in files]
        document = tree if action == "tree" else {"id": hub.repo_id, "sha": commit}
        return self.send_content(action, json.dumps(document).encode(), 200)

    do_HEAD = do_GET

    def send_content(self, phase, content, status, headers=None):
        stalls = phase and phase == self.server.stalled_phase
        if not stalls or phase == "body":
            self.send_response(status)
            for name, value in {"Content-Length": len(content), **(headers or {})}.items():
                self.send_header(name, value)
            self.end_headers()
            if self.command == "GET":
                self.wfile.write(content[: len(content) // 2] if stalls else content)
        if stalls:
            self.server.has_stalled.set()
            self.server.is_closing.wait()

    def log_message(self, *arguments):
        pass


@pytest.fixture
def hub(tiny_bert, tmp_path, monkeypatch):
    """The mock hub, with an empty cache."""
    with MockHub(tiny_bert, tmp_path / "hub-home" / "hub") as server:
        endpoint = f"http://127.0.0.1:{server.server_port}"
        monkeypatch.setattr(constants, "ENDPOINT", endpoint)
        monkeypatch.setattr(constants, "HF_HUB_CACHE", str(server.cache_directory))
        monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
        monkeypatch.setenv("HF_ENDPOINT", endpoint)
        monkeypatch.setenv("HF_HOME", str(server.cache_directory.parent))
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        for variable in ("HF_HUB_CACHE", "HF_HUB_OFFLINE", "HF_TOKEN"):
            monkeypatch.delenv(variable, raising=False)
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield server
        server.is_closing.set()
        server.shutdown()
