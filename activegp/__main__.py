"""The `activegp` program: the command line in a process of its own."""

import gc
import sys

from activegp.cli import main


def run() -> int:
    # Rows and imported modules hold no garbage, yet searching them would take a third of the time.
    gc.set_threshold(1_000_000)
    try:
        return main()
    finally:
        if "triton" not in sys.modules:  # which would report its uncollected objects as leaks
            gc.freeze()


if __name__ == "__main__":
    raise SystemExit(run())
