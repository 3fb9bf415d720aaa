"""The pool's rows, by what is known of their class."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from activegp.acquisition.scan import Positions
from activegp.loop.log import Log
from activegp.loop.pool import Prepared
from activegp.loop.reference_labels import ReferenceLabels, select_reference_labels
from activegp.models.labels import class_numbers


@dataclass(frozen=True, eq=False)
class RowPartition:
    """Divides the rows with text into reference, copy, unlabelled and model-labelled rows."""

    pool: Prepared
    log: Log
    classes: NDArray[Any]

    @cached_property
    def reference(self) -> ReferenceLabels:
        return select_reference_labels(self.log)

    @cached_property
    def reference_rows(self) -> Positions:
        """The rows with a ground-truth label."""
        return self._select_rows_with_text(self.reference.rows)

    @cached_property
    def audit_rows(self) -> Positions:
        """The reference rows that are a random sample."""
        return self._select_rows_with_text(self.reference.audit_rows)

    @cached_property
    def copy_rows(self) -> Positions:
        """The unlabelled copies of reference rows whose labels agree."""
        return np.flatnonzero((self.label_classes < 0) & (self.group_classes >= 0))

    @cached_property
    def unlabelled_rows(self) -> Positions:
        """The other unlabelled rows."""
        is_unknown = (self.label_classes < 0) & (self.group_classes < 0)
        return np.flatnonzero(is_unknown & (self.groups >= 0))

    @cached_property
    def model_labelled_rows(self) -> Positions:
        """The rows whose label is not ground truth."""
        return self._select_rows_with_text(list(self.log.labels.keys() - self.reference.rows))

    @cached_property
    def row_count(self) -> int:
        return int(np.count_nonzero(self.groups >= 0))

    @cached_property
    def label_classes(self) -> NDArray[np.intp]:
        """For each row, the class index of its label, or -1."""
        labels, class_indices = self.log.labels, np.full(len(self.groups), -1)
        class_indices[list(labels)] = class_numbers(list(labels.values()), self.classes)
        return class_indices

    @cached_property
    def label_counts(self) -> NDArray[np.intp]:
        """For each class, the number of its labels."""
        return np.bincount(self.label_classes[list(self.log.labels)], minlength=len(self.classes))

    @cached_property
    def reference_counts(self) -> NDArray[np.intp]:
        """For each class, the number of its reference rows."""
        return np.bincount(self.label_classes[self.reference_rows], minlength=len(self.classes))

    @cached_property
    def groups(self) -> Positions:
        """For each row, the first that must have the same class, or -1 if it has no text."""
        originals = self.pool.originals
        if self.pool.classifier.features_.tabular:  # equal rows of a table may differ in class
            return np.where(originals >= 0, np.arange(len(originals)), -1)
        return originals

    @cached_property
    def group_classes(self) -> NDArray[np.intp]:
        """For each row, the class of its group's reference rows if they agree, and otherwise -1."""
        groups = self.groups[self.reference_rows]
        class_indices = self.label_classes[self.reference_rows]
        by_group = np.full(len(self.groups) + 1, -1)
        by_group[groups] = class_indices
        by_group[groups[by_group[groups] != class_indices]] = -1
        return by_group[self.groups]

    def _select_rows_with_text(self, rows: list[int]) -> Positions:
        positions = np.array(sorted(rows), dtype=np.intp)
        return positions[self.groups[positions] >= 0]
