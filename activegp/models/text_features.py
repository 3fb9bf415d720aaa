"""The GP's inputs for texts: several views, from one pass of the encoder."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import torch
from torch import Tensor
from torch.nn.functional import normalize, pad

from activegp._linalg import linear
from activegp.encoders import Encoding
from activegp.models.features import BLOCK_ROWS, Component, principal_axes
from activegp.models.spelling import Spelling
from activegp.models.views import SAME_TEXT, Leading, Neighbourhood
from activegp.samplers.profiles import RBF

_LAYER_AXES = 128
_SPELLING_TEXTS = 200  # among fewer, too few pieces of words recur


@dataclass(frozen=True, eq=False, repr=False)
class TextFeatures:
    """The sentence embedding, its neighbourhood, the middle layers, their leading directions, and
    the spelling. Each view is centred on a reference sample, and has about unit length."""

    meaning: "Meaning"
    neighbourhood: Neighbourhood
    leading: Leading
    spelling: Spelling | None

    tabular = False
    trend_weight = 1.0

    @classmethod
    def fit(cls, texts: Sequence[str], encoding: Encoding, seed: int) -> Self:
        """Fit on distinct texts. No labels are involved."""
        meaning = Meaning.fit(encoding, seed)
        sentence, middle = meaning(*encoding)
        return cls(
            meaning,
            Neighbourhood.fit(sentence, SAME_TEXT),
            Leading.fit(torch.cat([sentence, middle], dim=1), seed),
            Spelling.fit(texts, seed) if len(texts) >= _SPELLING_TEXTS else None,
        )

    @property
    def layout(self) -> tuple[Component, ...]:
        width = len(self.meaning.sentence_mean)
        groups = width, width, len(self.meaning.layer_axes), len(self.leading.axes)
        return (Component(RBF(), groups + (self.spelling.centre.shape if self.spelling else ())),)

    def transform(self, texts: Sequence[str], encoding: Encoding) -> Tensor:
        groups = self.layout[0].groups
        inputs = self.leading.axes.new_empty(len(texts), sum(groups))
        for start in range(0, len(texts), BLOCK_ROWS):
            rows = slice(start, start + BLOCK_ROWS)
            sentence, middle = self.meaning(encoding.sentence[rows], encoding.layers[rows])
            leading = self.leading(torch.cat([sentence, middle], dim=1))
            views = [sentence, self.neighbourhood(sentence), middle, leading]
            views += [self.spelling(texts[rows])] if self.spelling else []
            torch.cat(views, dim=1, out=inputs[rows])
        return inputs.div_(math.sqrt(len(groups)))

    def directions(self, encoding: Encoding) -> Tensor:
        """Return vectors whose product with a row's inputs says how near it is in meaning.

        Only the first two views count: in the others, a name is unlike any text.
        """
        both = normalize(encoding.sentence).repeat(1, 2)
        return pad(both, (0, sum(self.layout[0].groups[2:])))


@dataclass(frozen=True, eq=False, repr=False)
class Meaning:
    """The centred sentence embedding, and principal components of the middle layers."""

    sentence_mean: Tensor
    layer_mean: Tensor
    layer_scale: Tensor
    layer_axes: Tensor

    @classmethod
    def fit(cls, reference: Encoding, seed: int) -> Self:
        sentence, layers = normalize(reference.sentence), reference.layers.float()
        # Means are shrunk as if by one more row at the origin, so that one text is enough.
        sentence_mean, layer_mean = (part.sum(0) / (len(part) + 1) for part in (sentence, layers))
        layers = layers - layer_mean
        deviation = layers.square().mean(0).sqrt()
        layer_scale = 1 / (deviation + 0.01 * deviation.mean())
        axes = principal_axes(normalize(layers * layer_scale), _LAYER_AXES, seed)
        return cls(sentence_mean, layer_mean, layer_scale, axes)

    def __call__(self, sentence: Tensor, layers: Tensor) -> tuple[Tensor, Tensor]:
        middle = normalize((layers.float() - self.layer_mean) * self.layer_scale)
        return normalize(normalize(sentence) - self.sentence_mean), linear(middle, self.layer_axes)
