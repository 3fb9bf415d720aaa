"""How observations depend on the latent function. Arrays are (rows, outputs)."""

import math
from abc import ABC, abstractmethod
from dataclasses import KW_ONLY, dataclass
from typing import Any, Literal

import torch
from torch import Tensor
from torch.nn import functional

from activegp._checks import check_choice, check_count, check_positive
from activegp.samplers.inputs import Array, Rows


class Likelihood(ABC):
    @abstractmethod
    def targets(self, y: Tensor) -> Tensor:
        """Check `y` and give it one column per output."""

    @abstractmethod
    def response(self, latent: Tensor) -> Tensor:
        """The expected targets, or class probabilities, given latent values (..., outputs)."""

    @abstractmethod
    def least_noise(self, targets: Tensor) -> Tensor:
        """The smallest variance (rows,) of a Gaussian approximation to each observation."""

    @abstractmethod
    def log_density(self, latent: Tensor, targets: Tensor) -> Tensor:
        """The total log likelihood, up to a constant."""

    @abstractmethod
    def derivatives(self, latent: Tensor, targets: Tensor) -> tuple[Tensor, Tensor]:
        """The gradient, and the negative Hessian's diagonal (one column if outputs share it)."""

    def hessian_product(self, latent: Tensor, curvature: Tensor, direction: Tensor) -> Tensor:
        """The negative Hessian times `direction`."""
        return curvature * direction


@dataclass(frozen=True)
class Gaussian(Likelihood):
    """Real targets with noise of variance `noise`. Columns of `y` are independent outputs.

    `noise` is a number, or has the shape (observations,), (1, outputs) or (observations, outputs).
    """

    noise: float | Array

    def __post_init__(self) -> None:
        noise: Any = self.noise
        if not hasattr(noise, "__len__"):
            check_positive("noise", noise)
            return
        matrix = Rows(noise[None] if getattr(noise, "ndim", 1) == 0 else noise, "noise")[:]
        if not (matrix > 0).all():
            raise ValueError("every noise variance must be above zero")
        object.__setattr__(self, "noise", matrix.detach().to(torch.float64, copy=True))

    @property
    def n_columns(self) -> int:
        """1 where all outputs have the same noise."""
        return self.noise.shape[1] if isinstance(self.noise, Tensor) else 1

    def of_output(self, output: int) -> "Gaussian":
        if isinstance(self.noise, Tensor) and self.n_columns > 1:
            return Gaussian(self.noise[:, output])
        return self

    def targets(self, y: Tensor) -> Tensor:
        rows, columns = self.noise.shape if isinstance(self.noise, Tensor) else (1, 1)
        if rows not in (1, len(y)) or columns not in (1, y.shape[1]):
            raise ValueError(
                f"noise of shape {rows, columns} does not fit y of shape {tuple(y.shape)}; give it "
                "the shape (observations,), (1, outputs) or (observations, outputs)"
            )
        return y

    def response(self, latent: Tensor) -> Tensor:
        return latent

    def least_noise(self, targets: Tensor) -> Tensor:
        noise = torch.as_tensor(self.noise, dtype=targets.dtype, device=targets.device)
        return noise.flatten().expand(len(targets))

    def log_density(self, latent: Tensor, targets: Tensor) -> Tensor:
        return -0.5 * ((targets - latent).square().sum(1) / self.least_noise(targets)).sum()

    def derivatives(self, latent: Tensor, targets: Tensor) -> tuple[Tensor, Tensor]:
        precision = 1 / self.least_noise(targets)[:, None]
        return (targets - latent) * precision, precision


@dataclass(frozen=True)
class Bernoulli(Likelihood):
    """Targets 0 and 1, with one output: the log odds of 1, or its probit."""

    _: KW_ONLY
    link: Literal["logit", "probit"] = "logit"

    def __post_init__(self) -> None:
        check_choice("link", self.link, ("logit", "probit"))

    def targets(self, y: Tensor) -> Tensor:
        return _class_numbers(y, 2, "Bernoulli").to(y)[:, None]

    def response(self, latent: Tensor) -> Tensor:
        return latent.sigmoid() if self.link == "logit" else torch.special.ndtr(latent)

    def least_noise(self, targets: Tensor) -> Tensor:
        return torch.full_like(targets[:, 0], 4.0 if self.link == "logit" else 1.0)

    def log_density(self, latent: Tensor, targets: Tensor) -> Tensor:
        log_link = functional.logsigmoid if self.link == "logit" else torch.special.log_ndtr
        return log_link((2 * targets - 1) * latent).sum()

    def derivatives(self, latent: Tensor, targets: Tensor) -> tuple[Tensor, Tensor]:
        if self.link == "logit":
            proba = latent.sigmoid()
            return targets - proba, proba * (1 - proba)
        sign = 2 * targets - 1
        hazard = math.sqrt(2 / math.pi) / torch.special.erfcx(-sign * latent / math.sqrt(2))
        return sign * hazard, hazard * (hazard + sign * latent)


@dataclass(frozen=True)
class Softmax(Likelihood):
    """Targets 0, 1, 2, ..., with one output per class: `n_classes`, or up to the largest seen."""

    _: KW_ONLY
    n_classes: int | None = None

    def __post_init__(self) -> None:
        if self.n_classes is not None:
            check_count("n_classes", self.n_classes, minimum=2)

    def targets(self, y: Tensor) -> Tensor:
        if self.n_classes is None and len(y) == 0:
            raise ValueError("with no observations, Softmax needs n_classes")
        n_classes = self.n_classes or max(2, int(y.max()) + 1)
        return functional.one_hot(_class_numbers(y, n_classes, "Softmax"), n_classes).to(y)

    def response(self, latent: Tensor) -> Tensor:
        return latent.softmax(-1)

    def least_noise(self, targets: Tensor) -> Tensor:
        return torch.full_like(targets[:, 0], 4.0)

    def log_density(self, latent: Tensor, targets: Tensor) -> Tensor:
        return (targets * latent.log_softmax(1)).sum()

    def derivatives(self, latent: Tensor, targets: Tensor) -> tuple[Tensor, Tensor]:
        proba = latent.softmax(1)
        return targets - proba, proba * (1 - proba)

    def hessian_product(self, latent: Tensor, curvature: Tensor, direction: Tensor) -> Tensor:
        proba = latent.softmax(1)
        return proba * (direction - (proba * direction).sum(1, keepdim=True))


def _class_numbers(y: Tensor, n_classes: int, likelihood: str) -> Tensor:
    if y.shape[1] != 1 or not torch.equal(y, y.round().clamp(0, n_classes - 1)):
        raise ValueError(
            f"for the {likelihood} likelihood, y must be one column of whole numbers "
            f"from 0 to {n_classes - 1}"
        )
    return y[:, 0].long()
