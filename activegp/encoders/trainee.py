"""A transformer whose weights are being trained."""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor, nn

from activegp.encoders.checkpoint import Checkpoint
from activegp.encoders.precision import has_bfloat16
from activegp.encoders.tokenization import Window
from activegp.encoders.transformer import Transformer

_MOST_TOKENS = 128
_ROW_STEP = 16  # tokens; oneDNN compiles a kernel for each new shape
# These take a mask for each pair of tokens, so several texts can share a row.
_PACKABLE = {"bert", "camembert", "distilbert", "electra", "mpnet", "roberta", "xlm-roberta"}


class Trainee(Transformer):
    """The lowest `frozen_share` of the layers stay frozen, and unless it is 0 the embeddings."""

    def __init__(
        self, checkpoint: Checkpoint, device: str, *, frozen_share: float, dropout: bool
    ) -> None:
        # On a CPU, the gradient of fused attention takes longer than all the dense layers'.
        super().__init__(checkpoint, device, "eager" if device == "cpu" else None)
        config = self._model.config
        self.depth: int = config.num_hidden_layers
        self.width: int = config.hidden_size
        self._window = min(self._window, _MOST_TOKENS)
        self._packed = config.model_type in _PACKABLE
        self._halved = has_bfloat16(device)
        if not self._halved:
            self._quicken()
        self._model.train(dropout)
        for module in self._frozen_modules(frozen_share):
            module.requires_grad_(False)

    def windows(self, texts: Sequence[str]) -> list[list[Window]]:
        """Cut each text into pieces that are short enough to train on."""
        pieces: list[list[Window]] = [[] for _ in texts]
        for window, owner in zip(*self._windows(texts), strict=True):
            pieces[owner].append(window)
        return pieces

    def parameters(self) -> dict[str, Tensor]:
        """The weights to train, by name."""
        return {name: own for name, own in self._model.named_parameters() if own.requires_grad}

    def __call__(self, windows: Sequence[Window]) -> Tensor:
        """Return each window's sentence embedding, in float32 and on the CPU."""
        rows = _Rows.of(windows, self._pad, packed=self._packed)
        ids, owners, positions, places, mask = (part.to(self._device) for part in rows)
        layout = {"attention_mask": (owners >= 0).long()}
        if self._packed:
            apart = owners[:, None, :, None] != owners[:, None, None, :]
            kind = torch.bfloat16 if self._halved else torch.float32
            layout["attention_mask"] = apart.to(kind) * -1e9
            layout["position_ids"] = positions + self._first_position
        with torch.autocast(self._device, torch.bfloat16, enabled=self._halved):
            tokens = self._model(input_ids=ids, **layout).last_hidden_state
        unpacked = tokens.float().flatten(0, 1).index_select(0, places.flatten())
        return self._finish(self._pool(unpacked.unflatten(0, places.shape), mask.float()))

    def _frozen_modules(self, share: float) -> list[nn.Module]:
        model, layers = self._model, round(share * self.depth)
        stacks = (part for part in model.modules() if isinstance(part, nn.ModuleList))
        frozen = list(next((stack for stack in stacks if len(stack) == self.depth), [])[:layers])
        if share > 0:
            frozen.append(getattr(model, "embeddings", None) or model.get_input_embeddings())
        return frozen + [part for name, part in model.named_children() if name == "pooler"]


class _Rows(NamedTuple):
    """Windows laid out in rows of equal length."""

    ids: Tensor  # (rows, length)
    owners: Tensor  # each token's window, or -1 for padding
    positions: Tensor  # within that window
    places: Tensor  # (windows, longest): where each window's tokens lie among all
    mask: Tensor  # which of those places count

    @classmethod
    def of(cls, windows: Sequence[Window], pad: int, *, packed: bool) -> "_Rows":
        """If `packed`, each window goes in the first row with room for it, the longest first."""
        sizes = [len(window) for window in windows]
        length = longest = max(sizes)
        starts, used = [0] * len(sizes), list[int]()
        if packed:
            length += -length % _ROW_STEP
        for index in sorted(range(len(sizes)), key=lambda index: -sizes[index]):
            fits = (row for row, taken in enumerate(used) if taken + sizes[index] <= length)
            row = next(fits, len(used)) if packed else len(used)
            used += [0] * (row == len(used))
            starts[index], used[row] = row * length + used[row], used[row] + sizes[index]

        mask = torch.arange(longest) < torch.tensor(sizes)[:, None]
        places = torch.tensor(starts)[:, None] + torch.arange(longest) * mask
        grid = torch.tensor([pad, -1, 0]).repeat(len(used) * length, 1)
        tokens = torch.tensor([token for window in windows for token in window])
        grid[places[mask]] = torch.column_stack([tokens, mask.nonzero()])
        ids, owners, positions = grid.T.reshape(3, -1, length)
        return cls(ids, owners, positions, places, mask)
