"""A GP on the frozen views and a GP on a tuned encoder, weighed by labels that it never saw.

One kernel over both would not do: tuned vectors separate their own labels perfectly, so the
evidence would drop the frozen views however bad the tuning is.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn.functional import normalize

from activegp.models.evidence import Hyperparameters
from activegp.models.features import class_means, sample_rows
from activegp.models.latent import LatentModel
from activegp.models.lessons import Lessons
from activegp.models.predictive import Regression
from activegp.models.tuning.weighing import Logits, usual_mix, weigh
from activegp.samplers.kernels import Factor, Term
from activegp.samplers.profiles import RBF

_LENGTHSCALE, _CONSTANT, _NOISE = 0.7, 0.1, 0.15  # for unit vectors and a unit variance
_JUDGING_ROWS = 1024
_FEWEST_OTHERS = 100  # unlabelled rows, to show how both GPs behave


@dataclass(frozen=True, eq=False, repr=False)
class Direction:
    """From a tuned encoder's sentence embeddings to the inputs of its GP."""

    centre: Tensor

    @classmethod
    def fit(cls, vectors: Tensor, codes: NDArray[np.intp]) -> Self:
        """The centre lies between the classes, however unequal their sizes."""
        return cls(class_means(normalize(vectors), codes).mean(0))

    def __call__(self, vectors: Tensor) -> Tensor:
        return normalize(normalize(vectors) - self.centre)


@dataclass(frozen=True, eq=False, repr=False)
class Blend(Regression):
    """Inputs and latent outputs are the frozen GP's followed by the tuned GP's."""

    gains: tuple[float, float]  # from each GP's outputs to the logits
    parts: tuple[LatentModel, ...] = ()  # not saved; only `left_out` needs them

    @classmethod
    def fit(
        cls,
        frozen: LatentModel,
        lessons: Lessons,
        unseen: NDArray[np.bool_],
        sampler: str,
        seed: int,
    ) -> Self:
        """`unseen` marks the lessons that took no part in the tuning."""
        width, codes, pool = frozen.width, lessons.codes, lessons.unlabelled
        own_pool = None if pool is None else pool[:, width:]
        own = Lessons(lessons.inputs[:, width:], codes, lessons.classes, own_pool)
        tuned = LatentModel.fit(_fixed_kernel(own.inputs.shape[1]), own, sampler=sampler, seed=seed)
        parts = frozen, tuned

        judges, pupils = (_some(mask, seed) for mask in (unseen, ~unseen))
        judged, learnt = (
            _left_out(parts, lessons.inputs[rows], codes[rows]) for rows in (judges, pupils)
        )
        others = None
        if pool is not None and len(pool) >= _FEWEST_OTHERS:
            pairs = zip(parts, _sides(parts, pool), strict=True)
            others = Logits(*(part.logits(part.posterior.mean(side)) for part, side in pairs))
        first, second = (float(logits.norm()) for logits in others or judged)
        level = first / second if first and second else 1.0  # gives both the same spread
        usual = usual_mix(learnt, codes[pupils], others)
        share, gain = weigh(Logits(judged.frozen, level * judged.tuned), codes[judges], usual)
        gains = gain * (1 - share) * frozen.sharpness, gain * share * level * tuned.sharpness
        noise = gains[0] ** 2 * frozen.noise + gains[1] ** 2 * tuned.noise
        return cls(frozen.posterior.beside(tuned.posterior), noise, gains, parts)

    def logits(self, latent: Tensor) -> Tensor:
        frozen, tuned = latent.chunk(2, dim=-1)
        return (frozen * self.gains[0]).add_(tuned, alpha=self.gains[1])

    def covariance(self, first: Tensor, second: Tensor) -> Tensor:
        # `Posterior.covariance` of both processes would copy each matrix once per class.
        frozen, tuned = (
            replace(self.posterior, processes=(process,)).covariance(first, second)[0]
            for process in self.posterior.processes
        )
        return self.gains[0] ** 2 * frozen + self.gains[1] ** 2 * tuned

    def left_out(self, inputs: Tensor, codes: NDArray[np.intp]) -> Tensor:
        """This is honest only for rows that took no part in the tuning."""
        pairs = zip(self.parts, _left_out(self.parts, inputs, codes), strict=True)
        return self.logits(torch.cat([logits / part.sharpness for part, logits in pairs], dim=1))


def _fixed_kernel(width: int) -> Hyperparameters:
    """The evidence of labels that shaped the inputs would take the noise to nothing."""
    factor = Factor(RBF(), slice(0, width), torch.full((width,), _LENGTHSCALE, dtype=torch.float64))
    return Hyperparameters((Term(1.0, (factor,)),), _CONSTANT, _NOISE)


def _sides(parts: tuple[LatentModel, ...], inputs: Tensor) -> tuple[Tensor, ...]:
    return inputs.split([part.width for part in parts], dim=1)


def _left_out(parts: tuple[LatentModel, ...], inputs: Tensor, codes: NDArray[np.intp]) -> Logits:
    pairs = zip(parts, _sides(parts, inputs), strict=True)
    return Logits(*(part.left_out(side, codes) for part, side in pairs))


def _some(mask: NDArray[np.bool_], seed: int) -> NDArray[np.intp]:
    return np.flatnonzero(mask)[sample_rows(int(mask.sum()), _JUDGING_ROWS, seed)]
