"""Leases on rows, so that two tabs do not show the same row."""

import math
import time
from typing import NamedTuple

LEASE_TIMEOUT_SECONDS = 150  # browsers throttle a hidden tab to one request a minute
ACTIVE_TIMEOUT_SECONDS = 3  # a visible tab renews its lease more than once a second


class RowLease(NamedTuple):
    row: int
    answer_count: int  # of the row, when it was leased
    renewed_at: float


class RowLeases:
    """At most one row for each tab, and one tab for each row. Not thread-safe."""

    def __init__(self) -> None:
        self._leases: dict[str, RowLease] = {}

    def get_lease(self, tab: str) -> RowLease | None:
        """Return the tab's lease, even an expired one, unless another tab has taken the row."""
        return self._leases.get(tab)

    def get_other_tabs_rows(self, tab: str, timeout_seconds: float) -> set[int]:
        """Return the rows whose leases other tabs renewed within `timeout_seconds`."""
        cutoff = time.monotonic() - timeout_seconds
        return {
            lease.row
            for owner, lease in self._leases.items()
            if owner != tab and lease.renewed_at > cutoff
        }

    def acquire(self, tab: str, row: int, answer_count: int) -> None:
        self._leases = {owner: lease for owner, lease in self._leases.items() if lease.row != row}
        self._leases[tab] = RowLease(row, answer_count, time.monotonic())

    def renew(self, tab: str) -> None:
        self._set_renewal_time(tab, time.monotonic())

    def expire(self, tab: str) -> None:
        """Let other tabs take the row. A reloaded tab gets it back if none has."""
        self._set_renewal_time(tab, -math.inf)

    def release(self, tab: str) -> None:
        self._leases.pop(tab, None)

    def _set_renewal_time(self, tab: str, renewed_at: float) -> None:
        if lease := self._leases.get(tab):
            self._leases[tab] = lease._replace(renewed_at=renewed_at)
