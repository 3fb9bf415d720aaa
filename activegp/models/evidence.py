"""Fitting the kernel and the noise by marginal likelihood, under a weak prior.

The kernel is a constant plus one term for each component of the inputs. Within a component, a
column has the weight 1 / lengthscale², which is the product of a shared weight, its group's, and
under automatic relevance determination (ARD) its own. Every parameter has a prior on its
logarithm; without it, fits on a few labels collapse to pure noise.
"""

import math
from dataclasses import dataclass
from itertools import islice
from typing import NamedTuple, Self

import numpy as np
import torch
from gpytorch import kernels
from numpy.typing import NDArray
from scipy.optimize import minimize
from threadpoolctl import ThreadpoolController
from torch import Tensor

from activegp._linalg import cholesky, linear
from activegp.models.features import Component
from activegp.samplers.kernels import Factor, FourierKernel, Term
from activegp.samplers.profiles import RBF

_LEAST_NOISE = 1e-3


class _Prior(NamedTuple):
    """Student's t distribution on a parameter's logarithm; by default, as good as normal."""

    median: float
    spread: float  # the scale of the logarithm
    degrees_of_freedom: float = 1e12
    reach: float = 6.0  # the spreads within which the search stays


_CONSTANT = _Prior(0.1, 1.0)
_NOISE = _Prior(0.1, 1.0)
_VARIANCE = _Prior(2.0, 1.0)  # of all components together
_SHARED_WEIGHT = _Prior(0.5, 1.0)
_GROUP_WEIGHT = _Prior(1.0, 0.9)
# Heavy-tailed, since a few columns among hundreds may be all that matter.
_COLUMN_WEIGHT = _Prior(1.0, 0.75, degrees_of_freedom=10, reach=9.0)


@dataclass(frozen=True, eq=False)
class Hyperparameters:
    terms: tuple[Term, ...]
    constant: float
    noise: float

    @classmethod
    def fit(
        cls, layout: tuple[Component, ...], inputs: Tensor, targets: Tensor
    ) -> "Hyperparameters":
        """Maximise the evidence for `targets`, whose rows sum to zero, times the prior."""
        priors, total_weight = [_CONSTANT, _NOISE], sum(component.weight for component in layout)
        for component in layout:
            variance = _Prior(_VARIANCE.median * component.weight / total_weight, _VARIANCE.spread)
            priors += [variance, _SHARED_WEIGHT, *[_GROUP_WEIGHT] * len(component.groups)]
            priors += [_COLUMN_WEIGHT] * component.ard_width
        median, spread, freedom, reach = np.array(priors).T

        def at(deviations: NDArray[np.float64]) -> "Hyperparameters":
            reached = deviations.clip(-reach, reach)
            return cls._unpack(layout, median * np.exp(spread * reached))

        def loss(deviations: NDArray[np.float64]) -> tuple[float, NDArray[np.float64]]:
            value, gradient = at(deviations).negative_log_evidence(layout, inputs, targets)
            squares = deviations**2 / freedom
            penalty = float(freedom @ np.log1p(squares)) / 2
            return value + penalty, spread * gradient + deviations / (1 + squares)

        start = np.zeros(len(priors))
        if (targets == targets[:1]).all():  # one class says nothing about the kernel
            return at(start)
        options = {"maxfun": 40, "gtol": 0.1, "ftol": 1e-4}
        # Otherwise SciPy's idle threads spin on the cores that torch needs: four times slower.
        with ThreadpoolController().select(prefix="libscipy_openblas").limit(limits=1):
            return at(minimize(loss, start, jac=True, method="L-BFGS-B", options=options).x)

    @classmethod
    def _unpack(cls, layout: tuple[Component, ...], values: NDArray[np.float64]) -> Self:
        remaining = iter(values.tolist())
        constant, noise = islice(remaining, 2)
        terms, start = [], 0
        for component in layout:
            variance, shared = islice(remaining, 2)
            groups, ard_width = component.groups, component.ard_width
            weights = shared * np.repeat([*islice(remaining, len(groups))], groups)
            weights[:ard_width] *= [*islice(remaining, ard_width)]
            columns = slice(start, start := start + len(weights))
            factor = Factor(component.profile, columns, torch.from_numpy(weights).rsqrt())
            terms.append(Term(variance, (factor,)))
        return cls(tuple(terms), constant, noise + _LEAST_NOISE)

    def negative_log_evidence(
        self, layout: tuple[Component, ...], inputs: Tensor, targets: Tensor
    ) -> tuple[float, NDArray[np.float64]]:
        """Return the value for one output, and its gradient in the parameters' logarithms.

        One-hot outputs repeat one another, so they are averaged: summed, 150 of them would drown
        the prior.
        """
        parts = self._parts(inputs)
        root = self._root(parts)
        inverse = torch.cholesky_inverse(root)
        free = targets / math.sqrt(targets.shape[1] - 1)
        solved = inverse @ free
        value = float((free * solved).sum() / 2 + root.diagonal().log().sum())

        slope = inverse.addmm_(solved, solved.T, beta=0.5, alpha=-0.5)  # of value, in covariance
        gradient = [self.constant * slope.sum(), (self.noise - _LEAST_NOISE) * slope.trace()]
        slope = slope.to(inputs.dtype)
        for term, part, component in zip(self.terms, parts, layout, strict=True):
            weighted = slope * part
            gradient.append(weighted.sum())
            (factor,) = term.factors
            if factor.profile != RBF():  # Matérn-1/2's slope in r² is divided by r
                distance = (term.variance / part).log_()
                weighted = torch.where(distance > 1e-3, weighted / distance, 0)
            scaled = inputs[:, factor.columns] / factor.lengthscale.to(inputs)
            pulled = linear(weighted, scaled.T) - weighted.sum(1, keepdim=True) * scaled
            by_column = (scaled * pulled).sum(0)
            gradient += [by_column.sum(), *map(torch.sum, by_column.split(component.groups))]
            gradient += by_column[: component.ard_width].tolist()
        return value, np.array([float(entry) for entry in gradient])

    def root(self, inputs: Tensor) -> Tensor:
        """The Cholesky factor of the covariance of labels at `inputs`."""
        return self._root(self._parts(inputs))

    def _parts(self, inputs: Tensor) -> list[Tensor]:
        return [FourierKernel((term,)).against(inputs)(inputs) for term in self.terms]

    def _root(self, parts: list[Tensor]) -> Tensor:
        covariance = sum(parts[1:], parts[0]).double() + self.constant
        covariance.diagonal().add_(self.noise)
        return cholesky(covariance, jitter=1e-4 * float(covariance[0, 0]))

    @property
    def metric(self) -> Tensor:
        """Each column's weight in a squared distance, up to a common factor."""
        weights = [term.variance / term.factors[0].lengthscale ** 2 for term in self.terms]
        return torch.cat(weights).float() / sum(term.variance for term in self.terms)

    def kernel(self) -> kernels.Kernel:
        constant = kernels.ConstantKernel().double()
        constant.constant = torch.tensor(self.constant, dtype=torch.float64)
        parts = [constant]
        for term in self.terms:
            (factor,) = term.factors
            assert isinstance(factor.columns, slice)
            columns = range(factor.columns.start, factor.columns.stop)
            options = {"ard_num_dims": len(columns), "active_dims": columns}
            smooth = factor.profile == RBF()
            base = kernels.RBFKernel(**options) if smooth else kernels.MaternKernel(0.5, **options)
            scaled = kernels.ScaleKernel(base).double()
            base.lengthscale, scaled.outputscale = factor.lengthscale, term.variance
            parts.append(scaled)
        return kernels.AdditiveKernel(*parts)
