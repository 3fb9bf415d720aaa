"""The wheel holds all that the package needs, and the package needs no peer."""

import os
import subprocess
import sys
import zipfile
from pathlib import Path

from hatchling.builders.wheel import WheelBuilder

ROOT = Path(__file__).parents[1]
OPTIONAL = [
    "botorch",
    "modAL",
    "pandas",
    "ray",
    "sentence_transformers",
    "skactiveml",
    "small_text",
]
PROGRAM = f"""
import sys
sys.modules.update(dict.fromkeys({OPTIONAL}))  # importing one now fails
import activegp.__main__, activegp.integrations.modal, activegp.web.server
print(activegp.__file__)
sys.exit(activegp.__main__.run())
"""


def test_the_wheel_is_whole_and_simulates_without_the_checkout_or_extras(tmp_path, tiny_bert):
    [wheel] = WheelBuilder(str(ROOT)).build(directory=str(tmp_path), versions=["standard"])
    with zipfile.ZipFile(wheel) as archive:
        archive.extractall(site := tmp_path / "site")
    sources = [path for path in ROOT.glob("activegp/**/*.*") if path.suffix != ".pyc"]
    assert [path for path in sources if not (site / path.relative_to(ROOT)).exists()] == []
    assert (site / "activegp/py.typed").exists()

    options = "--out", "out", "--budget", "50", "--seeds", "1", "--encoder", tiny_bert
    command = [sys.executable, "-c", PROGRAM, "simulate", *options]
    environment = os.environ | {"PYTHONPATH": str(site)}
    ended = subprocess.run(command, cwd=tmp_path, env=environment, text=True, capture_output=True)
    assert ended.returncode == 0, ended.stderr
    assert ended.stdout.startswith(str(site))
    assert "leaked" not in ended.stderr
    assert (tmp_path / "out/curves.png").stat().st_size > 20_000
