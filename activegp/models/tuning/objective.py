"""What the training loop needs of a head, and the head that only shapes the encoder."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn.functional import cross_entropy, normalize

from activegp.models.features import class_means
from activegp.models.tuning.recipes import Recipe

type Group = dict[str, Any]  # parameters with their options, as torch's optimisers take them

TEMPERATURE = 0.1  # of cosines


@dataclass(frozen=True, eq=False)
class Start:
    """What a head is set up from: a sample of every class, as the untrained encoder sees it."""

    vectors: Tensor
    codes: NDArray[np.intp]
    n_labels: int  # in the whole training
    recipe: Recipe
    seed: int

    @cached_property
    def centre(self) -> Tensor:
        return self.vectors.mean(0)

    @cached_property
    def centroids(self) -> Tensor:
        """The direction in which each class differs from the others."""
        means = class_means(normalize(self.vectors - self.centre), self.codes)
        return normalize(means - means.mean(0))


class Objective(ABC):
    def __init__(self, start: Start) -> None:
        self._start = start

    @abstractmethod
    def groups(self, rate: float) -> list[Group]:
        """Return the parameters to train beside an encoder that learns at `rate`."""

    @abstractmethod
    def loss(self, vectors: Tensor, codes: Tensor) -> Tensor:
        """Return the mean loss of a batch of sentence embeddings."""

    def _misfit(self, logits: Tensor, codes: Tensor) -> Tensor:
        return cross_entropy(logits, codes, label_smoothing=self._start.recipe.smoothing)


class Prototypes(Objective):
    """A softmax of the cosines to one direction for each class."""

    def __init__(self, start: Start) -> None:
        super().__init__(start)
        self._directions = start.centroids.clone().requires_grad_()

    def groups(self, rate: float) -> list[Group]:
        return [{"params": [self._directions], "lr": 1e-3}]

    def loss(self, vectors: Tensor, codes: Tensor) -> Tensor:
        cosines = normalize(vectors - self._start.centre) @ normalize(self._directions).T
        return self._misfit(cosines / TEMPERATURE, codes)


def contrastive_loss(vectors: Tensor, codes: Tensor) -> Tensor:
    """How poorly each row picks out, by cosine, the other rows of its class in the batch."""
    unit, own = normalize(vectors), torch.eye(len(codes), dtype=torch.bool)
    chances = (unit @ unit.T / TEMPERATURE).masked_fill(own, -1e4).log_softmax(1)
    alike = (codes[:, None] == codes) & ~own
    by_row = (chances * alike).sum(1) / alike.sum(1).clamp_min(1)
    return -by_row.sum() / alike.any(1).sum().clamp_min(1)
