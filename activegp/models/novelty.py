"""How unlike the training rows a row is."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn.functional import normalize

from activegp._linalg import linear
from activegp.encoders import Encoding
from activegp.models.features import BLOCK_ROWS, class_means, principal_axes

_AXES = 384
_NEIGHBOURS = 3
_FLOOR = 0.3  # added to each direction's variance, in mean variances
_RADIAL = 0.7  # the power to which a row's length is raised
_SENTENCE_WEIGHT = 0.5  # beside the middle layers
_FEWEST_SCORES = 10
_ENOUGH_SCORES = 200
_FOLDS = 10
_SEARCHED_ROWS = 256  # at a time


@dataclass(frozen=True, eq=False, repr=False)
class Novelty:
    """The distance to the nearest training rows, once the spread within classes is whitened away.

    Whitening brings out directions in which the training rows never vary, as other domains do.
    Neighbours, rather than class means, show a row that lies between known classes.
    """

    centre: Tensor
    axes: Tensor
    removed: Tensor  # the share of each axis
    reference: Tensor  # the whitened training rows, in float16

    @classmethod
    def fit(cls, rows: Tensor, codes: NDArray[np.intp], seed: int) -> Self:
        rows, codes = rows.float(), np.unique(codes, return_inverse=True)[1]
        residuals = rows - class_means(rows, codes)[codes]
        axes = principal_axes(residuals, _AXES, seed)
        floor = (_FLOOR * residuals.square().mean()).clamp_min(1e-12)
        kept = (floor / (floor + linear(residuals, axes).square().mean(0))).sqrt()
        novelty = cls(rows.mean(0), axes, 1 - kept, rows[:0])
        return replace(novelty, reference=novelty._whiten(rows).half())

    def __call__(self, rows: Tensor) -> NDArray[np.float64]:
        (reference, squares), scores = self._searched, []
        count = min(_NEIGHBOURS, len(reference))
        for block in rows.float().split(_SEARCHED_ROWS):
            whitened = self._whiten(block)
            nearest = linear(-2 * whitened, reference, squares).topk(count, largest=False).values
            scores.append((nearest + whitened.square().sum(1, True)).clamp_min(0).sqrt().mean(1))
        return torch.cat(scores).double().numpy()

    @cached_property
    def _searched(self) -> tuple[Tensor, Tensor]:
        """The reference in float32, and its squared lengths."""
        reference = self.reference.float()
        return reference, reference.square().sum(1)

    def _whiten(self, rows: Tensor) -> Tensor:
        centred = rows - self.centre
        whitened = centred - linear(linear(centred, self.axes) * self.removed, self.axes.T)
        return whitened * whitened.norm(dim=1, keepdim=True).clamp_min(1e-12) ** (_RADIAL - 1)


@dataclass(frozen=True, eq=False, repr=False)
class TextNovelty:
    """`Novelty` on the middle layers, for style, beside the sentence embedding, for meaning."""

    sentence_mean: Tensor
    layer_mean: Tensor
    layer_scale: Tensor
    novelty: Novelty

    @classmethod
    def fit(cls, encoding: Encoding, codes: NDArray[np.intp], seed: int) -> Self:
        layers = encoding.layers.float()
        deviation = layers.std(0, correction=0)
        scale = 1 / (deviation + 0.01 * deviation.mean()).clamp_min(1e-12)
        centres = normalize(encoding.sentence).mean(0), layers.mean(0), scale
        return cls(*centres, Novelty.fit(_views(encoding, *centres), codes, seed))

    def __call__(self, encoding: Encoding) -> NDArray[np.float64]:
        centres = self.sentence_mean, self.layer_mean, self.layer_scale
        blocks = map(Encoding, *(part.split(BLOCK_ROWS) for part in encoding))
        return np.concatenate([self.novelty(_views(block, *centres)) for block in blocks])


def cross_validate_scores(
    encoding: Encoding, codes: NDArray[np.intp], seed: int
) -> NDArray[np.float64]:
    """Return `TextNovelty` scores of distinct texts, each from a fit without its fold.

    Of many texts, only as many folds are scored as quartiles need. Of too few, none are.
    """
    if len(codes) < _FEWEST_SCORES:
        return np.empty(0)
    folds, scores = np.random.default_rng(seed).permutation(len(codes)) % _FOLDS, []
    for fold in range(min(_FOLDS, math.ceil(_FOLDS * _ENOUGH_SCORES / len(codes)))):
        training, held_out = np.flatnonzero(folds != fold), np.flatnonzero(folds == fold)
        novelty = TextNovelty.fit(encoding.at(training), codes[training], seed)
        scores.append(novelty(encoding.at(held_out)))
    return np.concatenate(scores)


def tuned_share(n_classes: int) -> float:
    """The power of a tuned encoder's distance in the score; the frozen one's has the rest.

    Tuning draws each class towards a point. Many classes then show up a text that fits none, but
    with few the encoder forgets what the domain looks like.
    """
    return min(0.7, math.log(n_classes) / 7)


def far_limit(usual: NDArray[np.float64]) -> float:
    """Return the score beyond which a row is an outlier, given the scores of mostly usual rows.

    It lies an interquartile range above their upper quartile, which a few outliers hardly move.
    """
    if len(usual) < _FEWEST_SCORES:
        return math.inf
    low, high = np.quantile(usual, [0.25, 0.75]).tolist()
    return high + (high - low)


def _views(encoding: Encoding, sentence_mean: Tensor, layer_mean: Tensor, scale: Tensor) -> Tensor:
    views = normalize(encoding.sentence) - sentence_mean, (encoding.layers - layer_mean) * scale
    return torch.cat([_SENTENCE_WEIGHT * normalize(views[0]), normalize(views[1])], dim=1)
