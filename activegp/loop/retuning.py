"""Tuning the encoder again as the labels double, and setting its GP beside the frozen one.

As in refitting, what is kept here only saves time: the fit follows from the log alone.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from activegp.acquisition.beliefs import Beliefs, LocalScanner, Scanner
from activegp.acquisition.scan import Positions
from activegp.loop.log import Asked, Labelled, Log
from activegp.loop.pool import Pool
from activegp.loop.refitting import Labels, Refitter
from activegp.models.classifier import Classifier
from activegp.models.features import BLOCK_ROWS
from activegp.models.inputs import Inputs, LocalInputs
from activegp.models.predictive import Regression
from activegp.models.text_classifier import TextClassifier
from activegp.models.tuning.fitting import Tuning

_FIRST_TUNING = 50  # labels
_LEAST_ERROR = 0.01
_RARE = 0.05  # a share of the pool; where all but one class are rarer, fewer errors matter


class Fit(NamedTuple):
    classifier: Classifier
    inputs: Inputs  # of the whole pool
    scanner: Scanner

    @property
    def model(self) -> Regression:
        assert isinstance(self.classifier.model_, Regression)
        return self.classifier.model_


class Stage(NamedTuple):
    tuning: Tuning
    seen: Positions  # the originals of the rows that it was trained on
    inputs: LocalInputs  # of the whole pool: the frozen ones, and then the tuned
    scanner: Scanner

    @classmethod
    def of(cls, tuning: Tuning, seen: Positions, frozen: LocalInputs, tuned: Tensor) -> "Stage":
        pairs = zip(frozen.blocks(), tuned.split(BLOCK_ROWS), strict=True)
        inputs = LocalInputs.collect(len(frozen), (torch.cat(pair, dim=1) for pair in pairs))
        return cls(tuning, seen, inputs, LocalScanner(inputs))


class Retuner:
    """For a classifier whose encoder stays frozen, this hands on the refitter's fit."""

    def __init__(self, pool: Pool, refitter: Refitter) -> None:
        self._pool, self._refitter = pool, refitter
        self._stage: tuple[Labels, Stage | None] = {}, None
        self._blend: tuple[Classifier, Fit] | None = None  # with the frozen one that it extends

    def frozen(self, log: Log) -> Fit:
        return Fit(self._refitter.fitted(log), self._pool.prepared.inputs, self._refitter.scanner)

    def fitted(self, log: Log) -> Fit:
        frozen = self.frozen(log)
        if self._pool.tunes and self._stage[0] != (milestone := latest_milestone(log)).labels:
            self._advance(milestone)
        stage, classifier = self._stage[1], frozen.classifier
        if stage is None or not log.varied:
            return frozen
        if self._blend is None or self._blend[0] is not classifier:
            assert isinstance(classifier, TextClassifier)
            rows, others = sorted(log.labels), self._refitter.others(log.labels)
            lessons = self._refitter.lessons(log, log.labels)
            lessons = replace(lessons, inputs=stage.inputs[rows], unlabelled=stage.inputs[others])
            unseen = ~np.isin(self._pool.prepared.originals[rows], stage.seen)
            blended = classifier.blended(stage.tuning, lessons, unseen)
            self._blend = classifier, Fit(blended, stage.inputs, stage.scanner)
        return self._blend[1]

    def beliefs(self, log: Log) -> Beliefs:
        fit = self.fitted(log)
        return Beliefs(fit.model, fit.scanner, log.varied)

    def _advance(self, milestone: Log) -> None:
        self._stage, self._blend = ({}, None), None  # frees the last one's inputs first
        self._stage = milestone.labels, self.tune(milestone)

    def tune(self, log: Log) -> Stage | None:
        """Tune the encoder on a milestone's labels and encode the pool, if that can pay."""
        pool, rows = self._pool.prepared, np.array(sorted(log.labels), dtype=np.intp)
        if len(rows) == 0 or self._is_solved(log):
            return None
        assert isinstance(pool.classifier, TextClassifier)
        audited = pool.originals[[row for row, reason in log.asked.items() if reason == "audit"]]
        reserved = np.isin(pool.originals[rows], audited)
        tuned = pool.classifier.tuner().tune(self._refitter.lessons(log, log.labels), reserved)
        if tuned is None:
            return None
        seen = pool.originals[rows[~tuned.unseen]]
        return Stage.of(tuned.tuning, seen, pool.local, tuned.tuning(pool.texts))

    def _is_solved(self, log: Log) -> bool:
        """Whether the frozen model expects too few errors for a tuning to be worth its time."""
        others = self._pool.prepared.inputs[self._refitter.others(log.labels)]
        if len(others) == 0:  # the classifier is then wanted for other texts
            return False
        proba = self._refitter.without(log, []).model_.proba(others)
        errors, minority = 1 - proba.max(1).mean(), 1 - proba.mean(0).max()
        return bool(errors < _LEAST_ERROR * min(1, minority / _RARE))


def latest_milestone(log: Log) -> Log:
    """Return the log as it stood when the labels last doubled, or else an empty one.

    An answer counts at once. Labels that were not asked for count together, up to the next query.
    """
    state, due, length = Log(), _FIRST_TUNING, 0
    for index, event in enumerate(log.events, 1):
        state.append(event)
        answer = isinstance(event, Labelled) and event.row in state.asked
        pause = index == len(log.events) or isinstance(log.events[index], Asked)
        if len(state.labels) >= due and (answer or pause):
            due, length = 2 * len(state.labels), index
    milestone = Log()
    for event in log.events[:length]:
        milestone.append(event)
    return milestone
