"""Which rows a query returns: audit rows, then the strategy's, then leftovers."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from activegp.acquisition.batch import BatchChooser
from activegp.acquisition.beliefs import Beliefs
from activegp.acquisition.scan import Positions
from activegp.acquisition.strategies import Strategy, score_of
from activegp.loop.chance import draw_audits, fresh_rows, leftovers
from activegp.loop.log import Asked, Log, Reason

AUDIT_EVERY = 5  # of the rows asked in diverse batches, one in this many is drawn at random
_SUSPICIOUS_RUN = 10  # labels of one class, after which any other is presumed to be rare


@dataclass(frozen=True, eq=False)
class Asker:
    strategy: Strategy
    diverse: bool
    prices: NDArray[np.float64]
    seed: int
    tunes: bool  # whether labels other than the audit rows' train the encoder
    audits: bool = True  # which only a learner that estimates its accuracy needs

    def plan(
        self,
        originals: Positions,
        log: Log,
        believe: Callable[[], Beliefs],
        count: int,
        funds: float,
    ) -> list[Asked]:
        """Choose up to `count` rows that `funds` cover. The log is read, but not changed."""
        asks = []
        for ask in self._wishes(originals, log, believe, count, self.prices <= funds):
            if self.prices[ask.row] <= funds:
                funds -= self.prices[ask.row]
                asks.append(ask)
        return asks

    def _wishes(
        self,
        originals: Positions,
        log: Log,
        believe: Callable[[], Beliefs],
        count: int,
        allowed: NDArray[np.bool_],
    ) -> list[Asked]:
        rng = np.random.default_rng([self.seed, len(log.events)])
        fresh, sizes = fresh_rows(originals, log, allowed)
        audits = self._audit_count(log, count)
        drawn = count if self.strategy == "random" else audits
        asks = draw_audits(fresh, sizes, min(drawn, len(fresh)), rng)
        asks[audits:] = [Asked(ask.row, "random") for ask in asks[audits:]]
        audited = [ask.row for ask in asks]
        fresh = fresh[~np.isin(fresh, audited)]
        if wanted := min(count - len(asks), len(fresh)):
            taken = np.array(log.pending + audited, dtype=np.intp)
            seed = int(rng.integers(2**62))
            chooser = BatchChooser(believe(), self.prices, fresh, taken, wanted, seed)
            rows, reason = self._choose(chooser, log)
            asks += [Asked(row, reason) for row in rows.tolist()]
        if len(asks) < count:
            free = allowed.copy()
            free[[*log.answers, *(ask.row for ask in asks)]] = False
            rows = leftovers(originals, log.pending, free, rng)[: count - len(asks)]
            asks += [Asked(row, "leftover") for row in rows.tolist()]
        return asks

    def _audit_count(self, log: Log, count: int) -> int:
        if self.strategy == "random" and not self.tunes:
            return count
        before = len(log.asked)
        return (
            (before + count) // AUDIT_EVERY - before // AUDIT_EVERY
            if self.diverse and self.audits
            else 0
        )

    def _choose(self, chooser: BatchChooser, log: Log) -> tuple[Positions, Reason]:
        if not chooser.beliefs.informed:
            return chooser.by_coverage(unusual=len(log.labels) >= _SUSPICIOUS_RUN), "coverage"
        if (score := score_of(self.strategy)) is None:
            return chooser.by_doubt(diverse=self.diverse), "score"
        return chooser.by_score(score, diverse=self.diverse), "score"
