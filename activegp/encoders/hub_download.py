"""The script that downloads one snapshot, in a child process of `hub.py`.

Its argument is a JSON object of `download_snapshot`'s parameters. It prints the snapshot's commit,
or exits with the cause of the failure. It imports no activegp module, since that loads torch.
"""

import json
import os
import sys
import threading
from pathlib import Path
from typing import Any

from huggingface_hub import constants, errors, model_info, snapshot_download

_CHUNK_BYTES = 16_384  # the parent detects progress by file size, also on slow connections


def download_snapshot(repo_id: str, revision: str | None, **patterns: Any) -> str:
    """Download the files that match `patterns`, and return the commit."""
    # Unlike `snapshot_download`, this neither retries nor hides the cause of a failure.
    model_info(repo_id, revision=revision, timeout=constants.HF_HUB_ETAG_TIMEOUT)
    constants.DOWNLOAD_CHUNK_SIZE = _CHUNK_BYTES
    return Path(snapshot_download(repo_id, revision=revision, **patterns)).name


def describe_error(error: BaseException, revision: str | None) -> str:
    """Return the cause of a failed download, in one line."""
    hub = constants.ENDPOINT
    match error:
        case errors.LocalEntryNotFoundError(__cause__=BaseException() as cause):
            return describe_error(cause, revision)
        case errors.GatedRepoError():
            return f"the model is gated; request access at {hub} and set HF_TOKEN"
        case errors.RepositoryNotFoundError():
            return (
                f"it is neither a directory nor a model at {hub}; "
                "check the name, or set HF_TOKEN for a private model"
            )
        case errors.RevisionNotFoundError():
            return f"the model has no revision {revision} at {hub}"
        case errors.HfHubHTTPError():
            return f"{hub} responded with HTTP status {error.response.status_code}"
    detail = str(error).strip().partition("\n")[0]
    return f"the download from {hub} failed ({type(error).__name__}: {detail})"


def _exit_with_parent() -> None:
    os.read(sys.stdin.fileno(), 1)  # returns when the parent's end of the pipe closes
    os._exit(1)


def main() -> None:
    threading.Thread(target=_exit_with_parent, daemon=True).start()
    request = json.loads(sys.argv[1])
    try:
        print(download_snapshot(**request))
    except Exception as error:  # noqa: BLE001 (the parent raises it)
        sys.exit(describe_error(error, request["revision"]))


if __name__ == "__main__":
    main()
