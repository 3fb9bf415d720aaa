"""A learner's assessment of itself: its estimate, and the labels that it doubts."""

from collections.abc import Hashable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from activegp.acquisition.scan import Positions
from activegp.loop.estimate import Estimate
from activegp.loop.label_issues import LabelIssueDetector
from activegp.loop.log import Log
from activegp.loop.performance_estimation import PerformanceEstimator
from activegp.loop.pool import Prepared
from activegp.loop.refitting import Refitter
from activegp.loop.retuning import Retuner


@dataclass(frozen=True, eq=False)
class Review:
    pool: Prepared
    log: Log
    refitter: Refitter
    retuner: Retuner
    seed: int

    def estimate(self) -> Estimate:
        parts = self.pool, self.log, self.refitter, self.retuner
        return PerformanceEstimator(*parts, self.seed).estimate()

    def doubts(self, count: int) -> Positions:
        """Rank labels by the probability that all the others give them."""
        return self._detector.rank_label_issues(count)

    def disputes(self, count: int) -> dict[int, Hashable]:
        """Return the most doubted rows for which the other labels much prefer another class."""
        return self._detector.suggest_corrections(count)

    @cached_property
    def _detector(self) -> LabelIssueDetector:
        """A tuned encoder has learnt the wrong labels too, so this uses the frozen model."""
        rows = np.array(sorted(self.log.labels), dtype=np.intp)
        lessons = self.refitter.lessons(self.log, self.log.labels)
        logits = self.retuner.frozen(self.log).model.left_out(lessons.inputs, lessons.codes)
        has_text = self.pool.originals[rows] >= 0
        return LabelIssueDetector(
            rows, lessons.codes, logits.log_softmax(1).numpy(), has_text, lessons.classes
        )
