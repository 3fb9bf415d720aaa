"""The rows that can be chosen without a model: audit rows, and leftovers."""

import numpy as np
from numpy.typing import NDArray

from activegp.acquisition.scan import Positions
from activegp.loop.log import Asked, Log


def fresh_rows(
    originals: Positions, log: Log, allowed: NDArray[np.bool_]
) -> tuple[Positions, NDArray[np.intp]]:
    """Return one row from each set of copies that has not been touched, and the sets' sizes."""
    touched = np.zeros(len(originals) + 1, dtype=bool)
    touched[originals[[*log.asked, *log.answers]]] = touched[-1] = True  # -1: rows without text
    rows = np.flatnonzero(allowed & ~touched[originals])
    sets, first = originals[rows], np.full(len(originals), len(originals))
    np.minimum.at(first, sets, rows)
    sizes = np.bincount(sets, minlength=len(originals))
    return first[sizes > 0], sizes[sizes > 0]


def draw_audits(
    rows: Positions, sizes: NDArray[np.intp], count: int, rng: np.random.Generator
) -> list[Asked]:
    """Draw uniformly from the untouched rows, so a set of copies by its size, one at a time."""
    if count == 0:
        return []
    waits = rng.exponential(size=len(rows)) / sizes
    drawn = np.argpartition(waits, count - 1)[:count]
    drawn = drawn[waits[drawn].argsort()]
    remaining = sizes.sum() - sizes[drawn].cumsum() + sizes[drawn]
    chances = zip(rows[drawn].tolist(), (sizes[drawn] / remaining).tolist(), strict=True)
    return [Asked(row, "audit", probability) for row, probability in chances]


def leftovers(
    originals: Positions, pending: list[int], free: NDArray[np.bool_], rng: np.random.Generator
) -> Positions:
    """Order the free rows: those never answered, then copies, then rows without text."""
    waiting = np.array([row for row in pending if free[row]], dtype=np.intp)
    others = rng.permutation(np.setdiff1d(np.flatnonzero(free), waiting))
    rows = np.concatenate([waiting, others])
    return rows[np.argsort(originals[rows] < 0, kind="stable")]


def audit_whole_pool(originals: Positions, log: Log, count: int, seed: int) -> list[Asked]:
    """Draw up to `count` audit rows, as a query of nothing else would."""
    fresh, sizes = fresh_rows(originals, log, np.ones(len(originals), dtype=bool))
    rng = np.random.default_rng([seed, len(log.events)])
    return draw_audits(fresh, sizes, min(count, len(fresh)), rng)
