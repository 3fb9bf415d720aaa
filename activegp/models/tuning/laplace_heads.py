"""The `linear` and `sngp` heads: trained weights on the Laplace sampler's features."""

import math
from abc import abstractmethod

import torch
from gpytorch import kernels
from torch import Tensor

from activegp.models.tuning.heads import Head, as_logits
from activegp.models.tuning.objective import Group, Start
from activegp.samplers import Gaussian, LaplaceSampler, Posterior

_FEATURES = 2048
_PUBLISHED_WEIGHTS = 0.02  # their standard deviation at the start
_PUBLISHED_FREQUENCIES = 0.05  # theirs, at 768 dimensions
_VARIANCE = 16.0  # the prior's, of a logit
_STEP = 0.02  # by which one update of all the weights can move a logit


class _LaplaceHead(Head):
    """The posterior's precision is I + Σφφᵀ over the training rows, for all classes alike."""

    def __init__(self, start: Start) -> None:
        super().__init__(start)
        inputs = self.pooler()(start.vectors)
        self._first = LaplaceSampler(n_features=_FEATURES).condition(
            self._kernel(inputs),
            Gaussian(1.0),
            inputs,
            self._first_outputs(),
            random_state=start.seed,
        )
        (process,) = self._first.processes
        self._basis, self._weights = process.basis, process.weights.mean.float()
        if start.recipe.published:
            self._weights.normal_(0, _PUBLISHED_WEIGHTS, generator=self._generator)
        self._weights.requires_grad_()
        self._rate = _STEP / float(self._basis(inputs).abs().sum(1).mean())

    @abstractmethod
    def _kernel(self, inputs: Tensor) -> kernels.Kernel: ...

    def groups(self, rate: float) -> list[Group]:
        own = rate if self._start.recipe.published else self._rate
        return [*super().groups(rate), {"params": [self._weights], "lr": own}]

    def loss(self, vectors: Tensor, codes: Tensor) -> Tensor:
        return self._misfit(as_logits(self._basis(self._inputs(vectors)) @ self._weights.T), codes)

    def posterior(self, inputs: Tensor) -> Posterior:
        return self._first.around(self._weights.detach(), inputs, noise=1.0)


class Linear(_LaplaceHead):
    """A logistic output. Its posterior serves only for draws; predictions use the weights alone."""

    bounded = False

    def _kernel(self, inputs: Tensor) -> kernels.Kernel:
        slopes, constant = kernels.LinearKernel(), kernels.ConstantKernel()
        length = max(float(inputs.square().sum(1).mean()), 1e-6)
        slopes.variance = 1.0 if self._start.recipe.published else _VARIANCE / length
        constant.constant = torch.ones(())
        return slopes + constant


class SNGP(_LaplaceHead):
    """Random Fourier features of the normalised, spectrally bounded layer (Liu et al. 2020)."""

    normalised = True

    def _kernel(self, inputs: Tensor) -> kernels.Kernel:
        kernel = kernels.ScaleKernel(kernels.RBFKernel())
        # Layer norm makes distances grow with the root of the width.
        kernel.base_kernel.lengthscale = math.sqrt(inputs.shape[1] / 768) / _PUBLISHED_FREQUENCIES
        # The published features are bare cosines, each with a mean square of a half.
        kernel.outputscale = _FEATURES / 2 if self._start.recipe.published else _VARIANCE
        return kernel
