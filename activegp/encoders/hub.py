"""Snapshots of models on the Hugging Face hub: from its cache, or else downloaded with a timeout.

huggingface_hub sends some requests without a timeout, and has only process-wide settings for the
others. So a download runs in a child process, which is killed when it makes no progress.
"""

import json
import os
import subprocess
import sys
import tempfile
import time
import warnings
from contextlib import suppress
from pathlib import Path
from typing import Any

from tqdm.auto import tqdm

from activegp.encoders.hub_timeouts import import_hub_constants, read_timeouts

import_hub_constants()

from huggingface_hub import constants, errors, snapshot_download  # noqa: E402
from huggingface_hub.file_download import repo_folder_name  # noqa: E402

FILE_PATTERNS = ["*.json", "*.txt", "*.model", "*.codes", "*.safetensors"]
_FILE_FILTER: dict[str, Any] = {
    "allow_patterns": FILE_PATTERNS,
    "ignore_patterns": ["onnx/*", "openvino/*", "coreml/*"],
}
_RETRY_SECONDS = 20  # after a request's timeout, for the client's retry to receive data
_POLL_SECONDS = 0.2


def split_revision(name: str) -> tuple[str, str | None]:
    """Split "repo_id@revision". Without a revision, the second value is None."""
    repo_id, _, revision = name.partition("@")
    return repo_id, revision or None


def get_snapshot(repo_id: str, revision: str | None) -> Path:
    """Return the cache directory of a commit, branch or tag; its name is the commit.

    A complete snapshot in the cache is returned without any request, even if its branch has moved.
    Raises `OSError` if a download is needed and fails.
    """
    cached = _find_cached_snapshot(repo_id, revision)
    if cached is None:
        return _download_snapshot(repo_id, revision)
    if _is_known_complete(cached):
        return cached
    try:
        return _download_snapshot(repo_id, cached.name)
    except OSError as error:
        if not any(cached.rglob("*.safetensors")):
            raise
        message = f"using the cached files of {repo_id!r}, which may be incomplete: {error}"
        warnings.warn(message, stacklevel=1)
        return cached


def _find_cached_snapshot(repo_id: str, revision: str | None) -> Path | None:
    """Return None if it is absent, or lacks a file of its cached listing."""
    try:
        return Path(
            snapshot_download(repo_id, revision=revision, local_files_only=True, **_FILE_FILTER)
        )
    except errors.LocalEntryNotFoundError:
        return None
    except errors.HFValidationError:
        raise OSError("it is neither a directory nor a hub name of the form OWNER/MODEL") from None


def _is_known_complete(snapshot: Path) -> bool:
    """Other libraries cache no listing, and transformers omits the pooling configuration."""
    if (snapshot.parents[1] / "trees" / f"{snapshot.name}.json").is_file():
        return True
    modules = snapshot / "modules.json"  # sentence-transformers downloads these in order
    return modules.is_file() and all(
        (snapshot / module["path"] / "config.json").is_file()
        for module in json.loads(modules.read_bytes())
        if not module["type"].endswith("Normalize")
    )


def _download_snapshot(repo_id: str, revision: str | None) -> Path:
    if constants.is_offline_mode():
        raise OSError(f"HF_HUB_OFFLINE is set, and the cache lacks revision {revision or 'main'}")
    cache_directory = Path(constants.HF_HUB_CACHE).expanduser()
    repo_directory = cache_directory / repo_folder_name(repo_id=repo_id, repo_type="model")
    timeouts = read_timeouts()
    environment = os.environ | {
        **{variable: str(seconds) for variable, seconds in timeouts.items()},
        "HF_ENDPOINT": constants.ENDPOINT,
        "HF_HUB_CACHE": str(cache_directory),
        "HF_HUB_DISABLE_PROGRESS_BARS": "1",
        "HF_HUB_DISABLE_XET": "1",  # Xet buffers its writes, which would look like a stall
        "PYTHONIOENCODING": "utf-8",
        "PYTHONPATH": os.pathsep.join(map(str, sys.path)),
    }
    request = {"repo_id": repo_id, "revision": revision, **_FILE_FILTER}
    script = Path(__file__).with_name("hub_download.py")
    with (
        tempfile.TemporaryFile("w+", encoding="utf-8", errors="replace") as log,
        subprocess.Popen(
            [sys.executable, "-P", script, json.dumps(request)],
            env=environment,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=log,
            text=True,
        ) as process,
    ):
        try:
            _wait_for_download(process, repo_directory, max(timeouts.values()) + _RETRY_SECONDS)
        finally:
            process.kill()
        if process.returncode:
            log.seek(0)
            cause = log.read().strip().rpartition("\n")[2]
            raise OSError(cause or f"the download exited with status {process.returncode}")
        return repo_directory / "snapshots" / process.communicate()[0].split()[-1]


def _wait_for_download(process: subprocess.Popen[str], directory: Path, timeout: float) -> None:
    """Raise `TimeoutError` if the size of `directory` stays the same for `timeout` seconds.

    The size also shows the progress of another process that holds the lock on a file.
    """
    byte_count, deadline = _count_bytes(directory), time.monotonic() + timeout
    title = "Downloading the encoder"
    with tqdm(desc=title, unit="B", unit_scale=True, delay=2, disable=None) as progress:
        while process.poll() is None:
            if added_bytes := _count_bytes(directory) - byte_count:
                byte_count, deadline = byte_count + added_bytes, time.monotonic() + timeout
            elif time.monotonic() > deadline:
                raise TimeoutError(f"{constants.ENDPOINT} sent no data for {timeout:g} seconds")
            progress.update(added_bytes)
            time.sleep(_POLL_SECONDS)


def _count_bytes(directory: Path) -> int:
    byte_count = 0
    for parent, _, names in directory.walk():
        for name in names:
            with suppress(OSError):  # renamed since it was listed
                byte_count += (parent / name).lstat().st_size
    return byte_count
