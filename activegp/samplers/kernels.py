"""Kernels with fixed parameters, in a form that evaluates quickly."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Protocol

import gpytorch
import torch
from torch import Tensor

from activegp._linalg import linear, scratch
from activegp.samplers.profiles import Matern, Profile

type RowFunction = Callable[[Tensor], Tensor]  # from rows to results of the rows' precision

_GRAM_ROWS = 1024


class Kernel(Protocol):
    def against(self, points: Tensor) -> RowFunction:
        """Return the function from rows to k(rows, points)."""

    def diagonal(self, rows: Tensor) -> Tensor:
        """Return k(x, x) for each row."""


@dataclass(frozen=True, eq=False)
class Factor:
    """A stationary correlation on some columns."""

    profile: Profile
    columns: Tensor | slice
    lengthscale: Tensor  # one for each column

    def scaled(self, rows: Tensor, origin: Tensor) -> Tensor:
        """Measure rows from `origin`, in lengthscales."""
        centred = rows[:, self.columns] - origin[self.columns].to(rows)
        return centred.div_(self.lengthscale.to(rows))

    def against(self, points: Tensor) -> RowFunction:
        origin = _centre(points)
        scaled, gain = self.scaled(points, origin), self.profile.gain
        return partial(self._correlate, origin, -2 * gain * scaled, gain * scaled.square().sum(1))

    def _correlate(self, origin: Tensor, slopes: Tensor, squares: Tensor, rows: Tensor) -> Tensor:
        cusp = self.profile == Matern(0.5)  # turns rounding in r² into its square root

        def gained_squares(rows: Tensor) -> tuple[Tensor, Tensor]:
            """Return gain · r² from each point, and from the origin."""
            shrink = 1 - 16 * torch.finfo(torch.float64).eps if cusp else 1  # equal rows get r = 0
            scaled = self.scaled(rows, origin)
            gained = linear(scaled, slopes.to(rows), (shrink * squares).to(rows))
            own = scratch(scaled).square_().sum(1) * (shrink * self.profile.gain)
            return gained.add_(own[:, None]), own

        gained, own = gained_squares(rows)
        if cusp and rows.dtype == torch.float32 and len(slopes):
            near = gained.detach().amin(1) < 1e-3 * own
            gained[near] = gained_squares(rows[near].double())[0].float()
        return self.profile.correlation(gained)


@dataclass(frozen=True, eq=False)
class Term:
    """A variance times a product of correlations."""

    variance: float
    factors: tuple[Factor, ...]


@dataclass(frozen=True, eq=False)
class FourierKernel:
    """A sum of stationary terms, a constant and a linear kernel."""

    terms: tuple[Term, ...]
    constant: float = 0.0
    slopes: Tensor | None = None  # the linear kernel's variance for each column

    def against(self, points: Tensor) -> RowFunction:
        points = points.double()
        factors = [[factor.against(points) for factor in term.factors] for term in self.terms]
        sloped = None if self.slopes is None else points * self.slopes
        return partial(self._evaluate, len(points), factors, sloped)

    def diagonal(self, rows: Tensor) -> Tensor:
        variance = self.constant + math.fsum(term.variance for term in self.terms)
        diagonal = rows.new_full((len(rows),), variance)
        return diagonal if self.slopes is None else diagonal + rows.square() @ self.slopes.to(rows)

    def _evaluate(
        self, count: int, factors: list[list[RowFunction]], sloped: Tensor | None, rows: Tensor
    ) -> Tensor:
        total = None if sloped is None else linear(rows, sloped.to(rows))
        for term, (first, *others) in zip(self.terms, factors, strict=True):
            product = scratch(first(rows))
            for correlate in others:
                product *= correlate(rows)
            variance = term.variance
            total = product.mul_(variance) if total is None else total.add_(product, alpha=variance)
        if total is None:
            total = rows.new_zeros(len(rows), count)
        return total.add_(self.constant) if self.constant else total


@dataclass(frozen=True, eq=False)
class OpaqueKernel:
    """Any other kernel, evaluated by GPyTorch in float64."""

    module: gpytorch.kernels.Kernel
    scale: float
    output: int  # which of a batch of kernels
    obstacle: str  # the part that has no Fourier form

    def against(self, points: Tensor) -> RowFunction:
        return partial(self._evaluate, points.double())

    def diagonal(self, rows: Tensor) -> Tensor:
        return (
            self._own(self.module(rows.double(), diag=True)).to(rows) if len(rows) else rows[:, 0]
        )

    def _evaluate(self, points: Tensor, rows: Tensor) -> Tensor:
        if len(rows) == 0 or len(points) == 0:
            return rows.new_zeros(len(rows), len(points))
        return self._own(self.module(rows.double(), points).to_dense()).to(rows)

    def _own(self, values: Tensor) -> Tensor:
        return self.scale * (
            values[self.output % len(values)] if self.module.batch_shape else values
        )


def fourier_form(kernel: Kernel) -> FourierKernel:
    """Return the kernel, or refuse it if Fourier features cannot stand for it."""
    if isinstance(kernel, OpaqueKernel):
        raise ValueError(
            f"{kernel.obstacle} has no Fourier form here. This sampler takes RBF, Matérn, rational "
            "quadratic, linear and constant kernels, their sums, and products of the stationary "
            "ones; ExactSampler takes any kernel"
        )
    assert isinstance(kernel, FourierKernel)
    return kernel


def gram(kernel_columns: RowFunction, points: Tensor) -> Tensor:
    """Return k(points, points), with no other matrix of its size along the way."""
    if len(points) <= _GRAM_ROWS:
        return kernel_columns(points)
    matrix = points.new_empty(len(points), len(points))
    for band, rows in zip(matrix.split(_GRAM_ROWS), points.split(_GRAM_ROWS), strict=True):
        band.copy_(kernel_columns(rows))
    return matrix


def _centre(points: Tensor) -> Tensor:
    """The mean row, rounded where that is harmless so that float32 subtracts it exactly."""
    if len(points) == 0:
        return points.sum(0)
    mean = points.mean(0)
    rounded = mean.float().double()
    return torch.where((rounded - mean).abs() <= (points[0] - mean).abs(), rounded, mean)
