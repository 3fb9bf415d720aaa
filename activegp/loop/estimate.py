"""What a learner can say about its own quality. This needs only the standard library."""

import math
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

_MIN_WORTHWHILE_GAIN = 0.002  # in accuracy, per 100 labels
_MAX_LISTED_CLASSES = 3


class Interval(NamedTuple):
    """A point estimate and its 90% interval. All three are NaN if the quantity is undefined."""

    value: float
    low: float
    high: float

    @property
    def is_defined(self) -> bool:
        return not math.isnan(self.value)

    def __str__(self) -> str:
        if not self.is_defined:
            return "undefined"
        return f"{self.value:.1%} ({self.low:.1%} to {self.high:.1%})"


UNDEFINED = Interval(math.nan, math.nan, math.nan)


@dataclass(frozen=True)
class Estimate:
    """The classifier's quality, without a test set. Printing it gives a short report.

    Attributes:
        accuracy, low, high: The accuracy on the unlabelled rows, and its 90% interval. NaN once
            every row has a label.
        recall: For each class, the fraction of its unlabelled rows that are predicted correctly.
            NaN if no unlabelled row is predicted as that class, since it may have none.
        share: For each class, its fraction of the whole pool.
        audits: The number of random audit rows that an expert has labelled.
        gain: The accuracy that the latest labels added, per 100. NaN while labels are few.
        poorly_known: The classes about which too little is known to stop.
        new_rows: The accuracy on new rows from the pool's source: that of the deployed model.
        agreement_with: The models on whose labels the estimate rests, for lack of an expert's.
            Unless this is empty, every figure measures agreement with them, not accuracy.
        unaudited_rows: The number of rows of unknown class that no audit row represents, such as
            rows added since. The intervals allow for any accuracy on them.
        recommendations: What would clear `poorly_known` and `unaudited_rows`, in a sentence each.
    """

    accuracy: float
    low: float
    high: float
    recall: dict[Hashable, Interval]
    share: dict[Hashable, Interval]
    audits: int
    gain: float
    poorly_known: tuple[Hashable, ...]
    new_rows: Interval = UNDEFINED
    agreement_with: tuple[str, ...] = ()
    unaudited_rows: int = 0
    recommendations: tuple[str, ...] = ()

    @property
    def unlabelled_rows(self) -> Interval:
        """`accuracy`, `low` and `high` as one interval."""
        return Interval(self.accuracy, self.low, self.high)

    @property
    def enough(self) -> bool:
        """Whether more labels have stopped paying."""
        return self.gain < _MIN_WORTHWHILE_GAIN and not self.poorly_known

    def reaches(self, accuracy: float) -> bool:
        """Whether `new_rows.low` is at least `accuracy`, with no class poorly known.

        Agreement with a model never reaches a target accuracy.
        """
        return self.new_rows.low >= accuracy and not self.poorly_known and not self.agreement_with

    @property
    def advice(self) -> str:
        """Whether to go on labelling and why, and what the figures still lack."""
        sentences = [self._explain_stopping(), *self.recommendations]
        if self.agreement_with:
            sentences.append("The accuracy is unknown until a person labels audit rows.")
        return " ".join(sentences)

    def _explain_stopping(self) -> str:
        if math.isnan(self.accuracy):
            return "Every row has a label."
        if len(self.share) < 2:
            return "Keep labelling: only one class has been seen."
        if self.poorly_known:
            names = format_class_names(self.poorly_known)
            return f"Keep labelling: too little is known about {names}."
        if math.isnan(self.gain):
            return "Keep labelling: too few queries are answered to tell what more would add."
        verdict = "More labels have stopped paying" if self.enough else "Keep labelling"
        measure = "agreement" if self.agreement_with else "accuracy"
        return (
            f"{verdict}: lately 100 labels added about {100 * self.gain:.1f} points of {measure}."
        )

    def __str__(self) -> str:
        lines = format_accuracies(self.new_rows, self.unlabelled_rows, self.agreement_with)
        if lines and not self.agreement_with:
            lines[-1] += f", from {self.audits} audit labels"
        for label, share in self.share.items():
            recall = f"recall {self.recall[label]}, " if self.recall[label].is_defined else ""
            lines.append(f"  {label!r}: {recall}share {share}")
        return "\n".join([*lines, self.advice])


def format_accuracies(
    new_rows: Interval, unlabelled_rows: Interval, agreement_with: Sequence[str]
) -> list[str]:
    """Return a line for each of the two figures that is defined."""
    measure = f"Agreement with {', '.join(agreement_with)}" if agreement_with else "Accuracy"
    figures = {"new rows": new_rows, "unlabelled rows": unlabelled_rows}
    return [f"{measure} on {rows}: {each}" for rows, each in figures.items() if each.is_defined]


def format_class_names(labels: Sequence[Hashable]) -> str:
    names = ", ".join(map(repr, labels[:_MAX_LISTED_CLASSES]))
    omitted_count = len(labels) - _MAX_LISTED_CLASSES
    return f"{names} and {omitted_count} more" if omitted_count > 0 else names
