"""Random Fourier features: φ(x)·φ(x') estimates k(x, x')."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import reduce
from typing import Self

import torch
from torch import Generator, Tensor

from activegp._linalg import linear_parts, scratch
from activegp.samplers.kernels import FourierKernel
from activegp.samplers.spectrum import Frequencies, draw_frequencies

_SAMPLE_ROWS = 64


@dataclass(frozen=True, eq=False)
class FourierBasis:
    """A cosine and a sine for each frequency, then the linear and constant kernels' own features.

    Pairs halve the product with the frequencies, and make the prior variance exact everywhere.
    """

    kernel: FourierKernel
    origin: Tensor
    frequencies: tuple[tuple[Frequencies, ...], ...]  # halved, for each factor of each term
    amplitudes: Tensor  # one for each feature

    @classmethod
    def draw(
        cls, kernel: FourierKernel, points: Tensor, n_features: int, generator: Generator
    ) -> Self:
        """Draw a basis for rows like `points`. Appending to these leaves the basis the same."""
        origin = points[:1].double().sum(0)
        count = max(1, n_features // (2 * max(1, len(kernel.terms))))
        frequencies, variances = [], []
        for term in kernel.terms:
            drawn = [
                draw_frequencies(
                    factor.profile,
                    factor.scaled(points[:_SAMPLE_ROWS].double(), origin),
                    count,
                    generator,
                    alone=len(term.factors) == 1,
                )
                for factor in term.factors
            ]
            frequencies.append(tuple(factor for factor, _ in drawn))
            variances += 2 * [term.variance * drawn[0][1]]
        if kernel.slopes is not None:
            variances.append(kernel.slopes[kernel.slopes > 0])
        if _has_constant_feature(kernel):
            variances.append(origin.new_full((1,), kernel.constant))
        return cls(kernel, origin, tuple(frequencies), torch.cat(variances).sqrt())

    def __len__(self) -> int:
        return len(self.amplitudes)

    def __call__(self, rows: Tensor) -> Tensor:
        return torch.cat(list(self.waves(rows)), dim=1) * self.amplitudes.to(rows)

    def waves(self, rows: Tensor) -> Iterator[Tensor]:
        """Yield the features before their amplitudes, in groups of adjacent columns."""
        for term, frequencies in zip(self.kernel.terms, self.frequencies, strict=True):
            pairs = zip(term.factors, frequencies, strict=True)
            phases = (own.phases(factor.scaled(rows, self.origin)) for factor, own in pairs)
            yield from _cosine_and_sine(reduce(torch.add, phases))
        if self.kernel.slopes is not None:
            yield rows[:, self.kernel.slopes > 0]
        if _has_constant_feature(self.kernel):
            yield rows.new_ones(len(rows), 1)


@dataclass(frozen=True, eq=False)
class FourierSums:
    """Functions φ(x)·w, one for each row of weights."""

    basis: FourierBasis
    weights: Tensor  # (functions, features), times the features' amplitudes

    @classmethod
    def of(cls, basis: FourierBasis, weights: Tensor) -> Self:
        return cls(basis, weights * basis.amplitudes)

    def __call__(self, rows: Tensor) -> Tensor:
        return linear_parts(self.basis.waves(rows), self.weights)

    @property
    def stationary_weights(self) -> Tensor:
        """(functions, terms, 2, frequencies): the weights of the cosines, then of the sines."""
        shape = len(self.basis.frequencies), 2, self.basis.frequencies[0][0].count
        return self.weights[:, : math.prod(shape)].unflatten(1, shape)

    @property
    def linear_weights(self) -> Tensor:
        """(functions, columns with a positive variance in the linear kernel)."""
        stop = -1 if _has_constant_feature(self.basis.kernel) else None
        return self.weights[:, self.stationary_weights[0].numel() : stop]

    @property
    def constant_weights(self) -> Tensor:
        """(functions,), if the kernel has a constant."""
        return self.weights[:, -1]


def _has_constant_feature(kernel: FourierKernel) -> bool:
    """A constant of zero gets none, unless the basis would then be empty."""
    return bool(kernel.constant) or (not kernel.terms and kernel.slopes is None)


def _cosine_and_sine(half_phases: Tensor) -> tuple[Tensor, Tensor]:
    """Both from one tangent of the half angle, which costs little more than either alone."""
    tangent = half_phases.tan_()
    above = torch.addcmul(tangent.new_full((), 0.5), tangent, tangent, value=0.5).reciprocal_()
    sine = scratch(tangent).mul_(above)
    return scratch(above).sub_(1), sine
