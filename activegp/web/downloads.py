"""The files that the page offers: just what the commands write, made in a process of their own."""

import json
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Literal

from starlette.background import BackgroundTask
from starlette.responses import FileResponse

type Kind = Literal["labels", "predictions"]
type Format = Literal["csv", "xlsx", "tsv", "jsonl", "parquet"]

_COMMANDS = {"labels": "export", "predictions": "predict"}


def download(folder: Path, kind: Kind, format: Format) -> FileResponse:
    scratch = tempfile.TemporaryDirectory(prefix="activegp-")
    path = Path(scratch.name, f"{kind}.{format}")
    # tickets.xlsx.activegp gives tickets-labels.csv
    stem = Path(folder.stem).stem if folder.suffix == ".activegp" else folder.name
    file_name = f"{stem.encode(errors='replace').decode()}-{path.name}"
    command = [
        sys.executable,
        "-P",
        "-m",
        "activegp",
        _COMMANDS[kind],
        str(folder),
        "--out",
        str(path),
    ]
    done = subprocess.run(command, capture_output=True, text=True, errors="replace", check=False)
    if done.returncode:
        scratch.cleanup()
        lines = done.stderr.splitlines() or ["its process was ended"]
        raise ValueError(lines[-1].removeprefix("activegp: "))
    notes = [line for line in done.stdout.splitlines() if line.startswith("Note: ")]
    return FileResponse(
        path,
        filename=file_name,
        headers={"X-Download": json.dumps({"file_name": file_name, "notes": notes})},
        background=BackgroundTask(scratch.cleanup),
    )
