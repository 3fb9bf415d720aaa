"""Choosing rows one after another. A GP's covariance does not depend on the labels, so the effect
of each pick on the next is known before any is answered."""

from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor

from activegp.acquisition.scan import Positions
from activegp.models.predictive import Regression


class Lookahead:
    """The covariance of candidates with themselves and with targets, as labels are imagined."""

    def __init__(
        self, model: Regression, candidates: Tensor, targets: Tensor, taken: Tensor
    ) -> None:
        """`taken` are the inputs of rows that have been asked for but not answered."""
        count, own = len(candidates), torch.cat([candidates, taken])
        self._joint = model.covariance(own, torch.cat([own, targets])).float()
        self._noise = model.noise
        self.variance = self._joint.diagonal()[:count]
        self._with_targets = self._joint[:count, len(own) :]
        for index in range(count, len(own)):
            self._observe(index)

    def variance_removed(self, weights: Tensor | None = None) -> Tensor:
        """How much of the targets' total variance each candidate's label would remove.

        `weights` (candidates, targets) say how much each pair counts.
        """
        squares = self._with_targets.square()
        total = (squares if weights is None else squares.mul_(weights)).sum(1)
        return total / (self.variance + self._noise)

    def choose(self, count: int, value: Callable[[], Tensor]) -> Positions:
        """Take the candidate of highest value, imagine its label, and repeat."""
        picks: list[int] = []
        for _ in range(min(count, len(self.variance))):
            values = value()
            values[picks] = -torch.inf
            picks.append(int(values.argmax()))
            self._observe(picks[-1])
        return np.array(picks, dtype=np.intp)

    def _observe(self, index: int) -> None:
        row = self._joint[index] / (self._joint[index, index].clamp_min(0) + self._noise).sqrt()
        self._joint.addr_(row[: len(self._joint)], row, alpha=-1)
