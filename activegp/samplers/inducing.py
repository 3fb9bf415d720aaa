"""Whitened inducing-point features: ψ(x) = L⁻¹k(Z, x), where LLᵀ = k(Z, Z) + noise."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import torch
from torch import Tensor

from activegp._linalg import cholesky, invert_lower, linear, linear_lower
from activegp.samplers.kernels import Kernel, RowFunction, gram


@dataclass(frozen=True, eq=False)
class InducingBasis:
    """The features whose weights are the whitened values u = f(Z) + ε, for ε ~ N(0, noise).

    Observations themselves can serve as u. Their weights are then known, not just estimated.
    """

    points: Tensor
    noise: Tensor  # a variance for each point
    root: Tensor  # L
    kernel_columns: RowFunction  # rows -> k(rows, points)

    @classmethod
    def at(cls, kernel: Kernel, points: Tensor, noise: Tensor) -> Self:
        points = points.to(torch.float64, copy=True)
        kernel_columns = kernel.against(points)
        covariance = gram(kernel_columns, points)
        noise = torch.maximum(noise, 1e-13 * covariance.diagonal())  # less is lost in rounding
        covariance.diagonal().add_(noise)
        return cls(points, noise, cholesky(covariance), kernel_columns)

    def __len__(self) -> int:
        return len(self.points)

    def __call__(self, rows: Tensor) -> Tensor:
        return self.whiten(self.kernel_columns(rows))

    def whiten(self, values: Tensor) -> Tensor:
        """Apply L⁻¹ to each row of values at the points."""
        if values.dtype == torch.float32:
            return linear_lower(values, self._rough_inverse)
        return torch.linalg.solve_triangular(self.root, values.T, upper=False).T

    @cached_property
    def _rough_inverse(self) -> Tensor:
        return invert_lower(self.root.float())


@dataclass(frozen=True, eq=False)
class KernelSums:
    """Functions ψ(x)·a = k(x, Z)·h, one for each row of weights."""

    points: Tensor
    noise: Tensor
    kernel_columns: RowFunction
    whitened: Tensor  # a (functions, points)
    weights: Tensor  # h

    @classmethod
    def of(cls, basis: InducingBasis, whitened: Tensor) -> Self:
        weights = torch.linalg.solve_triangular(basis.root.T, whitened.T, upper=True).T
        return cls(basis.points, basis.noise, basis.kernel_columns, whitened, weights)

    def __call__(self, rows: Tensor) -> Tensor:
        return linear(self.kernel_columns(rows), self.weights.to(rows))
