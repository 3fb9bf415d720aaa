"""Making probability draws average to the calibrated probabilities.

The softmax is nonlinear, so the mean of softmax(draw) is flatter than softmax(mean): on its own it
would overstate every rare class. Each row's logits therefore get one offset for each class, shared
by all draws, which keeps the draws' order and their dependence between rows.
"""

from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

_SINKHORN_ITERATIONS = 6
_MIN_PROBABILITY = 1e-15  # keeps the scaling factors within float32
_CHUNK_ELEMENTS = 1 << 18  # fit in the processor's cache


def center_draws(draws: NDArray[Any], expected: NDArray[Any]) -> NDArray[Any]:
    """Overwrite `draws` (draws, rows, classes) so that their mean is `expected` (rows, classes)."""
    by_class = torch.from_numpy(draws).permute(2, 0, 1)
    targets = torch.from_numpy(np.ascontiguousarray(expected.T, draws.dtype))[:, None]
    row_count = max(1, _CHUNK_ELEMENTS // (len(draws) * draws.shape[2]))
    for chunk, target in zip(
        by_class.split(row_count, 2), targets.split(row_count, 2), strict=True
    ):
        chunk.copy_(_remove_residual(_scale_classes(chunk.contiguous(), target), target))
    return draws


def _scale_classes(draws: Tensor, target: Tensor) -> Tensor:
    """Apply Sinkhorn scaling to `draws` (classes, draws, rows), towards the mean `target`."""
    draws, target = draws.clamp_min(_MIN_PROBABILITY), target.clamp_min(_MIN_PROBABILITY)
    for _ in range(_SINKHORN_ITERATIONS):
        draws *= target / draws.mean(1, keepdim=True)
        draws /= draws.sum(0)
    return draws


def _remove_residual(draws: Tensor, target: Tensor) -> Tensor:
    """Move the classes' remaining excess to those with a deficit, so that the mean is exact."""
    mean = draws.mean(1, keepdim=True)
    excess = draws * (1 - target / mean).clamp_min_(0)
    deficit = (target - mean).clamp_min_(0)
    deficit /= deficit.sum(0).clamp_min_(torch.finfo(draws.dtype).tiny)
    return draws.sub_(excess).addcmul_(excess.sum(0), deficit).clamp_max_(1)
