"""The model's work beside the page, in short steps: encoding, refitting, and choosing rows."""

import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace
from typing import Any

from activegp.project.labelling.insight import Insight
from activegp.project.labelling.learners import (
    PageLearner,
    RowsAddedError,
    SampleLearner,
    SamplePool,
)
from activegp.project.labelling.reader import Reader
from activegp.project.project import Project

_SLICE = 1.0  # seconds of encoding between two looks at the labels
_FIRST_SAMPLE = 500  # rows
_GROWTH = 4  # from one sample to the next
_WORTH_A_SAMPLE = 10  # seconds of encoding left
_BATCH = 5
_MOST_QUEUED = 100


class Coach:
    def __init__(self, project: Project, tell: Callable[[Insight], None]) -> None:
        self._project, self._tell, self._insight = project, tell, Insight()
        self._background = ThreadPoolExecutor(max_workers=1)
        self._reader: Reader | None = None
        self._learner: PageLearner | None = None
        self._sample = 0  # how many unlabelled rows the learner has features for
        self._advised: str | None = None  # the project's state at the latest round
        self._round_seconds, self._queued = 0.0, _BATCH

    def step(self) -> bool:
        """Do what is most urgent, and say whether there was anything to do."""
        self._project.refresh()
        if self._reader is None or len(self._reader.pool) != self._project.size:
            self._learner, self._sample, self._reader = None, 0, Reader(self._project)
        reading = self._sample < self._project.size
        with suppress(RowsAddedError):  # the next step sees to them
            if reading:
                self._read(self._reader)
            if self._learner is not None and self._is_behind(self._learner):
                self._advise(self._learner)
                return True
        return reading

    def related(self, query: str, count: int) -> list[int] | None:
        """Return the rows that are nearest in meaning, or None before any are encoded."""
        return self._learner.related(query, count) if self._learner else None

    def report(self, **news: Any) -> None:
        if (insight := replace(self._insight, **news)) != self._insight:
            self._insight = insight
            self._tell(insight)

    def _read(self, reader: Reader) -> None:
        """Encode for at least as long as a round takes, and move on to a larger sample when due."""
        project = self._project
        if not reader.pool.is_kept and not reader.encode(max(_SLICE, self._round_seconds)):
            self.report(phase="encoding", encoded=reader.share, seconds_left=reader.seconds_left)
            due = len(reader.sample) >= max(_FIRST_SAMPLE, _GROWTH * self._sample)
            if due and reader.seconds_left > _WORTH_A_SAMPLE:
                pool = SamplePool(project, reader.sample)
                self._learner = SampleLearner(project, pool, self._background)
                self._sample, self._advised = len(reader.sample), None
            return
        self.report(phase="preparing", encoded=1.0, seconds_left=None)
        self._learner, _ = None, reader.pool.prepared
        self._learner = PageLearner(project, reader.pool, self._background)
        self._sample, self._advised = len(reader.pool), None
        self.report(phase="ready")

    def _is_behind(self, learner: PageLearner) -> bool:
        return self._advised != self._project.state or bool(
            learner.tuning and learner.tuning.done()
        )

    def _advise(self, learner: PageLearner) -> None:
        """Keep enough rows in the queue to last for two more rounds at the user's pace."""
        project, start = self._project, time.monotonic()
        state, answered = project.state, len(project.log.answers)
        if (lacking := self._queued - len(project.queue)) > 0:
            learner.query(max(_BATCH, lacking))
        self.report(suggestions=learner.suggestions(project.queue))
        self.report(disputes=learner.assess())
        if self._sample == project.size:
            self.report(phase="tuning" if learner.tuning else "ready")
        project.refresh()
        pace = max(0, len(project.log.answers) - answered)
        self._queued = min(_MOST_QUEUED, _BATCH + 2 * pace)
        self._advised, self._round_seconds = state, time.monotonic() - start
