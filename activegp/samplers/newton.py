"""The posterior over the weights of a linear model, by Newton's method on every likelihood."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Protocol

import torch
from torch import Generator, Tensor

from activegp._linalg import add_lower_product, cholesky, invert_lower, linear_lower
from activegp.samplers.inputs import Rows, normal
from activegp.samplers.likelihoods import Gaussian, Likelihood
from activegp.samplers.memory import check_memory

_KEPT_FEATURES = 1 << 25  # numbers kept between passes; later blocks are computed again
_MAX_STEPS = 100


class Basis(Protocol):
    def __len__(self) -> int: ...

    def __call__(self, rows: Tensor) -> Tensor:
        """Return features (rows, len(self)), in the rows' precision."""


@dataclass(frozen=True, eq=False)
class Weights:
    """A Gaussian over each output's weights, with covariance rootᵀroot for a lower triangle."""

    mean: Tensor  # (outputs, features)
    roots: Tensor | None  # (outputs, features, features); (1, ...) if shared; None if all zero

    @property
    def n_covariances(self) -> int:
        return 1 if self.roots is None else len(self.roots)

    def variance(self, features: Tensor) -> Tensor:
        """Return the variance of features times weights, with a column for each root."""
        if self.roots is None:
            return features.new_zeros(len(features), 1)
        spreads = [linear_lower(features, root).square().sum(1) for root in self.roots]
        return torch.stack(spreads, dim=1)

    def draw(self, n_draws: int, generator: Generator) -> Tensor:
        """Return weights (draws, outputs, features)."""
        outputs, size = self.mean.shape
        if self.roots is None:
            return self.mean.expand(n_draws, outputs, size)
        noise = normal(outputs, n_draws, size, generator=generator, device=self.mean.device).to(
            self.mean
        )
        return (noise @ self.roots.squeeze(0)).transpose(0, 1) + self.mean


def fit_weights(
    basis: Basis, likelihood: Likelihood, X: Rows, targets: Tensor, latent: Tensor
) -> Weights:
    """Find the mode of standard normal weights given the data, and the curvature there.

    That is exact, after one step, for the Gaussian likelihood, and is Laplace's approximation
    for the others. The mode uses the whole Hessian; the covariance is block-diagonal by output.
    `latent` is the prior mean at the observations.
    """
    if isinstance(likelihood, Gaussian):
        design = _Design(basis, X, keep=0)
        pull, root = design.normal_equations(*likelihood.derivatives(latent, targets))
        return Weights(torch.cholesky_solve(pull, root).T.contiguous(), invert_lower(root)[None])

    outputs = targets.shape[1]
    check_memory(
        outputs * len(basis) ** 2,
        f"A covariance for each of {outputs} classes on {len(basis):,} features",
        "Use fewer features or inducing points, or the Gaussian likelihood on one-hot targets",
    )
    design = _Design(basis, X, keep=_KEPT_FEATURES)
    mode, latent = _find_mode(design, likelihood, targets, latent)
    gradient, curvature = likelihood.derivatives(latent, targets)
    roots = mode.new_empty(outputs, len(basis), len(basis))
    for output, column in enumerate(curvature.split(1, dim=1)):
        roots[output] = invert_lower(design.normal_equations(gradient[:, :0], column)[1])
    return Weights(mode.T.contiguous(), roots)


class _Design:
    """Products with the features Ψ of all observations, which are never held whole."""

    def __init__(self, basis: Basis, X: Rows, *, keep: int) -> None:
        self.basis, self._X, self._keep = basis, X, keep
        self._kept: dict[int, Tensor] = {}

    def __iter__(self) -> Iterator[tuple[slice, Tensor]]:
        for rows, block in self._X.blocks():
            features = self._kept.get(rows.start)
            if features is None:
                features = self.basis(block.double())
                if (rows.start + len(block)) * len(self.basis) <= self._keep:
                    self._kept[rows.start] = features
            yield rows, features

    def normal_equations(self, gradient: Tensor, curvature: Tensor) -> tuple[Tensor, Tensor]:
        """Return Ψᵀgradient, and the Cholesky factor of I + Ψᵀdiag(curvature)Ψ."""
        pull = gradient.new_zeros(len(self.basis), gradient.shape[1])
        precision = gradient.new_ones(len(self.basis)).diag()
        for rows, features in self:
            pull.addmm_(features.T, gradient[rows])
            add_lower_product(precision, features, features * curvature[rows])
        return pull, cholesky(precision)


def _find_mode(
    design: _Design, likelihood: Likelihood, targets: Tensor, latent: Tensor
) -> tuple[Tensor, Tensor]:
    """Return the most probable weights (features, outputs), and their latent values."""

    def objective(weights: Tensor, latent: Tensor) -> Tensor:
        return likelihood.log_density(latent, targets) - 0.5 * weights.square().sum()

    weights = targets.new_zeros(len(design.basis), targets.shape[1])
    for _ in range(_MAX_STEPS):
        step, gain = _newton_step(design, likelihood, targets, weights, latent)
        if gain < 1e-14 * len(targets) or len(targets) == 0:
            break
        change = torch.cat([features @ step for _, features in design])
        floor = objective(weights, latent) - 1e-12 * len(targets)
        while objective(weights + step, latent + change) < floor:
            step, change = step / 2, change / 2
        weights, latent = weights + step, latent + change
    return weights, latent


def _newton_step(
    design: _Design, likelihood: Likelihood, targets: Tensor, weights: Tensor, latent: Tensor
) -> tuple[Tensor, float]:
    """Return a step, and the rate at which the objective rises along it.

    The classes' mean curvature preconditions the solve, so that a step takes one factorisation
    however many classes there are. With one output it is the Hessian itself.
    """
    gradient, curvature = likelihood.derivatives(latent, targets)
    pull, root = design.normal_equations(gradient, curvature.mean(1, keepdim=True))

    def hessian(direction: Tensor) -> Tensor:
        product = direction.clone()
        for rows, features in design:
            bent = likelihood.hessian_product(latent[rows], curvature[rows], features @ direction)
            product.addmm_(features.T, bent)
        return product

    step = _conjugate_gradients(hessian, pull - weights, root)
    return step, float((step * (pull - weights)).sum())


def _conjugate_gradients(apply: Callable[[Tensor], Tensor], target: Tensor, root: Tensor) -> Tensor:
    solution, residual = torch.zeros_like(target), target
    direction = torch.cholesky_solve(residual, root)
    size = (residual * direction).sum()
    small_enough = 1e-4 * size
    for _ in range(_MAX_STEPS):
        if size <= small_enough:
            break
        product = apply(direction)
        length = size / (direction * product).sum()
        solution, residual = solution + length * direction, residual - length * product
        preconditioned = torch.cholesky_solve(residual, root)
        last, size = size, (residual * preconditioned).sum()
        direction = preconditioned + size / last * direction
    return solution
