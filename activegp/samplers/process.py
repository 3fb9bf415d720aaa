"""The mathematics of a posterior: a Bayesian linear model on a basis, plus a residual.

With features ψ and weights a ~ N(m, Σ), the latent function is

    f(x) = prior mean + ψ(x)·a + r(x),    cov(r(x), r(x')) = k(x, x') - ψ(x)·ψ(x').

The samplers differ in the basis, and in how they draw the residual r or whether they have one.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property

import torch
from torch import Tensor

from activegp._linalg import linear, linear_lower
from activegp.samplers.fourier import FourierSums
from activegp.samplers.functions import Functions
from activegp.samplers.inducing import InducingBasis, KernelSums
from activegp.samplers.newton import Basis, Weights
from activegp.samplers.prior import Prior

_PROBE_ROWS = 16
_ROUNDING = 0.005  # what float32 may add to a variance, or to a mean in standard deviations


@dataclass(frozen=True, eq=False, repr=False)
class Process[BasisT: Basis](ABC):
    """Outputs that share a kernel and a basis. Methods take rows that the prior has admitted."""

    prior: Prior
    basis: BasisT
    weights: Weights
    probe: Tensor  # a few observed rows, on which float32 is compared with float64

    @property
    @abstractmethod
    def mean_function(self) -> Functions: ...

    @property
    @abstractmethod
    def has_residual(self) -> bool: ...

    @property
    def n_outputs(self) -> int:
        return len(self.weights.mean)

    def marginals(self, rows: Tensor) -> tuple[Tensor, Tensor]:
        """Return the mean (rows, outputs), and the variance, in one column if outputs share it."""
        features = self.basis(rows)
        variance = self.weights.variance(features)
        if self.has_residual:
            residual = self.prior.kernel.diagonal(rows) - features.square().sum(1)
            variance = variance + residual.clamp_min(0)[:, None]
        return linear(features, self.weights.mean.to(rows)) + self.prior.mean(rows), variance

    def covariance(self, first: Tensor, second: Tensor) -> Tensor:
        """Return a matrix for each output, or one that they share."""
        left, right = self.basis(first), self.basis(second)
        covariance = first.new_zeros(self.weights.n_covariances, len(first), len(second))
        if self.has_residual:
            covariance += self.prior.kernel.against(second)(first) - linear(left, right)
        if self.weights.roots is None:
            return covariance
        for output, root in enumerate(self.weights.roots):
            covariance[output] += linear(linear_lower(left, root), linear_lower(right, root))
        return covariance

    def precision(self, wanted: torch.dtype) -> torch.dtype:
        """The precision in which to work for marginals and covariances of the `wanted` one."""
        return wanted if wanted == torch.float64 or self._suits_float32 else torch.float64

    def functions(self, fourier: tuple[FourierSums, ...], update: KernelSums | None) -> Functions:
        return Functions(self.prior, fourier, update, self.probe, self._at_probe[1].sqrt())

    @cached_property
    def _at_probe(self) -> tuple[Tensor, Tensor]:
        return self.marginals(self.probe.float().double())

    @cached_property
    def _suits_float32(self) -> bool:
        mean, variance = self._at_probe
        rough_mean, rough_variance = self.marginals(self.probe.float())
        close = (rough_mean - mean).abs() <= _ROUNDING * variance.sqrt()
        close &= (rough_variance - variance).abs() <= _ROUNDING * variance
        return len(self.probe) > 0 and bool(close.all())


class InducingProcess(Process[InducingBasis]):
    has_residual = True

    @cached_property
    def mean_function(self) -> Functions:
        return self.functions((), KernelSums.of(self.basis, self.weights.mean))


def probe_rows(rows: Tensor) -> Tensor:
    """Return a few rows at all distances from the centre. Rounding is worst at the farthest."""
    if len(rows) <= _PROBE_ROWS:
        return rows.double().clone()
    squares = (rows - rows.mean(0)).square_()
    distance = squares @ squares.sum(0).clamp_min(1e-30).reciprocal()
    farthest_first = distance.argsort(descending=True)
    return rows[farthest_first[:: len(rows) // _PROBE_ROWS][:_PROBE_ROWS]].double()
