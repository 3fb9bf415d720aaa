"""What a GP is fitted on."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from torch import Tensor

from activegp.encoders import Encoding

UNLABELLED_ROWS = 2048  # the most that a fit looks at


@dataclass(frozen=True, eq=False)
class Lessons:
    inputs: Tensor
    codes: NDArray[np.intp]  # each row's position in `classes`
    classes: NDArray[Any]
    unlabelled: Tensor | None = None  # the inputs of a random sample of other rows
    names: Tensor | None = None  # for each class, the direction of its name among the inputs
    texts: Sequence[str] = ()  # of the labelled rows, if they are texts
    tuned: Encoding | None = None  # of those texts by a tuned encoder, where that is at hand
    trend_weight: float = 1.0  # of the prior mean that is self-trained on `unlabelled`

    @property
    def n_classes(self) -> int:
        return max(1, len(self.classes))

    @property
    def varied(self) -> bool:
        """Whether at least two classes have labels."""
        return bool((self.codes != self.codes[:1]).any())
