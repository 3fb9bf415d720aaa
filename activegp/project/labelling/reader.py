"""Encoding a pool a little at a time, in the order in which it is of use."""

import time

import numpy as np

from activegp.acquisition.scan import Positions
from activegp.project.caches import ProjectPool
from activegp.project.project import Project

_CHUNK = 30_000  # characters that are encoded at a time


class Reader:
    """Encodes a pool into the encoder's cache: the labelled rows, and then the rest, shuffled."""

    def __init__(self, project: Project) -> None:
        self.pool = ProjectPool(project, fine_tune=project.settings.fine_tune)
        texts, labelled = (
            self.pool.texts,
            [row for row in project.log.labels if row < len(self.pool)],
        )
        shuffled = np.random.default_rng(project.settings.seed).permutation(len(texts))
        self._order = np.array([*labelled, *shuffled[~np.isin(shuffled, labelled)]], dtype=np.intp)
        self._ends = np.cumsum([len(texts[row]) + 1 for row in self._order])  # in characters
        self._first, self._done, self._rate = len(labelled), 0, 0.0

    @property
    def sample(self) -> Positions:
        """The unlabelled rows that are done."""
        return self._order[self._first : self._done]

    @property
    def share(self) -> float:
        return self._characters / int(self._ends[-1])

    @property
    def seconds_left(self) -> float:
        return (int(self._ends[-1]) - self._characters) / self._rate

    def encode(self, seconds: float) -> bool:
        """Go on for about so long, and say whether that was all."""
        start, before = time.monotonic(), self._characters
        while self._done < len(self._order):
            end = int(self._ends.searchsorted(self._characters + _CHUNK)) + 1
            rows = self._order[self._done : end]
            self.pool.encoder.encode([self.pool.texts[row] for row in rows])
            self._done += len(rows)
            if (taken := time.monotonic() - start) > seconds:
                rate = (self._characters - before) / taken
                # Smoothed, unless the earlier rate was that of loading the model or of the cache.
                steady = rate / 3 < self._rate < 3 * rate
                self._rate = (4 * self._rate + rate) / 5 if steady else rate
                break
        return self._done == len(self._order)

    @property
    def _characters(self) -> int:
        return int(self._ends[self._done - 1]) if self._done else 0
