"""Where a model runs, and whether in bfloat16. Imports no model code."""

import os

import torch

from activegp.encoders.checkpoint import Checkpoint, read_json

# These take their attention from outside, and need nothing but each token's position.
_PACKABLE = {"bert", "camembert", "distilbert", "electra", "roberta", "xlm-roberta"}
_NARROWEST = 256  # below this, matrix products are not what takes the time


def best_device() -> str:
    return "cuda" if torch.cuda.is_available() else "cpu"


def has_bfloat16(device: str) -> bool:
    """Whether the hardware multiplies in bfloat16, which doubles its speed. Emulation is slow."""
    if device == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return torch.cpu._is_avx512_bf16_supported()


def encodes_in_bfloat16(checkpoint: Checkpoint) -> bool:
    if os.environ.get("ACTIVEGP_FLOAT32") == "1" or best_device() != "cpu":
        return False
    config = read_json(checkpoint.folder / "config.json")
    packable = config.get("model_type") in _PACKABLE and not config.get("is_decoder")
    width = config.get("hidden_size") or config.get("dim", 0)
    return has_bfloat16("cpu") and packable and width >= _NARROWEST
