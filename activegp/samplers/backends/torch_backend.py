"""The reference backend: torch operations on any device, with gradients."""

from collections.abc import Iterator
from dataclasses import dataclass

import torch
from torch import Tensor

from activegp.samplers.functions import Functions
from activegp.samplers.inputs import Rows
from activegp.samplers.memory import check_memory
from activegp.samplers.pool import FixedPool

_MIN_TILED_DRAWS = 128
_TILE_ROWS = 16


@dataclass(frozen=True, eq=False)
class TorchBackend:
    functions: Functions
    precision: torch.dtype
    group_index: int = 0  # a `FixedPool` keeps a cache for each group of outputs
    group_count: int = 1

    def evaluate_blocks(self, inputs: Rows) -> Iterator[Tensor]:
        functions, precision = self.functions, self.precision
        feature_count = max((len(sums.basis) for sums in functions.fourier), default=0)
        check_memory(
            2 * inputs.block_rows * feature_count,
            f"A block of {inputs.block_rows:,} rows by {feature_count:,} features",
            "Lower n_features, or pass fewer rows at a time",
            itemsize=precision.itemsize,
        )
        if isinstance(inputs, FixedPool):
            slot, slots = self.group_index, self.group_count
            return inputs.evaluate(functions, precision, slot=slot, slots=slots)
        return (functions(functions.prior.admit(block, precision)) for _, block in inputs.blocks())

    def write_values(self, inputs: Rows, output: Tensor) -> None:
        for rows, block in zip(inputs.slices(), self.evaluate_blocks(inputs), strict=True):
            _copy_transposed(output[:, rows], block.transpose(0, 1))


def _copy_transposed(target: Tensor, block: Tensor) -> None:
    """Copy a row-major block. On the CPU, many draws are transposed in tiles that fit the cache."""
    draw_count, row_count, output_count = block.shape
    is_tileable = draw_count >= _MIN_TILED_DRAWS and output_count == 1 and block.is_cpu
    if not is_tileable or row_count % _TILE_ROWS:
        target.copy_(block)
        return
    tiles = block.unflatten(1, (-1, _TILE_ROWS)).transpose(0, 1).contiguous()
    target.unflatten(1, (-1, _TILE_ROWS)).copy_(tiles.transpose(0, 1))
