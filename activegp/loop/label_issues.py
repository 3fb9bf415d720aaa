"""Ranking labels by how likely they are to be wrong."""

import math
from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from activegp.acquisition.scan import Positions
from activegp.acquisition.scores import Floats

_MIN_CORRECTION_ODDS = 5  # against a label; chosen rows are hard, so even odds say little


@dataclass(frozen=True, eq=False)
class LabelIssueDetector:
    """Each array but `classes` has one entry per labelled row."""

    rows: Positions
    class_indices: NDArray[np.intp]
    log_proba: Floats  # (rows, classes), leave-one-out
    has_text: NDArray[np.bool_]
    classes: NDArray[Any]

    def rank_label_issues(self, count: int) -> Positions:
        """Return the `count` rows whose labels have the lowest leave-one-out probability."""
        return self.rows[self._rank_indices(count)]

    def suggest_corrections(self, count: int) -> dict[int, Hashable]:
        """Return those of the first `count` issues for which another class is far more probable."""
        indices = self._rank_indices(count)
        log_odds = self.log_proba[indices].max(1) - self._label_log_proba[indices]
        indices = indices[(log_odds > math.log(_MIN_CORRECTION_ODDS)) & self.has_text[indices]]
        corrections = self.classes[self.log_proba[indices].argmax(1)]
        return dict(zip(self.rows[indices].tolist(), corrections.tolist(), strict=True))

    @property
    def _label_log_proba(self) -> Floats:
        return self.log_proba[np.arange(len(self.rows)), self.class_indices]

    def _rank_indices(self, count: int) -> NDArray[np.intp]:
        return np.lexsort((self._label_log_proba, ~self.has_text))[:count]
