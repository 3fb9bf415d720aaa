"""The fused backend for NVIDIA GPUs. No matrix of rows by features reaches memory."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

import torch
from torch import Tensor

from activegp.samplers.backends.triton_expansions import Expansion
from activegp.samplers.functions import Functions
from activegp.samplers.inputs import Rows
from activegp.samplers.kernels import fourier_form
from activegp.samplers.prior import Prior

_BLOCK_ELEMENTS = 1 << 27  # bounds the packed rows and any temporary values of one block
_MIN_ROW_ELEMENTS = 64  # allows for the padding of narrow rows
_ROW_ALIGNMENT = 256  # blocks are whole tiles, which also keeps their addresses aligned


@dataclass(frozen=True, eq=False)
class TritonBackend:
    """f(x) = offset + slopes·x + a sum of expansions, plus any prior mean function.

    The kernel must have a stationary term. Values carry no gradients.
    """

    prior: Prior
    precision: torch.dtype
    expansions: tuple[tuple[slice, Expansion], ...]  # with their draws; the first has all draws
    offsets: Tensor  # (draws, outputs), from constant means and kernels
    slopes: Tensor | None  # (draws, outputs, columns), from a linear kernel

    @classmethod
    def build(cls, functions: Functions, precision: torch.dtype) -> Self:
        with torch.cuda.device_of(functions.probe):
            expansions = tuple(_build_expansions(functions, precision))
        return cls(functions.prior, precision, expansions, *_compute_affine_weights(functions))

    def evaluate_blocks(self, inputs: Rows) -> Iterator[Tensor]:
        for _, block in inputs.blocks():
            yield self.evaluate(self.prior.admit(block, self.precision))

    def write_values(self, inputs: Rows, output: Tensor) -> None:
        is_direct = (output.device, output.dtype) == (self.offsets.device, self.precision)
        temporary_count = 0 if is_direct else self.offsets.numel()
        block_rows = _BLOCK_ELEMENTS // max(_MIN_ROW_ELEMENTS, inputs.width, temporary_count)
        for rows, block in inputs.blocks(max(1, block_rows // _ROW_ALIGNMENT) * _ROW_ALIGNMENT):
            admitted = self.prior.admit(block, self.precision)
            if is_direct:
                self._write_block(admitted, output[:, rows])
            else:
                output[:, rows] = self.evaluate(admitted).transpose(0, 1)

    def evaluate(self, rows: Tensor) -> Tensor:
        """Return the values (rows, draws, outputs) at rows that the prior has admitted."""
        draw_count, output_count = self.offsets.shape
        output = rows.new_empty(draw_count, len(rows), output_count)
        self._write_block(rows, output)
        return output.transpose(0, 1)

    def _write_block(self, rows: Tensor, output: Tensor) -> None:
        with torch.cuda.device_of(rows):
            for index, (draws, expansion) in enumerate(self.expansions):
                expansion.accumulate(rows, output[draws], None if index else self.offsets)
        if self.slopes is not None:
            output += torch.einsum("doc,rc->dro", self.slopes.to(rows), rows)
        if self.prior.mean.function is not None:
            output += self.prior.mean(rows) - self.prior.mean.constant


def _build_expansions(
    functions: Functions, precision: torch.dtype
) -> Iterator[tuple[slice, Expansion]]:
    terms = fourier_form(functions.prior.kernel).terms
    output_count = len(functions.prior.mean.constant)
    if update := functions.update:
        for term in terms:
            yield slice(None), Expansion.from_points(term, update.points, update.weights, precision)
    start = 0
    for sums in functions.fourier:
        draws = slice(start, start := start + len(sums.weights) // output_count)
        basis, weights = sums.basis, sums.stationary_weights.unbind(1)
        for term, frequencies, own in zip(terms, basis.frequencies, weights, strict=True):
            yield draws, Expansion.from_frequencies(term, frequencies, basis.origin, own, precision)


def _compute_affine_weights(functions: Functions) -> tuple[Tensor, Tensor | None]:
    """Return the offsets and the slopes, with the Fourier part's and the update's added up."""
    kernel, update = fourier_form(functions.prior.kernel), functions.update
    offsets = functions.prior.mean.constant.repeat(functions.draw_count, 1)
    if kernel.constant and update:
        offsets += kernel.constant * update.weights.sum(1).view_as(offsets)
    if kernel.constant and functions.fourier:
        offsets += torch.cat([sums.constant_weights for sums in functions.fourier]).view_as(offsets)
    if kernel.slopes is None:
        return offsets, None
    slopes = offsets.new_zeros(offsets.numel(), len(kernel.slopes))
    if update:
        slopes += update.weights @ update.points * kernel.slopes
    if functions.fourier:
        weights = torch.cat([sums.linear_weights for sums in functions.fourier])
        slopes[:, kernel.slopes > 0] += weights
    return offsets, slopes.unflatten(0, offsets.shape)
