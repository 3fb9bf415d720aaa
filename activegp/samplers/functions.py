"""Functions drawn from one process, or its mean, and the precision that they need."""

from dataclasses import dataclass, field
from functools import cached_property, reduce
from typing import Any

import torch
from torch import Tensor

from activegp.samplers.fourier import FourierSums
from activegp.samplers.inducing import KernelSums
from activegp.samplers.kernels import RowFunction
from activegp.samplers.prior import Prior

_ROUNDING = 0.01  # what float32 may add, in standard deviations of the posterior


@dataclass(frozen=True, eq=False)
class Functions:
    """f(x) = prior mean + φ(x)·w + k(x, Z)·h, for each draw and output. A sum may be absent."""

    prior: Prior
    fourier: tuple[FourierSums, ...]  # one for each run of draws that share a basis
    update: KernelSums | None
    probe: Tensor  # rows on which to compare precisions
    deviation: Tensor  # the posterior's, at those rows
    fused_backends: dict[torch.dtype, Any] = field(default_factory=dict, init=False)  # a cache

    @property
    def draw_count(self) -> int:
        parts = (self.update,) if self.update else self.fourier
        return sum(len(part.weights) for part in parts) // len(self.prior.mean.constant)

    def __call__(self, rows: Tensor) -> Tensor:
        """Return the values (rows, draws, outputs) at rows that the prior has admitted."""
        parts = [self.fourier_part(rows), self.update(rows) if self.update else None]
        return self.about_mean(rows, reduce(Tensor.add_, (p for p in parts if p is not None)))

    def fourier_part(self, rows: Tensor) -> Tensor | None:
        runs = [sums(rows) for sums in self.fourier]
        return torch.cat(runs, dim=1) if len(runs) > 1 else next(iter(runs), None)

    def about_mean(self, rows: Tensor, sums: Tensor) -> Tensor:
        """Add the prior mean to sums (rows, draws times outputs)."""
        mean = self.prior.mean(rows)[:, None]
        return sums.unflatten(1, (-1, mean.shape[2])) + mean

    def precision(self, wanted: torch.dtype) -> torch.dtype:
        """The precision in which to work for results of the `wanted` one."""
        return wanted if wanted == torch.float64 or self._suits_float32 else torch.float64

    @cached_property
    def _suits_float32(self) -> bool:
        """Tiny noise or huge targets make weights cancel one another, which only float64 follows.

        The choice is made once, so that a row's result does not depend on its batch.
        """
        return self.is_accurate(self, torch.float32)

    def is_accurate(self, evaluate: RowFunction, precision: torch.dtype) -> bool:
        """Whether `evaluate` in `precision` agrees with this class in float64, on the probe."""
        if len(self.probe) == 0:
            return precision == torch.float64
        rows = self.probe.float()
        error = (evaluate(rows.to(precision)) - self(rows.double())).square().mean(1).sqrt()
        return bool((error <= _ROUNDING * self.deviation).all())

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "fused_backends": {}}
