"""Scanning a pool block by block for the few rows worth a closer look.

Randomness is keyed by a row's position, so the result does not depend on how the pool is cut into
blocks, or on the order in which their shortlists are merged.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from activegp.acquisition.scores import Floats

type Positions = NDArray[np.intp]


class Scored(NamedTuple):
    rows: Positions
    scores: Floats


@dataclass(frozen=True)
class Sieve:
    """Keeps `size` rows: the highest scores, or a sample weighted by score to a `power`."""

    size: int
    seed: int
    power: float | None = None

    def merge(self, *parts: Scored) -> Scored:
        """Return the rows to keep from all parts, best first."""
        rows, scores = map(np.concatenate, zip(*parts, strict=True))
        chance = keyed_uniform(rows, self.seed)
        keys = scores
        if self.power is not None:  # the top Gumbel keys are a sample without replacement
            keys = self.power * np.log(np.maximum(scores, 1e-30)) - np.log(-np.log(chance))
        best = np.lexsort((chance, -keys))[: self.size]
        return Scored(rows[best], scores[best])


def scan(blocks: Iterable[Scored], sieves: Sequence[Sieve]) -> list[Scored]:
    """Return one shortlist for each sieve."""
    kept = [Scored(np.empty(0, dtype=np.intp), np.empty(0)) for _ in sieves]
    for scored in blocks:
        kept = [sieve.merge(part, scored) for sieve, part in zip(sieves, kept, strict=True)]
    return kept


def keyed_uniform(rows: Positions, seed: int) -> NDArray[np.float64]:
    """Return a number in (0, 1) that depends only on the row and the seed (SplitMix64)."""
    bits = rows.astype(np.uint64) * np.uint64(0x9E3779B97F4A7C15) + np.uint64(seed)
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
        bits = (bits ^ bits >> shift) * np.uint64(factor)
    return (((bits ^ bits >> 31) >> 12) + 0.5) / 2**52
