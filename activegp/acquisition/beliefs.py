"""What the batch rules may ask about a pool: high scores, probabilities and covariances."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Protocol

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from activegp.acquisition.lookahead import Lookahead
from activegp.acquisition.scan import Positions, Scored, Sieve, scan
from activegp.acquisition.scores import Floats, Score, checked, doubt
from activegp.models.draw_centering import center_draws
from activegp.models.features import BLOCK_ROWS
from activegp.models.inputs import Index, Inputs, LocalInputs
from activegp.models.predictive import Blocks, Regression
from activegp.samplers import FixedPool
from activegp.samplers.inputs import Rows

_DRAWS = 32
_GATHERED_ROWS = 2 * BLOCK_ROWS
_KEPT_BYTES = 5 * 10**8  # of kernel columns
_MOST_KEEPING = 500_000  # rows; beyond, too few of them would fit to be worth that memory


@dataclass(frozen=True)
class Judge:
    """Scores rows by draws, or without a `score` by doubt. This is all that a worker is sent."""

    model: Regression
    score: Score | None
    seed: int

    def __call__(self, inputs: Rows, rows: Positions) -> Iterator[Scored]:
        if 2 * len(rows) <= len(inputs):
            for start in range(0, len(rows), _GATHERED_ROWS):
                part = rows[start : start + _GATHERED_ROWS]
                gathered = Rows(inputs[torch.from_numpy(part)], "X")
                for places, scores in self(gathered, np.arange(len(part))):
                    yield Scored(part[places], scores)
            return
        is_requested = np.zeros(len(inputs), dtype=bool)  # the whole pool may have kept its columns
        is_requested[rows] = True
        mean_blocks = self.model.posterior.mean_path.blocks(inputs)
        if self.score is None:
            for indices, mean in _select_rows(mean_blocks, is_requested):
                yield Scored(indices, doubt(self.model.softmax(mean[0].double())))
            return
        # A pass of its own, since a `FixedPool` lends its kernel columns to one pass at a time.
        means = torch.cat([mean[0] for _, mean in mean_blocks])
        blocks = self.model.draw_blocks(inputs, _DRAWS, self.seed)
        for indices, latent in _select_rows(blocks, is_requested):
            expected = self.model.softmax(means[torch.from_numpy(indices)])
            draws = center_draws(self.model.softmax(latent), expected)
            yield Scored(indices, checked(self.score, draws))


def _select_rows(blocks: Blocks, mask: NDArray[np.bool_]) -> Iterator[tuple[Positions, Tensor]]:
    """Yield the indices and latent values of each block's rows in `mask`."""
    for block, latent in blocks:
        if len(offsets := np.flatnonzero(mask[block])):
            yield block.start + offsets, latent[:, torch.from_numpy(offsets)]


class Scanner(Inputs, Protocol):
    def shortlists(self, judge: Judge, rows: Positions, sieves: Sequence[Sieve]) -> list[Scored]:
        """Score `rows`, and return what each sieve keeps."""


class LocalScanner(FixedPool):
    """Scans in float32, and keeps its kernel columns while the kernel stays the same."""

    def __init__(self, inputs: LocalInputs) -> None:
        memory = _KEPT_BYTES if len(inputs) <= _MOST_KEEPING else 0
        super().__init__(inputs[:0].float(), memory=memory)
        self._inputs = inputs

    def __len__(self) -> int:
        return len(self._inputs)

    def __getitem__(self, rows: Index) -> Tensor:
        return self._inputs[rows].float()

    def shortlists(self, judge: Judge, rows: Positions, sieves: Sequence[Sieve]) -> list[Scored]:
        return scan(judge(self, rows), sieves)


@dataclass(frozen=True)
class Opinion:
    """What another framework's model says of some rows. The GP fills in what it lacks."""

    proba: Callable[[Positions], Floats] | None = None
    draws: Callable[[Positions], Floats] | None = None


@dataclass(frozen=True)
class Beliefs:
    model: Regression
    scanner: Scanner
    informed: bool  # whether two classes have been seen
    opinion: Opinion = field(default_factory=Opinion)

    def shortlists(
        self, rows: Positions, sieves: Sequence[Sieve], score: Score | None, seed: int
    ) -> list[Scored]:
        ask = self.opinion.proba if score is None else self.opinion.draws
        if ask is None:
            return self.scanner.shortlists(Judge(self.model, score, seed), rows, sieves)
        parts = np.split(rows, range(BLOCK_ROWS, len(rows), BLOCK_ROWS))
        scores = (
            doubt(ask(part)) if score is None else checked(score, ask(part)) for part in parts
        )
        return scan(map(Scored, parts, scores), sieves)

    def proba(self, rows: Positions) -> Floats:
        ask = self.opinion.proba
        return self.model.proba(self.scanner[rows]) if ask is None else ask(rows)

    def lookahead(self, candidates: Positions, targets: Positions, taken: Positions) -> Lookahead:
        parts = candidates, targets, taken
        return Lookahead(self.model, *self.scanner[np.concatenate(parts)].split([*map(len, parts)]))
