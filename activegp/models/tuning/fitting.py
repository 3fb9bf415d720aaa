"""From labelled texts to a tuned encoder, and to the model of a trained head."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import compress
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from activegp.encoders import Encoder, Encoding
from activegp.models.lessons import Lessons
from activegp.models.tuning.blend import Direction
from activegp.models.tuning.due import DUE
from activegp.models.tuning.heads import Head, HeadModel, Pooler
from activegp.models.tuning.laplace_heads import SNGP, Linear
from activegp.models.tuning.objective import Objective, Prototypes, Start
from activegp.models.tuning.recipes import Recipe
from activegp.models.tuning.training import hold_out, train

TRAINED_HEADS: dict[str, Callable[[Start], Head]] = {"linear": Linear, "sngp": SNGP, "due": DUE}

_FEWEST_LABELS = 20
_FEWEST_PER_CLASS = 4  # on average; with fewer, a tuned encoder adds nothing to the frozen one


@dataclass(frozen=True, eq=False, repr=False)
class Tuning:
    """A tuned encoder, and the map from its sentence embeddings to a GP's inputs."""

    encoder: Encoder
    view: Direction | Pooler

    def __call__(self, texts: Sequence[str]) -> Tensor:
        return self.view(self.encoder.encode(texts).sentence)


class Tuned(NamedTuple):
    tuning: Tuning
    encoding: Encoding  # of the labelled texts
    unseen: NDArray[np.bool_]  # those that took no part in the training


@dataclass(frozen=True)
class Tuner:
    encoder: Encoder
    head: str
    recipe: Recipe
    seed: int

    def tune(self, lessons: Lessons, reserved: NDArray[np.bool_]) -> Tuned | None:
        """Tune the encoder without the `reserved` lessons, unless too few others remain."""
        unseen = hold_out(lessons.texts, lessons.codes, reserved, self.seed)
        present, codes = np.unique(lessons.codes[~unseen], return_inverse=True)
        if len(present) < 2 or len(codes) < max(_FEWEST_LABELS, _FEWEST_PER_CLASS * len(present)):
            return None
        objective: Callable[[Start], Objective] = TRAINED_HEADS.get(self.head, Prototypes)
        encoder, _ = self._train(lessons, ~unseen, codes, objective)
        encoding = encoder.encode(lessons.texts)
        view = Direction.fit(encoding.sentence[torch.from_numpy(~unseen)], codes)
        return Tuned(Tuning(encoder, view), encoding, unseen)

    def fit_head(self, lessons: Lessons) -> tuple[Tuned, HeadModel]:
        """Train the encoder with its head, and calibrate them on the lessons held out."""
        unseen = np.zeros(len(lessons.codes), dtype=bool)
        if not self.recipe.published:
            unseen = hold_out(lessons.texts, lessons.codes, unseen, self.seed)
        objective = TRAINED_HEADS[self.head]
        encoder, head = self._train(lessons, ~unseen, lessons.codes[~unseen], objective)
        encoding, pooler = encoder.encode(lessons.texts), head.pooler()
        inputs, held = pooler(encoding.sentence), torch.from_numpy(unseen)
        model = HeadModel(head.posterior(inputs[~held]), 1.0, self.head != "linear")
        if unseen.any():
            model = model.calibrated(inputs[held], lessons.codes[unseen])
        return Tuned(Tuning(encoder, pooler), encoding, unseen), model

    def _train[ObjectiveT: Objective](
        self,
        lessons: Lessons,
        chosen: NDArray[np.bool_],
        codes: NDArray[np.intp],
        objective: Callable[[Start], ObjectiveT],
    ) -> tuple[Encoder, ObjectiveT]:
        texts = list(compress(lessons.texts, chosen))
        return train(self.encoder, texts, codes, objective, self.head, self.recipe, self.seed)
