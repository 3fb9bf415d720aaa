"""The active learner, with a project's log for its own."""

import os
import warnings
from collections.abc import Iterable, Sequence
from contextlib import suppress

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.exceptions import NotFittedError

from activegp.acquisition.scan import Positions
from activegp.encoders.texts import blanks_uncounted
from activegp.loop.answers import as_descriptions, as_positions
from activegp.loop.estimate import Estimate
from activegp.loop.learner import ActiveLearner
from activegp.loop.log import Event, Labelled
from activegp.loop.outlier_threshold import compute_outlier_threshold
from activegp.loop.refitting import Refitter
from activegp.loop.retuning import Retuner
from activegp.project.caches import KeptRetuner, ProjectPool
from activegp.project.journal import Author, user_name
from activegp.project.project import Project
from activegp.project.status import keep_estimate
from activegp.project.store import StoreError

_BLOCK = 16_384  # texts that are classified at a time


class ProjectLearner(ActiveLearner):
    """An `ActiveLearner` on the texts of a project that `activegp init` made.

    Each label is on the disk by the time that `teach` returns, or an oracle is asked for the next.
    What other processes write is taken in at each query and fit. Labels are kept as strings.

    Args:
        folder: The project.
        labeller: Who gives the labels; by default, the user who is logged in.
        model: The name of the model that gives them instead. They are then logged as
            model-labelled.
        prices: What a label costs: one number, or one for each of `texts`. By default 1.
    """

    _pool: ProjectPool

    def __init__(
        self,
        folder: str | os.PathLike[str] | Project,
        *,
        labeller: str | None = None,
        model: str | None = None,
        prices: ArrayLike | None = None,
    ) -> None:
        if labeller and model:
            raise ValueError("give a labeller or a model, not both")
        self._project = folder if isinstance(folder, Project) else Project.open(folder)
        self._author = Author(model or labeller or user_name(), "script", bool(model))
        self._given_prices = prices
        self._start()

    @property
    def texts(self) -> list[str]:
        """The text of each row, by position."""
        return self._pool.texts

    def record(self, events: Iterable[Event]) -> None:
        events, project = list(events), self._project
        as_positions([event.row for event in events], len(self._pool))
        try:
            with project.changing():
                known = project.classes.names
                labels = sorted({str(e.label) for e in events if isinstance(e, Labelled)})
                project.add_classes(name for name in labels if not project.classes.find(name))
                project.record(events, self._author)
        finally:
            self._follow()
        if known and (new := project.classes.names[len(known) :]):
            warnings.warn(f"the project has a new class: {', '.join(map(repr, new))}", stacklevel=3)

    def estimate(self) -> Estimate:
        """As for any learner. The project keeps it, for `activegp status`."""
        estimate = super().estimate()
        with suppress(StoreError):
            keep_estimate(self._project, estimate)
        return estimate

    def suggestions(self, rows: Sequence[int]) -> dict[int, tuple[str, float]]:
        """Return each row's likeliest class and its probability. Audit rows get none."""
        ready = self._pool.prepared.originals >= 0
        rows = [row for row in rows if ready[row] and self._log.asked.get(row) != "audit"]
        if not rows or not self._log.varied:
            return {}
        fit = self._retuner.fitted(self._log)
        proba = fit.model.proba(fit.inputs[rows])
        best = zip(
            fit.classifier.classes_[proba.argmax(1)].tolist(), proba.max(1).tolist(), strict=True
        )
        return dict(zip(rows, best, strict=True))

    def classify(
        self, texts: Sequence[str] | None = None
    ) -> tuple[NDArray[np.float64], NDArray[np.bool_]]:
        """Return `predict_proba`, and which texts are unlike the project's.

        By default, the texts are the project's own, whose features it has already.
        """
        self._check_labelled()
        if not self._log.varied:
            raise NotFittedError("to predict, the project needs labels of at least two classes")
        fit, frozen = self._retuner.fitted(self._log), self._refitter.fitted(self._log)
        given = self.texts if texts is None else list(texts)
        proba, scores = [np.empty((0, len(self.classes_)))], [np.empty(0)]
        with blanks_uncounted():
            for start in range(0, len(given), _BLOCK):
                block = given[start : start + _BLOCK]
                rows = np.arange(start, start + len(block))
                inputs = fit.inputs[rows] if texts is None else fit.classifier.inputs(block)
                proba.append(fit.model.proba(inputs))
                scores.append(frozen.outlier_score(block))
        seed = self._project.settings.seed
        threshold = compute_outlier_threshold(self._pool.prepared, self._log, self._refitter, seed)
        return np.concatenate(proba), np.concatenate(scores) > threshold

    def _start(self) -> None:
        pool, seed = self._make_pool(), self._project.settings.seed
        super().__init__(pool, prices=self._given_prices, random_state=seed)
        self._declared: list[str] | None = None
        self._follow()

    def _make_pool(self) -> ProjectPool:
        return ProjectPool(self._project, fine_tune=self._project.settings.fine_tune)

    def _make_retuner(self) -> Retuner:
        return KeptRetuner(self._pool, self._refitter)

    def _refresh(self) -> None:
        self._project.refresh()
        self._follow()

    def _follow(self) -> None:
        """Keep up with the project's rows, classes and log."""
        project = self._project
        if project.size != len(self._pool):
            return self._start()
        self._log = project.log
        if self._declared != project.classes.names:
            self._declared = project.classes.names
            described = as_descriptions(self._declared)
            self._refitter = Refitter(self._pool, described, project.settings.seed)
            self._retuner = self._make_retuner()
        return None

    def _check_labelled(self) -> None:
        self._refresh()
        if not self._log.labels:
            raise NotFittedError("the project has no labels yet; give some with `activegp label`")

    def _ask(self, count: int, funds: float) -> Positions:
        """Choosing is too slow for a lock, so rows that others take meanwhile are replaced."""
        project, rows = self._project, list[int]()
        while True:
            self._refresh()
            known = len(project.log.events)
            asks = self._plan(count - len(rows), funds - self._prices[rows].sum())
            with project.changing():
                taken = {event.row for event in project.log.events[known:]}
                free = [ask for ask in asks if ask.row not in {*taken, *rows}]
                project.record(free, self._author)
            self._follow()
            rows += [ask.row for ask in free]
            if taken.isdisjoint(ask.row for ask in asks):
                return np.array(rows, dtype=np.intp)
