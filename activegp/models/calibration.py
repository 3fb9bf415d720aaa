"""Choosing the sharpness of the softmax, so that probabilities mean what they say."""

import math

import numpy as np
import torch
from numpy.typing import NDArray
from scipy.optimize import minimize_scalar
from torch import Tensor
from torch.nn.functional import binary_cross_entropy

_SEARCH = {"xatol": 1e-4}


def fit_sharpness(
    left_out: Tensor, codes: NDArray[np.intp], *, usual: float, trust: float
) -> float:
    """Make the top class's probability the best forecast of whether it is right.

    A prior around the `usual` value, of weight `trust`, decides where labels are few or separable.
    """
    gaps = _gaps(left_out)
    right = (left_out.argmax(1) == torch.from_numpy(codes)).double()

    def loss(logarithm: float) -> float:
        top = _confidence(gaps, usual * math.exp(logarithm)).clamp_max(1 - 1e-9)
        misfit = binary_cross_entropy(top, right, reduction="sum")
        return float(misfit) + trust * logarithm**2

    return usual * math.exp(minimize_scalar(loss, bounds=(-4, 3), options=_SEARCH).x)


def match_confidence(latent: Tensor, confidence: float, near: float) -> float:
    """Return the sharpness at which the top class has this mean probability."""
    gaps = _gaps(latent)

    def miss(logarithm: float) -> float:
        return (float(_confidence(gaps, near * math.exp(logarithm)).mean()) - confidence) ** 2

    return near * math.exp(minimize_scalar(miss, bounds=(-2, 1), options=_SEARCH).x)


def _gaps(latent: Tensor) -> Tensor:
    """How far each class lies below the top one (classes, rows)."""
    return (latent - latent.amax(1, keepdim=True)).T.contiguous()


def _confidence(gaps: Tensor, sharpness: float) -> Tensor:
    return (gaps * sharpness).exp_().sum(0).reciprocal()
