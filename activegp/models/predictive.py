"""From a posterior over latent functions to class probabilities and their draws."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from activegp._checks import check_count
from activegp.models.draw_centering import center_draws
from activegp.samplers import Posterior
from activegp.samplers.inputs import RandomState, Rows, normal
from activegp.samplers.posterior import PathwisePosterior

type Blocks = Iterator[tuple[slice, Tensor]]

_MANY_CLASSES = 16
_MIN_CENTERED_DRAWS = 32  # centering fewer would remove a noticeable part of their variance
_EXACT_ROWS = 1024  # that the exact sampler draws jointly in a scan
_VARIANCE_DRAWS = 1000
_VARIANCE_BLOCK = 4096  # rows times outputs


@dataclass(frozen=True, eq=False, repr=False)
class Predictive(ABC):
    posterior: Posterior

    @abstractmethod
    def logits(self, latent: Tensor) -> Tensor:
        """Turn latent values (..., outputs) into logits (..., classes), perhaps in place."""

    def proba(self, inputs: Tensor) -> NDArray[np.float64]:
        """Return probabilities (rows, classes): the softmax of the mean.

        The mean softmax of the draws would be underconfident.
        """
        return np.ascontiguousarray(self.softmax(self.posterior.mean(inputs).double()))

    def sample_proba(self, inputs: Tensor, n_draws: int, random_state: RandomState) -> NDArray[Any]:
        """Return joint draws of the probabilities (draws, rows, classes), with mean `proba`."""
        check_count("n_draws", n_draws)
        count = max(n_draws, _MIN_CENTERED_DRAWS)
        latent = self.posterior.sample(inputs, count, random_state=random_state)
        draws = center_draws(self.softmax(latent), self.proba(inputs))
        return np.ascontiguousarray(draws[:n_draws])

    def variance(self, inputs: Tensor, seed: int) -> NDArray[np.float64]:
        """Return the variance of softmax(latent), uncentered, for each row's likeliest class."""
        mean, variance = (part.double() for part in self.posterior.marginals(inputs))
        outputs, variances = mean.shape[1], np.empty(len(inputs))
        noise = normal(_VARIANCE_DRAWS, 1, outputs, generator=torch.Generator().manual_seed(seed))
        size = max(1, _VARIANCE_BLOCK // outputs)
        for start in range(0, len(inputs), size):
            rows = slice(start, start + size)
            draws = self.softmax(torch.addcmul(mean[rows], variance[rows].sqrt(), noise))
            best = self.softmax(mean[rows]).argmax(1)
            variances[rows] = draws[:, np.arange(len(best)), best].var(0)
        return variances

    def softmax(self, latent: Tensor) -> NDArray[Any]:
        """Turn latent values (..., outputs) into probabilities, overwriting them."""
        logits = self.logits(latent)
        if logits.shape[-1] >= _MANY_CLASSES:
            return logits.softmax(-1).numpy()
        by_class = logits.movedim(-1, 0).contiguous()  # a short last axis would not be vectorised
        return by_class.softmax(0).movedim(0, -1).numpy()

    def draw_blocks(self, pool: Rows, n_draws: int, seed: int) -> Blocks:
        """Yield latent draws (draws, rows, outputs) for one block of rows at a time.

        The exact sampler has no paths, so its draws are joint only within a block.
        """
        if isinstance(self.posterior, PathwisePosterior):
            yield from self.posterior.paths(n_draws, random_state=seed).blocks(pool)
            return
        rng = np.random.default_rng(seed)
        for start in range(0, len(pool), _EXACT_ROWS):
            rows = slice(start, start + _EXACT_ROWS)
            yield rows, self.posterior.sample(pool[rows], n_draws, random_state=rng)


@dataclass(frozen=True, eq=False, repr=False)
class Regression(Predictive):
    """A regression on one-hot targets, which can tell what further labels would teach it."""

    noise: float

    @abstractmethod
    def covariance(self, first: Tensor, second: Tensor) -> Tensor:
        """Return the covariance that all classes share, in the units of `noise`."""

    @abstractmethod
    def left_out(self, inputs: Tensor, codes: NDArray[np.intp]) -> Tensor:
        """Return the logits that labelled rows would each get without their own label."""
