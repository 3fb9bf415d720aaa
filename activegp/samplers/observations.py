"""The data that one process is conditioned on."""

from dataclasses import dataclass

import gpytorch
import torch
from torch import Tensor

from activegp.samplers.freezing import count_kernels, freeze
from activegp.samplers.inducing import InducingBasis
from activegp.samplers.inputs import BLOCK_ROWS, Array, Rows
from activegp.samplers.likelihoods import Gaussian, Likelihood
from activegp.samplers.newton import Basis, Weights, fit_weights
from activegp.samplers.prior import MeanLike, Prior, PriorMean
from activegp.samplers.process import InducingProcess, probe_rows


@dataclass(frozen=True)
class Observations:
    prior: Prior
    likelihood: Likelihood
    X: Rows  # as the kernel takes them
    targets: Tensor

    @property
    def noise(self) -> Tensor:
        return self.likelihood.least_noise(self.targets)

    def fit(self, basis: Basis) -> Weights:
        return fit_weights(basis, self.likelihood, self.X, self.targets, self._prior_mean())

    def on_points(self, basis: InducingBasis) -> InducingProcess:
        """Return the posterior that the basis's points summarise."""
        seen = torch.cat([self.X.spread(BLOCK_ROWS).double(), basis.points])
        return InducingProcess(self.prior, basis, self.fit(basis), probe_rows(seen))

    def on_themselves(self) -> InducingProcess:
        """Return the exact posterior of Gaussian observations, from a single factorisation."""
        basis = InducingBasis.at(self.prior.kernel, self.X[:], self.noise)
        weights = Weights(basis.whiten((self.targets - self.prior.mean(basis.points)).T), None)
        return InducingProcess(self.prior, basis, weights, probe_rows(basis.points))

    def _prior_mean(self) -> Tensor:
        means = [self.prior.mean(block.double()) for _, block in self.X.blocks()]
        return torch.cat([self.targets[:0], *means])


def read_observations(
    kernel: gpytorch.kernels.Kernel, likelihood: Likelihood, X: Array, y: Array, mean: MeanLike
) -> list[Observations]:
    """Check a caller's arguments. Outputs go together unless they differ in kernel or noise."""
    if not isinstance(likelihood, Likelihood):
        raise TypeError(
            "likelihood must be Gaussian(noise=...), Bernoulli() or Softmax() from "
            f"activegp.samplers, not {type(likelihood).__name__}"
        )
    inputs, observed = Rows(X, "X"), Rows(y, "y")
    if len(inputs) != len(observed):
        raise ValueError(f"X has {len(inputs)} rows, but y has {len(observed)}")
    targets = likelihood.targets(observed[:].to(inputs.device, torch.float64))
    n_outputs, n_kernels = targets.shape[1], count_kernels(kernel)
    prior_mean = PriorMean.read(mean, n_outputs, inputs.device)

    def prior(output: int, mean: PriorMean) -> Prior:
        return Prior(freeze(kernel, inputs.width, inputs.device, output=output), mean, inputs.width)

    if n_kernels > 1 and (n_kernels != n_outputs or not isinstance(likelihood, Gaussian)):
        raise ValueError(
            f"a batch of {n_kernels} kernels needs the Gaussian likelihood, and a column of y each"
        )
    if not isinstance(likelihood, Gaussian) or n_kernels == likelihood.n_columns == 1:
        return [Observations(prior(0, prior_mean), likelihood, inputs, targets)]
    return [
        Observations(prior(k, prior_mean.of_output(k)), likelihood.of_output(k), inputs, column)
        for k, column in enumerate(targets.split(1, dim=1))
    ]
