"""A view of how texts are written, for the jargon, names and marks that an encoder blurs."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from sklearn.feature_extraction.text import CountVectorizer, HashingVectorizer
from sklearn.preprocessing import normalize as unit_rows
from torch import Tensor
from torch.nn.functional import normalize

from activegp.models.features import principal_axes, product

_KEPT_GRAMS = 20_000
_AXES = 256
_TEXTS_PER_AXIS = 8
_GRAMS = HashingVectorizer(
    analyzer="char_wb", ngram_range=(3, 5), alternate_sign=False, norm=None, dtype=np.float32
)


@dataclass(frozen=True, eq=False, repr=False)
class Spelling:
    """The leading singular directions of the TF-IDF of three to five characters within a word."""

    grams: NDArray[np.intp]  # the hashes of the commonest
    rarity: NDArray[np.float32]
    axes: Tensor  # (grams, directions)
    centre: Tensor

    @classmethod
    def fit(cls, reference: Sequence[str], seed: int) -> Self:
        counts = _count_grams(reference)
        texts_with = np.bincount(counts.indices)
        grams = np.argsort(-texts_with, kind="stable")[:_KEPT_GRAMS]
        grams = grams[texts_with[grams] > 0]
        rarity = (1 + np.log((1 + len(reference)) / (1 + texts_with[grams]))).astype(np.float32)
        weights = _weigh(counts[:, grams], rarity)
        count = min(_AXES, len(reference) // _TEXTS_PER_AXIS)
        axes = principal_axes(weights, count, seed).T.contiguous()
        return cls(grams, rarity, axes, product(weights, axes).mean(0))

    def __call__(self, texts: Sequence[str]) -> Tensor:
        weights = _weigh(_count_grams(texts)[:, self.grams], self.rarity)
        return normalize(product(weights, self.axes) - self.centre)


def _count_grams(texts: Sequence[str]) -> sparse.csr_array:
    """Each distinct word is cut up only once."""
    words = CountVectorizer(token_pattern=r"\S+", dtype=np.float32)
    counts = words.fit_transform([*texts, "_"])[:-1]  # it refuses texts without any word
    return sparse.csr_array(counts @ _GRAMS.transform(sorted(words.vocabulary_)))


def _weigh(counts: sparse.csr_array, rarity: NDArray[np.float32]) -> sparse.csr_array:
    counts.data = (1 + np.log(counts.data)) * rarity[counts.indices]
    return unit_rows(counts, copy=False)
