"""Which rows the audit draws could have returned, recovered from their logged probabilities."""

from collections.abc import Collection
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from activegp.acquisition.scan import Positions
from activegp.acquisition.scores import Floats
from activegp.loop.log import Asked, Log


def compute_inclusion_rates(originals: Positions, log: Log, audit_rows: Collection[int]) -> Floats:
    """Return, for each row, the expected number of times that the audit draws return it.

    This is the rate that the row has if it stays untouched, so rows that joined the pool together
    have equal rates. It is 0 for a row that was added after the last draw of one of `audit_rows`,
    or touched before the first. A row has the rate of its first copy, given by `originals`.
    """
    first_touches, draws = _replay_draws(originals, log, set(audit_rows))
    if len(draws.rows) == 0:
        return np.zeros(len(originals))
    text_rows = np.flatnonzero(originals >= 0)
    copy_counts = np.bincount(originals[text_rows], minlength=len(originals))
    touched_copies = np.append(0, copy_counts[first_touches].cumsum())[draws.touched_counts]
    untouched_counts = len(text_rows) - touched_copies

    # A draw's probability is (copies of the row) / (untouched rows), both counted at that time.
    # Unless that matches today's pool, it bounds the pool's size from below, and pools only grow.
    implied_counts = copy_counts[originals[draws.rows]] / draws.probabilities
    is_whole_pool = np.isnan(implied_counts) | (np.abs(implied_counts - untouched_counts) < 0.5)
    lower_bounds = np.maximum(
        np.rint(1 / draws.probabilities) + draws.touched_counts,
        text_rows.searchsorted(draws.rows, "right"),
    )
    pool_sizes = np.where(is_whole_pool, len(text_rows), lower_bounds.clip(max=len(text_rows)))
    pool_sizes = np.maximum.accumulate(pool_sizes).astype(np.intp)

    draw_rates = 1 / np.maximum(1, pool_sizes - draws.touched_counts)
    rates = np.bincount(text_rows[pool_sizes - 1], draw_rates, minlength=len(originals))
    rates = rates[::-1].cumsum()[::-1]  # a draw covers every row up to the pool's last
    rates[np.setdiff1d(first_touches[: draws.touched_counts[0]], originals[draws.rows])] = 0
    return np.where(originals >= 0, rates[originals], 0)


def assign_strata(rates: Floats) -> NDArray[np.intp]:
    """Group rows whose inclusion `rates` are within a factor of 2. A rate of 0 gets stratum -1."""
    strata, remaining = np.full(len(rates), -1), rates > 0
    while remaining.any():
        members = remaining & (2 * rates >= rates.max(where=remaining, initial=0))
        strata[members] = strata.max() + 1
        remaining &= ~members
    return strata


class _Draws(NamedTuple):
    rows: Positions
    probabilities: Floats  # NaN where none was logged
    touched_counts: NDArray[np.intp]  # the distinct rows asked or answered before each draw


def _replay_draws(originals: Positions, log: Log, audit_rows: set[int]) -> tuple[Positions, _Draws]:
    """Return the originals in the order in which they were first touched, and the audit draws."""
    touched: dict[int, None] = {}
    draws = []
    event_originals = originals[[event.row for event in log.events]].tolist()
    for event, original in zip(log.events, event_originals, strict=True):
        if original < 0:
            continue
        if isinstance(event, Asked) and event.reason == "audit" and event.row in audit_rows:
            draws.append((event.row, event.probability or np.nan, len(touched)))
        touched[original] = None
    rows, probabilities, touched_counts = np.reshape(draws, (-1, 3)).T
    return np.fromiter(touched, np.intp), _Draws(
        rows.astype(np.intp), probabilities, touched_counts.astype(np.intp)
    )
