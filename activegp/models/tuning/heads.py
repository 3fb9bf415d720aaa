"""Heads that are trained with the encoder and then predict: what they share."""

import math
from abc import abstractmethod
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn.functional import layer_norm, normalize, pad

from activegp._linalg import linear
from activegp.models.calibration import fit_sharpness
from activegp.models.predictive import Predictive
from activegp.models.tuning.objective import Group, Objective, Start
from activegp.samplers import Posterior

SPECTRAL_BOUND = 0.95
_INPUT_SPREAD = 0.5  # of each column that enters the dense layer, about that of BERT's first token
_FIRST_SPREAD = 1.5  # of the logits that a head starts with


@dataclass(frozen=True, eq=False, repr=False)
class Pooler:
    """From sentence embeddings to a head's inputs: a dense layer, tanh, and perhaps layer norm."""

    centre: Tensor
    scale: float
    weight: Tensor
    bias: Tensor
    normalised: bool

    def __call__(self, vectors: Tensor) -> Tensor:
        hidden = linear((vectors - self.centre) * self.scale, self.weight, self.bias).tanh()
        return layer_norm(hidden, hidden.shape[1:]) if self.normalised else hidden


class Head(Objective):
    """Two classes have one output, the log odds of the second; more have one each."""

    bounded = True  # whether the dense layer's spectral norm is
    normalised = False

    def __init__(self, start: Start) -> None:
        super().__init__(start)
        width = len(start.centre)
        spread = max(float((start.vectors - start.centre).square().mean().sqrt()), 1e-12)
        weight = SPECTRAL_BOUND * torch.eye(width, dtype=torch.float32)
        layer = weight.requires_grad_(), weight.new_zeros(width).requires_grad_()
        self._pooler = Pooler(start.centre, _INPUT_SPREAD / spread, *layer, self.normalised)
        self._generator = torch.Generator().manual_seed(start.seed)
        self._steepest = torch.randn(width, generator=self._generator, dtype=torch.float32)

    @abstractmethod
    def posterior(self, inputs: Tensor) -> Posterior:
        """Return the trained head's posterior, given the inputs of all its training rows."""

    def pooler(self) -> Pooler:
        """Return the dense layer as it stands, exactly within its bound."""
        weight, bias = self._pooler.weight.detach().clone(), self._pooler.bias.detach().clone()
        if self.bounded:
            bound_in_place(weight, torch.linalg.matrix_norm(weight, ord=2))
        return replace(self._pooler, weight=weight, bias=bias)

    def groups(self, rate: float) -> list[Group]:
        return [{"params": [self._pooler.weight, self._pooler.bias], "lr": rate}]

    def _inputs(self, vectors: Tensor) -> Tensor:
        """Bound the dense layer by one more step of power iteration, and apply it."""
        if self.bounded:
            weight = self._pooler.weight.detach()
            self._steepest = normalize(weight.T @ (weight @ self._steepest), dim=0)
            bound_in_place(weight, (weight @ self._steepest).norm())
        return self._pooler(vectors)

    def _first_outputs(self) -> Tensor:
        """What to start from at the sample's rows: the nearest-centroid rule, or else zero."""
        start = self._start
        logits = normalize(start.vectors - start.centre) @ start.centroids.T
        spread = 0 if start.recipe.published else _FIRST_SPREAD
        logits *= spread / logits.square().mean().sqrt().clamp_min(1e-12)
        return logits[:, 1:] - logits[:, :1] if logits.shape[1] == 2 else logits


@dataclass(frozen=True, eq=False, repr=False)
class HeadModel(Predictive):
    sharpness: float
    mean_field: bool  # whether the variance flattens the probabilities

    def logits(self, latent: Tensor) -> Tensor:
        return as_logits(latent.mul_(self.sharpness))

    def proba(self, inputs: Tensor) -> NDArray[np.float64]:
        return np.ascontiguousarray(self.softmax(self._expected(inputs)))

    def calibrated(self, inputs: Tensor, codes: NDArray[np.intp]) -> Self:
        """Fit the sharpness on rows that the training has not seen."""
        logits = as_logits(self._expected(inputs))
        return replace(self, sharpness=fit_sharpness(logits, codes, usual=1.0, trust=2.0))

    def _expected(self, inputs: Tensor) -> Tensor:
        if not self.mean_field:
            return self.posterior.mean(inputs).double()
        mean, variance = (part.double() for part in self.posterior.marginals(inputs))
        return mean / (1 + math.pi / 8 * variance).sqrt()


def as_logits(outputs: Tensor) -> Tensor:
    return pad(outputs, (1, 0)) if outputs.shape[-1] == 1 else outputs


def bound_in_place(weight: Tensor, norm: Tensor) -> None:
    """Rescale a matrix only if its largest singular value exceeds the bound."""
    weight.mul_((SPECTRAL_BOUND / norm).clamp_max(1))
