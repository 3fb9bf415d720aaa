"""From a model's token vectors to one vector, as sentence-transformers' modules define it."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

import torch
from safetensors.torch import load_file
from torch import Tensor, nn

from activegp.encoders.checkpoint import read_json

_ACTIVATIONS = {kind.__name__: kind for kind in (nn.Tanh, nn.Identity, nn.ReLU, nn.GELU)}


def mean(tokens: Tensor, weights: Tensor) -> Tensor:
    """Average tokens (texts, length, width) under weights (texts, length)."""
    return ((weights / weights.sum(1, keepdim=True))[:, None] @ tokens)[:, 0]


POOLINGS: dict[str, Callable[[Tensor, Tensor], Tensor]] = {
    "cls": lambda tokens, mask: tokens[:, 0],
    "max": lambda tokens, mask: tokens.masked_fill(mask[..., None] == 0, -torch.inf).amax(1),
    "mean": mean,
    "mean_sqrt_len_tokens": lambda tokens, mask: mean(tokens, mask) * mask.sum(1, True).sqrt(),
    "weightedmean": lambda tokens, mask: mean(tokens, mask * mask.cumsum(1)),
    "lasttoken": lambda tokens, mask: tokens[torch.arange(len(mask)), mask.sum(1).long() - 1],
}


def load_module(kind: str, folder: Path) -> Callable[[Tensor], Tensor]:
    """Load a module that follows the pooling."""
    if kind == "Normalize":
        return partial(nn.functional.normalize, dim=1)
    config = read_json(folder / "config.json")
    activation = _ACTIVATIONS.get(config.get("activation_function", "Tanh").rpartition(".")[2])
    if kind != "Dense" or activation is None or config.get("use_residual"):
        raise ValueError(f"its {kind} module is of a kind that is not supported")
    state = {name: value.float() for name, value in load_file(folder / "model.safetensors").items()}
    weight, bias, activate = state["linear.weight"], state.get("linear.bias"), activation()
    return lambda vectors: activate(nn.functional.linear(vectors, weight, bias))
