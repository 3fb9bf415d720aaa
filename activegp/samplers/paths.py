"""Draws as functions."""

from collections.abc import Iterator
from dataclasses import dataclass

import torch
from torch import Tensor

from activegp.samplers.backends import Backend, select_backend
from activegp.samplers.functions import Functions
from activegp.samplers.inputs import Array, Rows, as_rows
from activegp.samplers.memory import check_result_memory


@dataclass(frozen=True, eq=False, repr=False)
class Paths:
    """Draws of the whole function, f(x) = prior mean + φ(x)·w + k(x, Z)·h.

    A row gets the same value whenever, and among whichever rows, it is evaluated. Paths can be
    pickled, and differentiated with respect to a tensor of rows.
    """

    parts: tuple[Functions, ...]  # one for each group of outputs
    n_draws: int

    def __call__(self, X: Array | Rows) -> Tensor:
        """Return the paths' values (draws, rows, outputs)."""
        inputs = as_rows(X)
        output_counts = self._output_counts
        check_result_memory((self.n_draws, len(inputs), sum(output_counts)), inputs.dtype)
        values, start = inputs.empty(self.n_draws, len(inputs), sum(output_counts)), 0
        for backend, count in zip(self._select_backends(inputs), output_counts, strict=True):
            backend.write_values(inputs, values[..., start : (start := start + count)])
        return values

    def blocks(self, X: Array | Rows) -> Iterator[tuple[slice, Tensor]]:
        """Yield the values for one block of rows at a time, for results too large to hold."""
        inputs = as_rows(X)
        shape = self.n_draws, inputs.block_rows, sum(self._output_counts)
        check_result_memory(shape, inputs.dtype)
        streams = [backend.evaluate_blocks(inputs) for backend in self._select_backends(inputs)]
        for rows, *blocks in zip(inputs.slices(), *streams, strict=True):
            block = blocks[0] if len(blocks) == 1 else torch.cat(blocks, dim=2)
            yield rows, block.to(inputs.device, inputs.dtype).transpose(0, 1)

    @property
    def _output_counts(self) -> list[int]:
        return [len(part.prior.mean.constant) for part in self.parts]

    def _select_backends(self, inputs: Rows) -> list[Backend]:
        self.parts[0].prior.check(inputs)
        return [
            select_backend(part, inputs, group_index=index, group_count=len(self.parts))
            for index, part in enumerate(self.parts)
        ]
