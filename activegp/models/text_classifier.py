"""The classifier for texts."""

import copy
import os
from collections.abc import Sequence
from dataclasses import replace
from itertools import chain
from typing import Any, Self

import numpy as np
import torch
from numpy.typing import NDArray
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted
from torch import Tensor

from activegp._checks import check_choice
from activegp.encoders import Encoder, Encoding, as_texts, default_encoder
from activegp.models.classifier import Classifier, PoolFeatures
from activegp.models.copies import digests, number_copies, text_key
from activegp.models.features import REFERENCE_ROWS, sample_distinct, sample_rows
from activegp.models.inputs import LocalInputs
from activegp.models.latent import LatentModel
from activegp.models.lessons import UNLABELLED_ROWS, Lessons
from activegp.models.novelty import TextNovelty, cross_validate_scores, tuned_share
from activegp.models.text_features import TextFeatures
from activegp.models.tuning.blend import Blend
from activegp.models.tuning.fitting import TRAINED_HEADS, Tuner, Tuning
from activegp.models.tuning.recipes import HEADS, RECIPES

_TEXTS_AT_ONCE = 65_536

type _Keepsake = tuple[list[str], Encoding | None]


class TextClassifier(Classifier):
    """A BERT-family encoder, followed by a head.

    Args:
        encoder: A name on the Hugging Face hub, optionally with "@" and a commit, branch or tag, or
            a folder. By default it is chosen by the language of the texts, and `encoder_` then
            holds the name.
        head: "gp" is a Gaussian process on the frozen encoder, and "tuned" adds a second one on a
            fine-tuned copy. "sngp", "due" and the baseline "linear" are trained with the encoder.
        recipe: How to train: "default", or "thesis" for Yläjärvi's published settings.
        sampler: "matheron", "exact" or "laplace", for the heads "gp" and "tuned".
        random_state: The seed.
    """

    kind = "texts"
    tuning_: Tuning | None = None

    def __init__(
        self,
        *,
        encoder: str | os.PathLike[str] | None = None,
        head: str = "gp",
        recipe: str = "default",
        sampler: str = "matheron",
        random_state: Any = 0,
    ) -> None:
        self.encoder = encoder
        self.head = head
        self.recipe = recipe
        self.sampler = sampler
        self.random_state = random_state

    def fit(self, X: Any, y: Any, unlabelled: Any = None) -> Self:
        """Fit on texts and their labels. `unlabelled` texts help the heads "gp" and "tuned"."""
        draft, texts = self._draft(), as_texts(X)
        codes, classes = self._read_labels(y, len(texts))
        others = [] if unlabelled is None else as_texts(unlabelled)
        lessons = Lessons(torch.empty(0), codes, classes, texts=texts)
        fit = draft._fit_head if self.head in TRAINED_HEADS else draft._fit_gps
        return self._become(fit(lessons, others))

    def outlier_score(self, X: Any) -> NDArray[np.float64]:
        """Return how unlike the labelled texts each text is. A row without text gets zero."""
        check_is_fitted(self, "model_")
        texts = as_texts(X)
        scores = self._novelty[0](self._encoder.encode(texts))
        if self.tuning_:
            share = tuned_share(len(self.classes_))
            tuned = self._novelty[1](self.tuning_.encoder.encode(texts))
            scores = scores ** (1 - share) * tuned**share
        return np.where(list(map(bool, texts)), scores, 0.0)

    def cross_validate_outlier_scores(self) -> NDArray[np.float64]:
        """Return held-out outlier scores of the distinct labelled texts, on the frozen encoder."""
        (texts, _), codes = self._known
        rows = sample_distinct(number_copies(map(text_key, texts)), REFERENCE_ROWS, self.seed())
        encoding = self._encoder.encode([texts[row] for row in rows])
        return cross_validate_scores(encoding, codes[rows], self.seed())

    def fit_features(self, pool: Any) -> PoolFeatures:
        texts = as_texts(pool)
        first = self._fit_features(texts[:_TEXTS_AT_ONCE], texts[_TEXTS_AT_ONCE:])
        starts = range(_TEXTS_AT_ONCE, len(texts), _TEXTS_AT_ONCE)
        later = (self._frozen(texts[start : start + _TEXTS_AT_ONCE]) for start in starts)
        inputs = LocalInputs.collect(len(texts), chain([first], later))
        return PoolFeatures(inputs, number_copies(map(text_key, texts)), texts)

    def with_features(self, encoder: Encoder, features: TextFeatures) -> Self:
        """Return a copy as `fit_features` would leave it, had that found these features."""
        fitted = copy.copy(self)
        fitted._encoder, fitted.encoder_, fitted.features_ = encoder, encoder.name, features
        return fitted

    def inputs(self, X: Any) -> Tensor:
        texts = as_texts(X)
        tuned = [self.tuning_(texts)] if self.tuning_ else []
        if self.features_ is None:
            return tuned[0]
        frozen = self._frozen(texts)
        return torch.cat([frozen, *tuned], dim=1) if tuned else frozen

    def copy_keys(self, X: Any) -> NDArray[np.uint64]:
        return digests(map(text_key, as_texts(X)))

    def uncached(self) -> Self:
        encoder = copy.copy(self._encoder)
        encoder.cached = False
        return self.with_features(encoder, self.features_)

    def make_frozen_classifier(self) -> "TextClassifier":
        """Return an unfitted "gp" classifier on this one's encoder files, even if it was loaded."""
        is_fitted = hasattr(self, "_encoder")
        return TextClassifier(
            encoder=self._encoder.checkpoint.folder if is_fitted else self.encoder
        )

    def directions(self, descriptions: Sequence[str]) -> Tensor:
        texts = as_texts([description or "none" for description in descriptions])
        directions = self.features_.directions(self._encoder.encode(texts))
        directions[[not description for description in descriptions]] = 0
        return directions

    def tuner(self) -> Tuner:
        """Return what trains copies of this classifier's encoder."""
        return Tuner(self._encoder, self.head, RECIPES[self.recipe], self.seed())

    def blended(self, tuning: Tuning, lessons: Lessons, unseen: NDArray[np.bool_]) -> Self:
        """Return a copy with a second GP, on `tuning`, whose inputs follow the frozen ones.

        `unseen` marks the lessons that took no part in the tuning.
        """
        assert isinstance(self.model_, LatentModel)
        blended = copy.copy(self)
        blended.tuning_ = tuning
        model = Blend.fit(self.model_, lessons, unseen, self.sampler, self.seed())
        return blended._adopt(model, lessons)

    def check_options(self) -> None:
        super().check_options()
        check_choice("head", self.head, HEADS)
        check_choice("recipe", self.recipe, RECIPES)
        if self.head not in (heads := RECIPES[self.recipe].heads):
            raise ValueError(f"the {self.recipe} recipe is for {', '.join(heads)}, not {self.head}")

    def _frozen(self, texts: list[str]) -> Tensor:
        return self.features_.transform(texts, self._encoder.encode(texts))

    def _fit_head(self, lessons: Lessons, others: list[str]) -> Self:
        self._choose_encoder([*lessons.texts, *others])
        tuned, model = self.tuner().fit_head(lessons)
        self.features_, self.tuning_ = None, tuned.tuning
        return self._adopt(model, replace(lessons, tuned=tuned.encoding))

    def _fit_gps(self, lessons: Lessons, others: list[str]) -> Self:
        inputs = self._fit_features(list(lessons.texts), others)
        labelled = set(map(text_key, lessons.texts))
        others = [text for text in others if text and text_key(text) not in labelled]
        sample = [others[row] for row in sample_rows(len(others), UNLABELLED_ROWS, self.seed())]
        sampled = self.inputs(sample) if sample else None
        self._fit_model(replace(lessons, inputs=inputs, unlabelled=sampled))
        reserved = np.zeros(len(inputs), dtype=bool)
        if self.head == "gp" or (tuned := self.tuner().tune(lessons, reserved)) is None:
            return self
        inputs = torch.cat([inputs, tuned.tuning.view(tuned.encoding.sentence)], dim=1)
        if sampled is not None:
            sampled = torch.cat([sampled, tuned.tuning(sample)], dim=1)
        both = replace(lessons, inputs=inputs, unlabelled=sampled, tuned=tuned.encoding)
        return self.blended(tuned.tuning, both, tuned.unseen)

    def _choose_encoder(self, texts: list[str]) -> list[str]:
        """Return the sample of distinct texts by which the choice was made."""
        originals = number_copies(map(text_key, texts))
        sample = [texts[row] for row in sample_distinct(originals, REFERENCE_ROWS, self.seed())]
        if not sample:
            raise ValueError("none of the rows has any text")
        self._encoder = Encoder(default_encoder(sample) if self.encoder is None else self.encoder)
        self.encoder_, self.tuning_ = self._encoder.name, None
        return sample

    def _fit_features(self, texts: list[str], others: list[str]) -> Tensor:
        reference = self._choose_encoder(texts + others)
        both = self._encoder.encode(texts + reference)
        self.features_ = TextFeatures.fit(reference, both.at(slice(len(texts), None)), self.seed())
        return self.features_.transform(texts, both.at(slice(len(texts))))

    def _keepsake(self, lessons: Lessons, rows: NDArray[np.intp]) -> _Keepsake:
        return [lessons.texts[row] for row in rows], lessons.tuned and lessons.tuned.at(rows)

    def _fit_novelty(self, rows: _Keepsake, codes: NDArray[np.intp]) -> list[TextNovelty]:
        """One for the frozen encoder, and one for the tuned."""
        texts, tuned = rows
        encodings = [self._encoder.encode(texts)]
        if self.tuning_:
            encodings.append(tuned or self.tuning_.encoder.encode(texts))
        return [TextNovelty.fit(encoding, codes, self.seed()) for encoding in encodings]

    def _own_state(self) -> dict[str, Any]:
        return {"name": self.encoder_, "encoder": self._encoder, "tuning": self.tuning_}

    def _restore_own(self, state: dict[str, Any]) -> None:
        self.encoder_, self._encoder = state["name"], state["encoder"]
        self.tuning_ = state["tuning"]

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.string, tags.input_tags.one_d_array = True, True
        tags.input_tags.two_d_array = False
        return tags
