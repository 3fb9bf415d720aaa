"""How much a tuned GP counts beside the frozen one: a prior, and then the labels it never saw."""

from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn.functional import cosine_similarity


class Logits(NamedTuple):
    frozen: Tensor
    tuned: Tensor


class Mix(NamedTuple):
    share: float  # of the tuned logits, once they have the same spread as the frozen
    gain: float  # on the sum


# What is usual, given many labels for each class. Alone, the frozen GP is weaker and too sure.
_WITH_OTHERS, _ALONE = Mix(0.75, 1.05), Mix(0.9, 0.9)
_HALF_SHARE_LABELS = 3  # for each class
_RELATED, _ALIKE = 0.5, 0.8  # correlations of the two GPs' logits
_MANY_LABELS = 1000
_FAILURE = 0.05  # the prior chance that a tuning deserves no share
_SHARE_SPREAD, _GAIN_SPREAD = 0.15, 0.25  # the second of a logarithm


def usual_mix(learnt: Logits, codes: NDArray[np.intp], others: Logits | None) -> Mix:
    """Return the prior's centre, from logits for the tuning's own labels and for unlabelled rows.

    A few unseen labels cannot always show up a failed tuning. But such a one predicts even its own
    labels worse than the frozen GP does, or else gives logits that are unrelated to the frozen.
    """
    share, gain = _ALONE if others is None else _WITH_OTHERS
    frozen_hits, tuned_hits = ((logits.argmax(1).numpy() == codes).sum() for logits in learnt)
    first, second = ((logits - logits.mean(0)).flatten() for logits in others or learnt)
    correlation = float(cosine_similarity(first, second, dim=0))
    if tuned_hits < frozen_hits or correlation <= 0:
        return Mix(0, gain)
    share *= min(1, correlation / _RELATED) ** 2
    if others is not None:
        # A tuning that has found little new is a noisier copy of a GP that the pool has steadied.
        share *= min(1, (1 - correlation) / (1 - _ALIKE) + len(codes) / _MANY_LABELS)
    per_class = len(codes) / max(1, len(np.unique(codes)))
    return Mix(share * per_class / (per_class + _HALF_SHARE_LABELS), gain)


def weigh(unseen: Logits, codes: NDArray[np.intp], usual: Mix) -> Mix:
    """Return the posterior mean of the mix, from a prior around the `usual` one."""
    shares = torch.linspace(0, 1, 11, dtype=torch.float64)
    deviations = torch.linspace(-4, 4, 17, dtype=torch.float64)
    gains = usual.gain * (_GAIN_SPREAD * deviations).exp()
    prior = (1 - _FAILURE) * (-((shares - usual.share) / _SHARE_SPREAD).square() / 2).softmax(0)
    prior[0] += _FAILURE
    support = prior.log()[:, None] - deviations.square() / 2
    rows, truth = torch.arange(len(codes)), torch.tensor(codes)
    for index, share in enumerate(shares.tolist()):
        logits = torch.lerp(unseen.frozen, unseen.tuned, share) * gains[:, None, None]
        support[index] += logits.log_softmax(2)[:, rows, truth].sum(1)
    posterior = support.flatten().softmax(0).view_as(support)
    return Mix(float(posterior.sum(1) @ shares), float(posterior.sum(0) @ gains))
