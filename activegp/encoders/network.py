"""Running a transformer on texts."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import torch
from torch import Tensor

from activegp.encoders.checkpoint import Checkpoint
from activegp.encoders.pooling import mean
from activegp.encoders.tokenization import Window
from activegp.encoders.transformer import Transformer

_MIDDLE_DEPTHS = (3, 4, 5)  # in sixths of the network
_BATCH_TOKENS = {"cpu": 1024, "cuda": 16384}  # on a CPU, small batches stay in the cache

type States = list[
    Tensor
]  # (windows, longest, width): those of the middle layers, and then the last


class Network(Transformer):
    def __init__(
        self,
        checkpoint: Checkpoint,
        device: str,
        tuned: Mapping[str, Tensor],
        attention: str | None = None,
    ) -> None:
        super().__init__(checkpoint, device, attention)
        if strays := self._model.load_state_dict(tuned, strict=False).unexpected_keys:
            raise ValueError(f"it has no place for the tuned weights {strays[0]}")
        self._quicken()

    @torch.inference_mode()
    def __call__(self, texts: Sequence[str]) -> tuple[Tensor, Tensor]:
        """Return the sentence embeddings, and the mean-pooled middle layers side by side.

        A text longer than the model's window is the mean of its windows, weighted by length.
        """
        windows, owners = self._windows(texts)
        order = sorted(range(len(windows)), key=lambda index: -len(windows[index]))
        results = map(self._forward, self._batches([windows[index] for index in order]))
        owner = torch.tensor(owners)[order]
        lengths = torch.tensor([len(windows[index]) for index in order], dtype=torch.float32)
        shares = (lengths / torch.bincount(owner, lengths)[owner])[:, None]
        sentence, layers = (
            vectors.new_zeros(len(texts), vectors.shape[1]).index_add_(0, owner, vectors * shares)
            for vectors in map(torch.cat, zip(*results, strict=True))
        )
        return self._finish(sentence), layers

    def _forward(self, windows: list[Window]) -> tuple[Tensor, Tensor]:
        mask = torch.arange(len(windows[0])) < torch.tensor([[len(window)] for window in windows])
        mask = mask.to(self._device)
        (*middle, last), weights = self._states(windows, mask), mask.float()
        layers = torch.cat([mean(states, weights) for states in middle], dim=1)
        return self._pool(last, weights), layers.cpu()

    def _batches(self, windows: list[Window]) -> Iterator[list[Window]]:
        """Divide windows that are sorted longest first."""
        start = 0
        while start < len(windows):
            size = max(1, _BATCH_TOKENS[self._device] // len(windows[start]))
            yield windows[start : (start := start + size)]

    def _states(self, windows: list[Window], mask: Tensor) -> States:
        padded = [window + [self._pad] * (mask.shape[1] - len(window)) for window in windows]
        ids = torch.tensor(padded, device=self._device)
        output = self._model(input_ids=ids, attention_mask=mask.long(), output_hidden_states=True)
        return self._wanted(output)

    @staticmethod
    def _wanted(output: Any) -> list[Tensor]:
        states = output.hidden_states
        depths = sorted({(len(states) - 1) * sixths // 6 for sixths in _MIDDLE_DEPTHS})
        return [*(states[depth] for depth in depths), output.last_hidden_state]
