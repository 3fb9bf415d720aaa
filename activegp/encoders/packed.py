"""Running a transformer in bfloat16, on texts that lie end to end.

Rounding this coarse would magnify any effect of a text's batch. So there is no padding within a
text, and attention sees each text at its own length: its states are the same to the bit in any
batch.
"""

from collections.abc import Iterator, Mapping
from itertools import groupby
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.functional import pad, scaled_dot_product_attention
from transformers import AttentionInterface

from activegp.encoders.checkpoint import Checkpoint
from activegp.encoders.network import Network, States
from activegp.encoders.tokenization import Window

_ATTENTION = "activegp_packed"
_BATCH_TOKENS = 2048
_STEP = 64  # tokens; oneDNN compiles a kernel for each new shape


class PackedNetwork(Network):
    def __init__(self, checkpoint: Checkpoint, tuned: Mapping[str, Tensor]) -> None:
        AttentionInterface.register(_ATTENTION, _attend)
        super().__init__(checkpoint, "cpu", tuned, _ATTENTION)
        self._model.bfloat16()

    def _batches(self, windows: list[Window]) -> Iterator[list[Window]]:
        start = tokens = 0
        for index, window in enumerate(windows):
            if tokens and tokens + len(window) > _BATCH_TOKENS:
                yield windows[start:index]
                start, tokens = index, 0
            tokens += len(window)
        yield windows[start:]

    def _states(self, windows: list[Window], mask: Tensor) -> States:
        ids = torch.tensor([token for window in windows for token in window])
        ids, positions = (pad(part, (0, -len(ids) % _STEP)) for part in (ids, mask.nonzero()[:, 1]))
        runs = [(len(list(same)), length) for length, same in groupby(map(len, windows))]
        output = self._model(
            input_ids=ids[None],
            position_ids=positions[None] + self._first_position,
            token_type_ids=torch.zeros_like(ids)[None],
            output_hidden_states=True,
            runs=runs,
        )
        places = mask.flatten().cumsum(0) - 1
        return [
            state[0].index_select(0, places).unflatten(0, mask.shape).float()
            for state in self._wanted(output)
        ]


def _attend(
    module: nn.Module,
    query: Tensor,
    key: Tensor,
    value: Tensor,
    mask: None,
    *,
    runs: list[tuple[int, int]],
    scaling: float | None = None,
    **_: Any,
) -> tuple[Tensor, None]:
    """Attend within each text. `runs` gives (texts, length) for each run of equally long ones."""
    parts = [part[0].transpose(0, 1).float() for part in (query, key, value)]
    result, start = query.new_zeros(parts[0].shape), 0
    for texts, length in runs:
        span = slice(start, start := start + texts * length)
        out, *own = (
            p[span].unflatten(0, (texts, length)).transpose(1, 2) for p in (result, *parts)
        )
        out.copy_(scaled_dot_product_attention(own[0], own[1], own[2], scale=scaling))
    return result[None], None
