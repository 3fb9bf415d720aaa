"""The `due` head: a variational GP on inducing points (van Amersfoort et al. 2021)."""

import math
from dataclasses import replace

import numpy as np
import torch
from gpytorch import distributions, kernels, means, models, variational
from sklearn.cluster import KMeans
from torch import Tensor

from activegp.models.features import sample_rows
from activegp.models.tuning.heads import Head, as_logits
from activegp.models.tuning.objective import Group, Start
from activegp.samplers import Gaussian, MatheronSampler, Posterior
from activegp.samplers.freezing import freeze
from activegp.samplers.inducing import InducingBasis
from activegp.samplers.inputs import Rows, normal
from activegp.samplers.newton import Weights, fit_weights

_FEWEST_POINTS, _MOST_POINTS = 10, 256
_DRAWS = 32
_VARIANCE = 16.0  # the prior's, of a logit
_KERNEL_RATE = 1e-3
_PUBLISHED_RATE, _RATE = 0.1, 0.01  # of the variational distribution
_DISTANCE_ROWS = 1000


class _VariationalGP(models.ApproximateGP):
    """Outputs share the kernel and the points, and each has its own distribution over them."""

    def __init__(self, points: Tensor, outputs: int) -> None:
        shape = torch.Size([outputs])
        q = variational.CholeskyVariationalDistribution(len(points), shape, mean_init_std=0)
        super().__init__(variational.VariationalStrategy(self, points, q))
        self.mean_module = means.ConstantMean()
        self.covar_module = kernels.ScaleKernel(kernels.RBFKernel())

    def forward(self, inputs: Tensor) -> distributions.MultivariateNormal:
        return distributions.MultivariateNormal(self.mean_module(inputs), self.covar_module(inputs))


class DUE(Head):
    """Trained on the evidence lower bound, with a logistic or softmax likelihood."""

    def __init__(self, start: Start) -> None:
        super().__init__(start)
        inputs, first = self.pooler()(start.vectors), self._first_outputs()
        self._gp = _VariationalGP(_points(inputs, start), first.shape[1]).float()
        sample = inputs[sample_rows(len(inputs), _DISTANCE_ROWS, start.seed)]
        self._gp.covar_module.base_kernel.lengthscale = torch.pdist(sample).mean().clamp_min(1e-3)
        if not start.recipe.published:
            self._gp.covar_module.outputscale = _VARIANCE
            self._imitate(inputs, first)

    def groups(self, rate: float) -> list[Group]:
        own = _PUBLISHED_RATE if self._start.recipe.published else _RATE
        return [
            *super().groups(rate),
            {"params": list(self._gp.hyperparameters()), "lr": _KERNEL_RATE},
            {"params": list(self._gp.variational_parameters()), "lr": own},
        ]

    def loss(self, vectors: Tensor, codes: Tensor) -> Tensor:
        latent = self._gp(self._inputs(vectors))
        noise = normal(_DRAWS, *latent.mean.shape, generator=self._generator).float()
        draws = (latent.mean + latent.stddev * noise).mT.flatten(0, 1)
        divergence = self._gp.variational_strategy.kl_divergence().sum() / self._start.n_labels
        return self._misfit(as_logits(draws), codes.repeat(_DRAWS)) + divergence

    def posterior(self, inputs: Tensor) -> Posterior:
        """The sampler reads each output apart. Here they share a basis, and so its cost."""
        apart = MatheronSampler().from_model(self._gp)
        first, parts = apart.processes[0], [process.weights for process in apart.processes]
        roots = [part.roots for part in parts if part.roots is not None]
        weights = Weights(torch.cat([part.mean for part in parts]), torch.cat(roots))
        mean = replace(first.prior.mean, constant=first.prior.mean.constant.repeat(len(parts)))
        joint = replace(first, prior=replace(first.prior, mean=mean), weights=weights)
        return replace(apart, processes=(joint,))

    @torch.no_grad()
    def _imitate(self, inputs: Tensor, outputs: Tensor) -> None:
        """Start from the posterior that regresses `outputs`, rather than from the prior."""
        strategy = self._gp.variational_strategy
        points = strategy.inducing_points
        kernel = freeze(self._gp.covar_module, points.shape[1], points.device)
        basis = InducingBasis.at(kernel, points, torch.full_like(points[:, 0], 1e-4).double())
        targets = outputs.double()
        fit = fit_weights(basis, Gaussian(1.0), Rows(inputs, "X"), targets, 0 * targets)
        assert fit.roots is not None
        mean, root = self._gp.variational_parameters()
        mean.copy_(fit.mean)
        root.copy_(torch.linalg.cholesky(fit.roots.mT @ fit.roots))
        strategy.variational_params_initialized.fill_(1)


def _points(inputs: Tensor, start: Start) -> Tensor:
    """Return k-means centres: of all rows as published, and otherwise of each class."""
    count = max(_FEWEST_POINTS, len(start.centroids))
    groups = 0 * start.codes if start.recipe.published else start.codes
    centres = []
    for group in range(groups.max() + 1):
        rows = np.unique(inputs.numpy()[groups == group], axis=0)
        size = min(len(rows), math.ceil(count / (groups.max() + 1)))
        centres.append(KMeans(size, random_state=start.seed % 2**32).fit(rows).cluster_centers_)
    points = np.concatenate(centres)
    return torch.from_numpy(points[sample_rows(len(points), _MOST_POINTS, start.seed)])
