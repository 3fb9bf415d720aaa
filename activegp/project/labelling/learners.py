"""The learners behind the page, which never make it wait for a whole pass of the encoder."""

from concurrent.futures import Executor, Future
from functools import cached_property

import numpy as np
import torch

from activegp.acquisition.scan import Positions
from activegp.loop.answers import as_descriptions
from activegp.loop.chance import audit_whole_pool
from activegp.loop.log import Asked, Log
from activegp.loop.pool import Prepared
from activegp.loop.refitting import Labels, Refitter
from activegp.loop.retuning import Fit, Retuner, Stage
from activegp.models.copies import number_copies, text_key
from activegp.models.inputs import LocalInputs
from activegp.project.caches import KeptRetuner, ProjectPool
from activegp.project.journal import Author
from activegp.project.learner import ProjectLearner
from activegp.project.project import Project
from activegp.project.status import keep_estimate

_MOST_DISPUTES = 200


class PageLearner(ProjectLearner):
    """Chooses rows for the page's queue. A tuning is used once `background` has finished it."""

    _provisional = False

    def __init__(self, project: Project, pool: ProjectPool, background: Executor) -> None:
        self._own_pool, self._background = pool, background
        super().__init__(project)
        self._author = Author(self._author.who, "page")

    @property
    def tuning(self) -> Future[Stage | None] | None:
        """The tuning that is under way or waits to be used."""
        assert isinstance(self._retuner, _BackgroundRetuner)
        return self._retuner.running

    def assess(self) -> dict[int, str]:
        """Keep an estimate in the project, and return the labels that are disputed."""
        if not self._log.labels:
            return {}
        review = self._review()
        keep_estimate(self._project, review.estimate(), provisional=self._provisional)
        disputes = review.disputes(_MOST_DISPUTES) if self._log.varied else {}
        return {row: str(label) for row, label in disputes.items()}

    def related(self, query: str, count: int) -> list[int]:
        """Return the unlabelled rows that are nearest in meaning."""
        pool = self._pool.prepared
        direction = pool.classifier.directions([query])
        assert direction is not None
        nearness = (pool.local.tensor @ direction[0]).numpy()
        rows = np.flatnonzero(pool.originals == np.arange(len(nearness)))
        rows = np.setdiff1d(rows, pool.originals[list(self._log.labels)])
        return rows[np.argsort(-nearness[rows])[:count]].tolist()

    def _make_pool(self) -> ProjectPool:
        if len(self._own_pool) != self._project.size:
            raise RowsAddedError
        return self._own_pool

    def _make_retuner(self) -> Retuner:
        described, seed = as_descriptions(self._declared), self._project.settings.seed
        apart = KeptRetuner(self._pool, Refitter(self._pool, described, seed))
        return _BackgroundRetuner(self._pool, self._refitter, apart, self._background)

    def _plan(self, count: int, funds: float) -> list[Asked]:
        """The desk hands out leftovers by itself, one at a time."""
        return [ask for ask in super()._plan(count, funds) if ask.reason != "leftover"]


class RowsAddedError(Exception):
    """The pool is out of date, and the new rows have yet to be encoded."""


class SamplePool(ProjectPool):
    """Has features for a random sample of the rows. The others count as rows without text."""

    def __init__(self, project: Project, sample: Positions) -> None:
        super().__init__(project, fine_tune=False)
        self.originals = number_copies(map(text_key, self.texts))
        self._sample = sample

    @cached_property
    def prepared(self) -> Prepared:
        rows = self._with_originals(self._sample)
        found = self._classifier.fit_features([self.texts[row] for row in rows]).inputs.tensor
        # NumPy's zeros take no memory until they are written to.
        inputs = torch.from_numpy(np.zeros((len(self), found.shape[1]), dtype=np.float32))
        originals = np.full(len(self), -1)
        inputs[rows], originals[rows] = found, self.originals[rows]
        return Prepared(self._classifier, LocalInputs(inputs), originals, self.texts)

    def admit(self, touched: list[int]) -> None:
        """Add rows that were asked or answered. No scan looks at those, so none goes stale."""
        pool, rows = self.prepared, self._with_originals(np.array(touched, dtype=np.intp))
        if len(rows := rows[pool.originals[rows] < 0]):
            pool.local.tensor[rows] = pool.classifier.inputs([self.texts[row] for row in rows])
            pool.originals[rows] = self.originals[rows]

    def _with_originals(self, rows: Positions) -> Positions:
        rows = rows[self.originals[rows] >= 0]
        return np.union1d(rows, self.originals[rows])


class SampleLearner(PageLearner):
    """Serves while most of the pool has yet to be encoded. Audit rows still come from all of it."""

    _pool: SamplePool
    _provisional = True

    def _follow(self) -> None:
        super()._follow()
        self._pool.admit([*self._log.asked, *self._log.answers])

    def _plan(self, count: int, funds: float) -> list[Asked]:
        asks, seed = super()._plan(count, funds), self._project.settings.seed
        chosen = [ask for ask in asks if ask.reason != "audit"]
        audits = audit_whole_pool(self._pool.originals, self._log, len(asks) - len(chosen), seed)
        drawn = {ask.row for ask in audits}
        return audits + [ask for ask in chosen if ask.row not in drawn]


class _BackgroundRetuner(Retuner):
    def __init__(
        self, pool: ProjectPool, refitter: Refitter, apart: Retuner, background: Executor
    ) -> None:
        """`apart` shares no state with this one, and does the tuning."""
        super().__init__(pool, refitter)
        self._apart, self._background = apart, background
        self.running: Future[Stage | None] | None = None
        self._labels: Labels = {}  # of that tuning

    def fitted(self, log: Log) -> Fit:
        if self.running is not None and self.running.done():
            finished, self.running = self.running, None
            self._stage, self._blend = (self._labels, finished.result()), None
        return super().fitted(log)

    def _advance(self, milestone: Log) -> None:
        if self.running is None:
            self._labels = milestone.labels
            self.running = self._background.submit(self._apart.tune, milestone)
