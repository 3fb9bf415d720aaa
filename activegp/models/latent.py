"""A GP on centred one-hot targets, with a softmax that is calibrated by leaving labels out."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, Self

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn.functional import one_hot

from activegp.models.calibration import fit_sharpness, match_confidence
from activegp.models.evidence import Hyperparameters
from activegp.models.features import BLOCK_ROWS, Component, sample_rows
from activegp.models.lessons import Lessons
from activegp.models.predictive import Regression
from activegp.models.trends import Trend, self_trained
from activegp.samplers import (
    ExactSampler,
    Gaussian,
    LaplaceSampler,
    MatheronSampler,
    Posterior,
    Sampler,
)
from activegp.samplers.matheron import MAX_INDUCING

_MOST_WHOLE = 6000  # labels; beyond, half as many inducing points lose next to no accuracy

# Each takes the number of labels.
SAMPLERS: dict[str, Callable[[int], Sampler[Any]]] = {
    "matheron": lambda count: MatheronSampler(
        n_inducing=None if count <= _MOST_WHOLE else min(count // 2, MAX_INDUCING)
    ),
    "exact": lambda count: ExactSampler(),
    "laplace": lambda count: LaplaceSampler(n_features=2048),
}

_EVIDENCE_ROWS = 768
_CALIBRATION_ROWS = 1024
_FEWEST_OTHERS = 100  # unlabelled rows, for their centroids to be steady


@dataclass(frozen=True, eq=False, repr=False)
class LatentModel(Regression):
    """All classes share one covariance, so that 150 of them cost little more than two."""

    sharpness: float  # the inverse of the softmax's temperature
    # The model whose guesses gave this one its trend. A label reaches its own row through that
    # trend, so only the teacher can tell what a row would get without its label.
    teacher: "LatentModel | None" = None

    @classmethod
    def fit(cls, fitted: Hyperparameters, lessons: Lessons, *, sampler: str, seed: int) -> Self:
        """With no labelled rows, this is the prior."""
        inputs, others = lessons.inputs, lessons.unlabelled
        targets = _targets(lessons.codes, lessons.n_classes)
        condition = partial(
            SAMPLERS[sampler](len(inputs)).condition,
            fitted.kernel(),
            Gaussian(fitted.noise),
            inputs,
            targets,
            random_state=seed,
        )
        trend = _name_trend(fitted, lessons, targets, seed)
        posterior = condition(prior_mean=trend or 0.0)
        rows = sample_rows(len(inputs), _CALIBRATION_ROWS, seed)
        left_out = leave_one_out(posterior, fitted.noise, inputs[rows], targets[rows])
        usual = 2.5 * (1 + math.log(lessons.n_classes)) / math.sqrt(lessons.n_classes)
        sharpness = fit_sharpness(left_out, lessons.codes[rows], usual=usual, trust=6.0)
        teacher = cls(posterior, fitted.noise, sharpness)
        if others is None or len(others) <= max(len(inputs), _FEWEST_OTHERS) or not lessons.varied:
            return teacher

        proba = torch.from_numpy(teacher.proba(others)).float()
        guesses = _targets(proba.argmax(1).numpy(), lessons.n_classes).float()
        share = lessons.trend_weight * (1 - len(inputs) / len(others))  # many labels need no help
        trend = self_trained(trend, others, proba, guesses, fitted.metric, share)
        posterior = condition(prior_mean=trend)
        sharpness = match_confidence(posterior.mean(others), float(proba.amax(1).mean()), sharpness)
        return cls(posterior, fitted.noise, sharpness, teacher)

    @property
    def width(self) -> int:
        return self.posterior.processes[0].prior.width

    def left_out(self, inputs: Tensor, codes: NDArray[np.intp]) -> Tensor:
        model, targets = self.teacher or self, _targets(codes, self.posterior.n_outputs)
        blocks = zip(inputs.split(BLOCK_ROWS), targets.split(BLOCK_ROWS), strict=True)
        means = [leave_one_out(model.posterior, self.noise, *block) for block in blocks]
        return torch.cat(means) * model.sharpness

    def logits(self, latent: Tensor) -> Tensor:
        return latent.mul_(self.sharpness)

    def covariance(self, first: Tensor, second: Tensor) -> Tensor:
        return self.posterior.covariance(first, second)[0]


def fit_kernel(layout: tuple[Component, ...], lessons: Lessons, seed: int) -> Hyperparameters:
    rows = sample_rows(len(lessons.codes), _EVIDENCE_ROWS, seed)
    targets = _targets(lessons.codes[rows], lessons.n_classes)
    return Hyperparameters.fit(layout, lessons.inputs[rows].float(), targets)


def _name_trend(
    fitted: Hyperparameters, lessons: Lessons, targets: Tensor, seed: int
) -> Trend | None:
    if lessons.names is None or lessons.unlabelled is None or not lessons.varied:
        return None
    rows = sample_rows(len(targets), _EVIDENCE_ROWS, seed)
    trend = Trend.of_names(lessons.names, torch.cat([lessons.unlabelled, lessons.inputs[rows]]))
    return trend.weighed(fitted, lessons.inputs[rows], targets[rows])


def _targets(codes: NDArray[np.intp], n_classes: int) -> Tensor:
    centred = one_hot(torch.from_numpy(codes).long(), n_classes).double() - 1 / n_classes
    return centred * math.sqrt(n_classes)


def leave_one_out(posterior: Posterior, noise: float, X: Tensor, targets: Tensor) -> Tensor:
    """Return the mean that each observation would get if it were left out, in closed form."""
    (process,) = posterior.processes
    mean, variance = process.marginals(X.double())
    if process.weights.roots is not None:  # what a summary leaves unexplained gives no leverage
        variance = process.weights.variance(process.basis(X.double()))
    return targets - (targets - mean) / (1 - variance / noise)
