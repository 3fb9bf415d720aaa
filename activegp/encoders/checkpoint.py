"""A model's files, and how it was trained to pool its tokens. Imports no model code."""

import hashlib
import json
import math
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from activegp.encoders.hub import FILE_PATTERNS, get_snapshot, split_revision
from activegp.encoders.tokenization import Windowing, get_model_card_prompt

_MODEL_FILES = [  # a user's folder may hold their data too
    *("config.json", "modules.json", "*_config.json", "config_sentence_transformers.json"),
    *("tokenizer.json", "special_tokens_map.json", "added_tokens.json", "vocab.*", "merges.txt"),
    *("*.model", "*.codes", "model*.safetensors", "model.safetensors.index.json"),
]

# sentence-transformers once wrote a flag for each mode, and joins the modes in this order.
_POOLING_FLAGS = {
    "pooling_mode_cls_token": "cls",
    "pooling_mode_max_tokens": "max",
    "pooling_mode_mean_tokens": "mean",
    "pooling_mode_mean_sqrt_len_tokens": "mean_sqrt_len_tokens",
    "pooling_mode_weightedmean_tokens": "weightedmean",
    "pooling_mode_lasttoken": "lasttoken",
}


class EncoderError(OSError):
    """A model could not be loaded."""


@contextmanager
def loading(name: str) -> Iterator[None]:
    """Report whatever the hub, the files or the model code raise as one line."""
    try:
        yield
    except Exception as error:
        cause = str(error).strip().partition("\n")[0].rstrip(".:") or type(error).__name__
        raise EncoderError(f"cannot load the encoder {name!r}: {cause}") from error


@dataclass(frozen=True)
class Checkpoint:
    folders: tuple[Path, ...]  # the root, then those of its modules
    folder: Path  # of the transformer and its tokenizer
    pooling: tuple[str, ...]
    after_pooling: tuple[tuple[str, Path], ...]  # the kind and folder of each further module
    max_tokens: int | None
    lower_case: bool
    prompt: str
    windowing: Windowing
    fingerprint: str  # of every file that affects a vector
    commit: str | None  # on the hub; None for a local directory

    @classmethod
    def find(
        cls, name: str, revision: str | None = None, windowing: Windowing | None = None
    ) -> Self:
        """Read a directory, or else a model from the Hugging Face hub. See `Encoder`."""
        root, commit = _locate_model(name, revision)
        windowing = windowing or Windowing(get_model_card_prompt(_get_model_name(root)))
        modules = [
            (module["type"].rpartition(".")[2], root / module["path"])
            for module in read_json(root / "modules.json")
        ] or [("Transformer", root)]
        (_, folder), *later = modules
        if not (folder / "config.json").is_file() or not any(folder.glob("*.safetensors")):
            raise FileNotFoundError(
                "it needs config.json and weights as safetensors; pickled weights are never read"
            )
        settings = read_json(folder / "sentence_bert_config.json")
        prompts = read_json(root / "config_sentence_transformers.json")
        prompt = prompts.get("prompts", {}).get(prompts.get("default_prompt_name"))
        prompt = prompt or windowing.fallback_prompt
        folders = (root, *(path for _, path in modules if path != root))
        return cls(
            folders=folders,
            folder=folder,
            pooling=_pooling(folder, dict(later).get("Pooling"), prompt),
            after_pooling=tuple(module for module in later if module[0] != "Pooling"),
            max_tokens=settings.get("max_seq_length"),
            lower_case=settings.get("do_lower_case", False),
            prompt=prompt,
            windowing=windowing,
            fingerprint=_fingerprint(folders),
            commit=commit,
        )

    def hash_windowing(self) -> str:
        """Hash the settings of `windowing` that affect this model's vectors; "" if none does."""
        fallback_prompt, max_tokens, repeats_prompt = self.windowing
        limits = (
            self.max_tokens
            or read_json(self.folder / "tokenizer_config.json").get("model_max_length"),
            read_json(self.folder / "config.json").get("max_position_embeddings"),
        )
        model_limit = min(filter(None, limits), default=math.inf)
        effects = (
            fallback_prompt if fallback_prompt == self.prompt else "",
            max_tokens if max_tokens and max_tokens < model_limit else None,
            repeats_prompt and bool(self.prompt),
        )
        return hashlib.sha256(json.dumps(effects).encode()).hexdigest()[:8] if any(effects) else ""

    def copy_to(self, target: Path) -> None:
        """Copy the files that make up the model into a new folder."""
        root = self.folders[0]
        if _fingerprint(self.folders) != self.fingerprint:
            raise EncoderError(f"the encoder in {root} has changed since it was read; fit again")
        for folder in self.folders:
            copy = target / folder.resolve().relative_to(root)
            copy.mkdir(parents=True, exist_ok=True)
            for path in _matching(folder, _MODEL_FILES):
                shutil.copyfile(path, copy / path.name)


def _locate_model(name: str, revision: str | None) -> tuple[Path, str | None]:
    """Return the model's directory, and its commit if it is from the hub."""
    path = Path(name).expanduser()
    if revision is None and path.is_dir():
        return path.resolve(), None
    if path.is_absolute() or name.startswith((".", "~")):
        raise FileNotFoundError("there is no such directory")
    repo_id, named_revision = split_revision(name)
    snapshot = get_snapshot(repo_id, revision or named_revision)
    return snapshot.resolve(), snapshot.name


def _get_model_name(root: Path) -> str:
    """The hub's cache has a model in models--OWNER--NAME/snapshots/COMMIT."""
    return (
        root.parents[1].name.rpartition("--")[2] if root.parent.name == "snapshots" else root.name
    )


def read_json(path: Path) -> Any:
    return json.loads(path.read_bytes()) if path.is_file() else {}


def _pooling(transformer: Path, module: Path | None, prompt: str) -> tuple[str, ...]:
    if module is None:  # a classifier was trained on its first token; other models on all tokens
        architectures = read_json(transformer / "config.json").get("architectures") or []
        return ("cls",) if any("ForSequence" in name for name in architectures) else ("mean",)
    config = json.loads((module / "config.json").read_bytes())
    if prompt and not config.get("include_prompt", True):
        raise ValueError("pooling that leaves out the prompt is not supported")
    flagged = [mode for flag, mode in _POOLING_FLAGS.items() if config.get(flag)]
    modes = config.get("pooling_mode") or flagged or "mean"
    return (modes,) if isinstance(modes, str) else tuple(modes)


def _matching(folder: Path, patterns: list[str]) -> list[Path]:
    """Hidden files, such as those that macOS adds to a copy, are no part of a model."""
    found = {path for pattern in patterns for path in folder.glob(pattern)}
    return sorted(path for path in found if not path.name.startswith("."))


def _fingerprint(folders: tuple[Path, ...]) -> str:
    digest = hashlib.sha256()
    for folder in folders:
        for path in _matching(folder, FILE_PATTERNS):
            with path.open("rb") as file:
                digest.update(path.name.encode() + hashlib.file_digest(file, "sha256").digest())
    return digest.hexdigest()
