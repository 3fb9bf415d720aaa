"""Times and peak memory, and their table. Memory is read as Linux gives it."""

import re
import time
from pathlib import Path
from typing import NamedTuple


class Timing(NamedTuple):
    cold: float  # seconds
    warm: float
    megabytes: float  # the whole process's peak

    def __str__(self):
        cold, warm = (f"{s:.{(s < 10) + (s < 1)}f}" for s in (self.cold, self.warm))
        return f"{cold} | {warm} | {self.megabytes:,.0f}"


def megabytes(field):
    """Return a figure of this process's memory, such as VmHWM, its peak."""
    return int(re.search(rf"{field}:\s*(\d+)", Path("/proc/self/status").read_text())[1]) / 1000


def seconds(call):
    start = time.perf_counter()
    call()
    return time.perf_counter() - start


def cold_and_warm(call):
    Path("/proc/self/clear_refs").write_text("5")  # forgets the peak so far
    return Timing(seconds(call), seconds(call), megabytes("VmHWM"))


def print_table(kind, sizes):
    """`sizes` has each size's timings, by title."""
    print(f"\n| {kind} |" + "".join(f" {size}: cold, s | warm, s | MB |" for size in sizes))
    print("| --- " * (1 + 3 * len(sizes)) + "|")
    for title in next(iter(sizes.values())):
        print(f"| {title} |" + "".join(f" {own[title]} |" for own in sizes.values()), flush=True)
