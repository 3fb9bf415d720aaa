"""What a posterior keeps of the prior: the kernel, the mean, and how rows reach them."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Self

import gpytorch
import numpy as np
import torch
from torch import Tensor

from activegp.samplers.freezing import frozen_copy
from activegp.samplers.inputs import Array, Rows
from activegp.samplers.kernels import Kernel, RowFunction

type MeanLike = float | Array | Callable[[Tensor], Any]


@dataclass(frozen=True, eq=False)
class PriorMean:
    """A constant for each output, plus a function of the rows times `scale`."""

    constant: Tensor
    function: Callable[[Tensor], Any] | None = None
    scale: float = 1.0
    output: int | None = None  # the only column wanted, if any

    @classmethod
    def read(cls, mean: Any, n_outputs: int, device: torch.device) -> Self:
        zeros = torch.zeros(n_outputs, dtype=torch.float64, device=device)
        if type(mean) is gpytorch.means.ZeroMean:
            return cls(zeros)
        if type(mean) is gpytorch.means.ConstantMean:
            mean = mean.constant.detach()
        if callable(mean):
            is_module = isinstance(mean, torch.nn.Module)
            return cls(zeros, frozen_copy(mean, device) if is_module else mean)
        constant = Rows(
            mean.flatten() if isinstance(mean, Tensor) else np.ravel(mean), "prior_mean"
        )
        if len(constant) not in (1, n_outputs):
            raise ValueError(
                f"prior_mean must be a number, one for each of the {n_outputs} outputs, or a "
                "function of the rows"
            )
        return cls(zeros + constant[:].detach().flatten().to(zeros))

    def of_output(self, output: int, *, scale: float = 1.0, shift: float = 0.0) -> "PriorMean":
        constant = self.constant[output : output + 1] * scale + shift
        return PriorMean(constant, self.function, self.scale * scale, output)

    def __call__(self, rows: Tensor) -> Tensor:
        """Return the mean (rows, outputs)."""
        mean = self.constant.expand(len(rows), -1)
        if self.function is not None and len(rows):
            mean = mean + self.scale * self._evaluate(self.function, rows)
        return mean.to(rows)

    def _evaluate(self, function: Callable[[Tensor], Any], rows: Tensor) -> Tensor:
        values = Rows(function(rows.double()), "prior_mean's result")[:].to(rows.device)
        if _is_batched(function, values, rows):
            values = values.T
        if self.output is not None:
            values = values[:, self.output % values.shape[1], None]
        if len(values) != len(rows) or values.shape[1] not in (1, len(self.constant)):
            raise ValueError(
                f"prior_mean must return the shape (rows,) or (rows, outputs), here "
                f"{len(rows), len(self.constant)}, not {tuple(values.shape)}"
            )
        return values


def _is_batched(function: Any, values: Tensor, rows: Tensor) -> bool:
    """Whether `values` are (outputs, rows), as from a GPyTorch mean with a batch_shape."""
    means = gpytorch.means
    plain = isinstance(function, means.Mean) and not isinstance(function, means.MultitaskMean)
    return plain and values.shape[1] == len(rows)


@dataclass(frozen=True, eq=False)
class Prior:
    kernel: Kernel
    mean: PriorMean
    width: int  # of the rows that callers pass
    warp: RowFunction | None = None  # from those, in float64, to the kernel's and the mean's
    columns: slice | None = None  # the only ones that are read, before any warp

    def admit(self, block: Tensor, precision: torch.dtype) -> Tensor:
        """Return a caller's rows as the kernel takes them, on the posterior's device."""
        device = self.mean.constant.device
        if self.columns is not None:
            block = block[:, self.columns]
        if self.warp is not None:
            block = self.warp(block.to(device, torch.float64))
        return block.to(device, precision)

    def check(self, inputs: Rows) -> None:
        if inputs.width != self.width:
            raise ValueError(
                f"{inputs.name} has {inputs.width} columns, "
                f"but the posterior's inputs have {self.width}"
            )
