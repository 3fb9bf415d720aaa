"""The interface that the samplers share."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any

import gpytorch
import torch
from torch import Generator

from activegp._linalg import keep_freed_memory
from activegp.samplers.fitted import read_model
from activegp.samplers.inputs import Array, RandomState, seeded
from activegp.samplers.likelihoods import Likelihood
from activegp.samplers.observations import Observations, read_observations
from activegp.samplers.posterior import Posterior
from activegp.samplers.prior import MeanLike
from activegp.samplers.process import InducingProcess, Process


class Sampler[PosteriorT: Posterior](ABC):
    @torch.no_grad()
    def condition(
        self,
        kernel: gpytorch.kernels.Kernel,
        likelihood: Likelihood,
        X: Array,
        y: Array,
        *,
        prior_mean: MeanLike = 0.0,
        random_state: RandomState = 0,
    ) -> PosteriorT:
        """Return the posterior given observations `y` at the rows of `X`; with none, the prior.

        `prior_mean` is a number, one for each output, a GPyTorch mean or a function of the rows.
        The posterior keeps its own copy of what it needs from the kernel and the data.
        """
        parts = read_observations(kernel, likelihood, X, y, prior_mean)
        return self._posterior(self._processes(parts, random_state), likelihood)

    @torch.no_grad()
    def from_model(
        self,
        model: torch.nn.Module,
        *,
        likelihood: gpytorch.likelihoods.Likelihood | None = None,
        random_state: RandomState = 0,
    ) -> PosteriorT:
        """Return the posterior of a fitted GPyTorch or BoTorch model, in the data's own units.

        `likelihood` is for a variational model that does not hold its own.
        """
        parts, counterpart = read_model(model, likelihood)
        return self._posterior(self._processes(parts, random_state), counterpart)

    def _processes(
        self, parts: Sequence[Observations | InducingProcess], random_state: RandomState
    ) -> tuple[Process[Any], ...]:
        keep_freed_memory()
        processes = []
        generators = seeded(random_state, stream=0, count=len(parts))
        for part, generator in zip(parts, generators, strict=True):
            processes.append(
                self._condition(part, generator) if isinstance(part, Observations) else part
            )
        return tuple(processes)

    @abstractmethod
    def _condition(self, data: Observations, generator: Generator) -> Process[Any]: ...

    @abstractmethod
    def _posterior(
        self, processes: tuple[Process[Any], ...], likelihood: Likelihood | None
    ) -> PosteriorT: ...
