"""How a stationary kernel's correlation falls with r, the distance in lengthscales.

Each profile is also a mixture of RBF kernels, which gives its spectrum. Powers are taken in base
two, which torch computes several times as fast as base e.
"""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from torch import Tensor

_LOG2_E = 1 / math.log(2)
_FAR = 40.0  # exp(-40) is nothing, yet even its square is no subnormal number, which would be slow


class Profile(ABC):
    @property
    @abstractmethod
    def gain(self) -> float:
        """The multiple of r² that `correlation` takes. Callers fold it into a matrix product."""

    @abstractmethod
    def correlation(self, gained: Tensor) -> Tensor:
        """Turn gain · r² into correlations, overwriting it."""

    @abstractmethod
    def precisions(self, count: int, rng: np.random.Generator) -> NDArray[np.float64]:
        """Draw 1 / lengthscale² from the mixture of RBF kernels."""


@dataclass(frozen=True)
class RBF(Profile):
    @property
    def gain(self) -> float:
        return -_LOG2_E / 2

    def correlation(self, gained: Tensor) -> Tensor:
        return gained.clamp_(-_FAR * _LOG2_E, 0).exp2_()

    def precisions(self, count: int, rng: np.random.Generator) -> NDArray[np.float64]:
        return np.ones(count)


@dataclass(frozen=True)
class Matern(Profile):
    nu: float  # 0.5, 1.5 or 2.5

    @property
    def gain(self) -> float:
        return 2 * self.nu

    def correlation(self, gained: Tensor) -> Tensor:
        distance = gained.clamp_(1e-30, _FAR**2).sqrt_()
        decay = (distance * -_LOG2_E).exp2_()
        if self.nu == 0.5:
            return decay
        polynomial = distance + 1
        if self.nu == 2.5:
            polynomial.addcmul_(distance, distance, value=1 / 3)
        return polynomial.mul_(decay)

    def precisions(self, count: int, rng: np.random.Generator) -> NDArray[np.float64]:
        return self.nu / rng.standard_gamma(self.nu, count)


@dataclass(frozen=True)
class RationalQuadratic(Profile):
    alpha: float

    @property
    def gain(self) -> float:
        return 0.5 / self.alpha

    def correlation(self, gained: Tensor) -> Tensor:
        exponent = gained.clamp_min_(0).log1p_().mul_(-self.alpha * _LOG2_E)
        return exponent.clamp_min_(-_FAR * _LOG2_E).exp2_()

    def precisions(self, count: int, rng: np.random.Generator) -> NDArray[np.float64]:
        return rng.standard_gamma(self.alpha, count) / self.alpha
