"""A model's folder: `model.json`, and the arrays and the encoder that it names.

Those two are named after their contents, and `model.json` is replaced last and in one step. So the
folder holds one whole model at every moment, and damage shows.
"""

import hashlib
import json
import os
import re
import tempfile
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from safetensors.torch import load, save
from torch import Tensor

from activegp.encoders import Encoder, EncoderError
from activegp.encoders.tokenization import Windowing
from activegp.models.codec import Packer, unpack
from activegp.models.schema import FORMAT

_MANIFEST = "model.json"
_VERSION_KEY = "activegp_format"
_OWN_NAME = re.compile(r"arrays-[0-9a-f]{16}\.safetensors|encoder-[0-9a-f]{16}")


def write_model(folder: Path, kind: str, state: dict[str, Any]) -> None:
    packer = Packer()
    manifest = {_VERSION_KEY: FORMAT, "kind": kind, "files": {}, "state": packer(state)}
    replaced = _read_manifest(folder)["files"] if (folder / _MANIFEST).exists() else {}
    folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=folder, prefix=".saving-") as name:
        draft, data = Path(name), save(packer.arrays)
        files = manifest["files"] = {"arrays": _arrays_name(data)}
        (draft / files["arrays"]).write_bytes(data)
        if packer.encoder:
            packer.encoder.checkpoint.copy_to(draft / "encoder")
            files["encoder"] = _encoder_name(Encoder(draft / "encoder"))
            (draft / "encoder").rename(draft / files["encoder"])
        (draft / _MANIFEST).write_text(json.dumps(manifest, indent=1))
        for path in filter(Path.is_file, draft.rglob("*")):
            with path.open("r+b") as file:
                os.fsync(file.fileno())
        if packer.encoder and _is_damaged(there := folder / files["encoder"]):
            there.rename(draft / "damaged")  # whatever is in the draft goes with it
        for name in [*files.values(), _MANIFEST]:
            if not (folder / name).is_dir():  # the same encoder is there already
                (draft / name).replace(folder / name)
        for name in set(replaced.values()) - set(files.values()):
            if (folder / name).exists():
                (folder / name).rename(draft / name)


def read_model[ModelT](
    folder: Path, kinds: Mapping[str, Callable[[dict[str, Any]], ModelT]]
) -> ModelT:
    if not (folder / _MANIFEST).is_file():
        raise FileNotFoundError(f"{folder} has no {_MANIFEST}; give a folder that `save` wrote")
    manifest = _read_manifest(folder)
    files = manifest["files"]

    def check(name: str, by_contents: str) -> None:
        if name != by_contents:
            raise ValueError(f"{folder / name} is damaged; copy or save the model again")

    def encoder(tuned: dict[str, Tensor], float32: bool, windowing: Windowing) -> Encoder:
        directory = folder.absolute() / files["encoder"]
        found = Encoder(directory, windowing=windowing, tuned=tuned, cached=False, float32=float32)
        check(files["encoder"], _encoder_name(found))
        return found.load()

    try:
        data = (folder / files["arrays"]).read_bytes()
        check(files["arrays"], _arrays_name(data))
        return kinds[manifest["kind"]](unpack(manifest["state"], load(data), encoder))
    except (KeyError, TypeError, AttributeError) as error:
        raise ValueError(f"{folder / _MANIFEST} is damaged ({error!r})") from None


def _read_manifest(folder: Path) -> dict[str, Any]:
    path = folder / _MANIFEST
    try:
        manifest = json.loads(path.read_bytes())
        newer = manifest[_VERSION_KEY] > FORMAT
        sound = newer or all(map(_OWN_NAME.fullmatch, manifest["files"].values()))
    except (ValueError, KeyError, TypeError, AttributeError):
        newer = sound = False
    if not sound:
        raise ValueError(f"{path} is damaged, or not activegp's; remove it or use another folder")
    if newer:
        raise ValueError(
            f"{path} has format {manifest[_VERSION_KEY]}, and this version reads up to {FORMAT}; "
            "upgrade activegp"
        )
    return manifest


def _is_damaged(encoder: Path) -> bool:
    try:
        return encoder.exists() and _encoder_name(Encoder(encoder)) != encoder.name
    except EncoderError:
        return True


def _arrays_name(data: bytes) -> str:
    return f"arrays-{hashlib.sha256(data).hexdigest()[:16]}.safetensors"


def _encoder_name(encoder: Encoder) -> str:
    return f"encoder-{encoder.checkpoint.fingerprint[:16]}"
