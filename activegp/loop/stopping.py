"""Which classes forbid stopping, and what would change that."""

import math
from collections.abc import Hashable, Mapping
from typing import NamedTuple

from activegp.loop.estimate import Interval, format_class_names

_MIN_CLASS_LABELS = 10
_RARE_FRACTION = 0.25  # of an equal share of the pool
_MIN_FOUND_FRACTION = 0.7  # of a rare class's rows, which must be labelled or predicted


class ClassSummary(NamedTuple):
    label_count: int
    recall: Interval
    share: Interval
    found_count: float  # its rows that are labelled or correctly predicted
    max_missed_count: float  # the upper 90% limit on its other rows

    @property
    def missed_ratio(self) -> float:
        """`max_missed_count` as a multiple of the number that a rare class may miss."""
        tolerated_count = self.found_count * (1 / _MIN_FOUND_FRACTION - 1)
        return self.max_missed_count / max(tolerated_count, 1e-9)


class PoorlyKnownClasses:
    """The classes with too few labels, and the rare ones of which too many rows may be missed."""

    def __init__(self, summaries: Mapping[Hashable, ClassSummary]) -> None:
        self._summaries = summaries
        self._underlabelled = [label for label, each in summaries.items() if _lacks_labels(each)]
        self._rare = [
            label
            for label, each in summaries.items()
            if label not in self._underlabelled
            and each.share.value < _RARE_FRACTION / len(summaries)
            and each.missed_ratio > 1
        ]

    @property
    def labels(self) -> tuple[Hashable, ...]:
        if len(self._summaries) < 2:
            return tuple(self._summaries)
        flagged = {*self._underlabelled, *self._rare}
        return tuple(label for label in self._summaries if label in flagged)

    def describe_recommendations(
        self, *, audit_count: int, answered_count: int, unlabelled_count: int
    ) -> list[str]:
        """Return a sentence for each cause."""
        sentences = []
        if self._underlabelled and len(self._summaries) > 1:
            sentences.append(
                f"A class needs {_MIN_CLASS_LABELS} labels: search for rows of "
                f"{format_class_names(self._underlabelled)}, or merge or remove a class that has "
                "no more."
            )
        if self._rare:
            label = max(self._rare, key=lambda label: self._summaries[label].missed_ratio)
            summary = self._summaries[label]
            recommendation = "only audit rows can rule that out"
            if audit_count:
                count = _project_label_count(summary.missed_ratio, answered_count, unlabelled_count)
                recommendation = (
                    f"about {count:,} more queried labels without one would rule that out"
                )
            sentences.append(
                f"Up to {math.ceil(summary.max_missed_count):,} rows of {label!r} may be neither "
                f"labelled nor predicted; {recommendation}."
            )
        return sentences


def _lacks_labels(summary: ClassSummary) -> bool:
    """A class with few labels lacks none if they are most of its rows."""
    max_count = summary.found_count + summary.max_missed_count
    return summary.label_count < min(_MIN_CLASS_LABELS, _MIN_FOUND_FRACTION * max_count)


def _project_label_count(missed_ratio: float, answered_count: int, unlabelled_count: int) -> int:
    """Return the further labels after which `missed_ratio` is 1, if none is of the class.

    The limit on the missed rows is proportional to unlabelled_count / answered_count, because a
    fixed fraction of the answers are audit labels.
    """
    excess = (missed_ratio - 1) * answered_count * unlabelled_count
    return math.ceil(excess / (missed_ratio * answered_count + unlabelled_count))
