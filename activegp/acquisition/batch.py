"""Choosing a batch: scan the pool, merge the shortlists, choose among them."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from activegp.acquisition.beliefs import Beliefs
from activegp.acquisition.lookahead import Lookahead
from activegp.acquisition.scan import Positions, Scored, Sieve, scan
from activegp.acquisition.scores import Floats, Score
from activegp.models.features import sample_rows

_CANDIDATES = 800
_TARGETS = 1000
_MOST_SCANNED = 50_000  # rows; candidates are a sample, and a larger one to draw from adds little
_SHORTLIST_PER_PICK = 20
_NOVELTY = 4  # a power of a row's variance
_MOST_COMPARED = 2000  # candidates; beyond half of this, a batch is filled from the shortlist
_MOST_TAKEN = 256  # the latest unanswered rows, which a batch steers clear of
_OVERHEAD = 0.1  # of the mean price, added to each: a free label still takes a place in the batch


@dataclass(frozen=True)
class BatchChooser:
    """The ways to choose `count` of `rows`. Each returns positions in the pool, best first."""

    beliefs: Beliefs
    prices: Floats  # of every row in the pool
    rows: Positions  # those that may be chosen
    taken: Positions  # those that wait for a label
    count: int
    seed: int

    def by_coverage(self, *, unusual: bool) -> Positions:
        """Take the rows that say most about the rest of the pool. No labels are needed.

        Those are typical rows. A rare class is sooner found among `unusual` ones.
        """
        rows = self._sample()
        drawn = scan([Scored(rows, np.ones(len(rows)))], self._sieves())
        candidates, targets = (scored.rows for scored in drawn)
        plan = self._plan(candidates, targets)
        power = _NOVELTY if unusual else 0
        return self._complete(
            candidates, plan, lambda: plan.variance_removed() * plan.variance**power
        )

    def by_doubt(self, *, diverse: bool) -> Positions:
        """Take doubtful rows; if `diverse`, those that say most about other doubtful rows."""
        if not diverse:
            return self._top(None, self.count)
        drawn = self.beliefs.shortlists(self._sample(), self._sieves(), None, self.seed)
        candidates, targets = (scored.rows for scored in drawn)
        plan = self._plan(candidates, targets)
        weights = _relevance(*map(self.beliefs.proba, (candidates[:_MOST_COMPARED], targets)))
        return self._complete(candidates, plan, lambda: plan.variance_removed(weights))

    def by_score(self, score: Score, *, diverse: bool) -> Positions:
        """Take the highest scores; if `diverse`, those that say most about other high scores.

        Only the order of the scores matters, so they may have any sign and scale.
        """
        if not diverse:
            return self._top(score, self.count)
        size = max(self.count, min(_SHORTLIST_PER_PICK * self.count, len(self.rows) // 2))
        shortlist = self._top(score, size)
        # A batch's worth of rows share a rank, so that rounding in the scores seldom moves a pick.
        rank = 1 - torch.arange(min(size, _MOST_COMPARED)) // self.count * self.count / size
        plan = self._plan(shortlist, targets=shortlist[:_TARGETS])
        return self._complete(shortlist, plan, lambda: rank * plan.variance_removed())

    def _sample(self) -> Positions:
        return self.rows[sample_rows(len(self.rows), max(_MOST_SCANNED, 4 * self.count), self.seed)]

    def _top(self, score: Score | None, size: int) -> Positions:
        return self.beliefs.shortlists(self.rows, [Sieve(size, self.seed)], score, self.seed)[
            0
        ].rows

    def _sieves(self) -> list[Sieve]:
        """Sample candidates, and targets for them to tell about, favouring high scores."""
        return [
            Sieve(max(_CANDIDATES, 2 * self.count), self.seed, power=4),
            Sieve(_TARGETS, self.seed + 1, power=1),
        ]

    def _plan(self, shortlist: Positions, targets: Positions) -> Lookahead:
        taken = self.taken[-_MOST_TAKEN:]
        return self.beliefs.lookahead(shortlist[:_MOST_COMPARED], targets, taken)

    def _complete(
        self, shortlist: Positions, plan: Lookahead, value: Callable[[], Tensor]
    ) -> Positions:
        """Choose by value for cost."""
        prices = torch.from_numpy(self.prices[shortlist[:_MOST_COMPARED]])
        costs = prices / prices.mean().clamp_min(1e-300) + _OVERHEAD
        picks = plan.choose(min(self.count, _MOST_COMPARED // 2), lambda: value() / costs)
        return np.concatenate([shortlist[picks], np.delete(shortlist, picks)])[: self.count]


def _relevance(candidates: Floats, targets: Floats) -> Tensor:
    """How unsure each candidate is between the two leading classes of each target.

    That is the variance of the difference of those classes in its one-hot label. A label of some
    third class would not move the target's prediction.
    """
    proba = torch.from_numpy(candidates).float()
    first, second = (proba[:, classes] for classes in torch.from_numpy(targets).topk(2).indices.T)
    return (first + second - (first - second).square()).clamp_min(1e-12)
