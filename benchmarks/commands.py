"""Time every command, cold and warm, at a usual size and at ten times it.

python -m benchmarks.commands --data FOLDER [--rows N]

Each size starts with empty caches, and the commands follow one another as a user's would. Cold is
a command's first run, and warm is its next.
"""

import argparse
import os
import subprocess
import sys
import tempfile
from contextlib import chdir
from pathlib import Path

import pandas as pd

from benchmarks.tickets import tickets
from benchmarks.timings import Timing, print_table

# A child's peak memory counts its parent's, so a small process starts each command.
LAUNCHER = """import os, subprocess, sys, time
start = time.perf_counter()
_, failed, usage = os.wait4(subprocess.Popen(sys.argv[1:], stdout=subprocess.DEVNULL).pid, 0)
print(time.perf_counter() - start, usage.ru_maxrss / 1000)
sys.exit(bool(failed))"""


def run(*arguments):
    command = [sys.executable, "-c", LAUNCHER, sys.executable, "-m", "activegp", *arguments]
    return map(float, subprocess.check_output(command).split())


def twice(title, line):
    """In `line`, {} stands for the turn, where the second must not repeat the first."""
    (cold, first), (warm, second) = (run(*line.format(turn).split()) for turn in (0, 1))
    return title, Timing(cold, warm, max(first, second))


def commands(table, truth):
    labelled, tenth = table.assign(label=truth), len(table) // 10
    table.to_csv("t.csv", index=False)
    table.to_excel("t.xlsx", index=False)
    labelled.to_csv("all.csv", index=False)
    labelled[:tenth].to_csv("tenth.csv", index=False)
    for turn in (0, 1):
        labelled[200 * turn : 200 * (turn + 1)].to_csv(f"taught{turn}.csv", index=False)
        more = table[:tenth].assign(id=-table.id - turn)
        more.to_csv(f"more{turn}.csv", index=False)

    yield twice("`init`, CSV", "init t.csv --project p{}")
    yield twice("`init`, Excel", "init t.xlsx --project x{}")
    yield twice("`init`, every row labelled", "init all.csv --project all{}")
    yield twice("`add`, a tenth more", "add p1 more{}.csv")
    yield twice("`classes --add`", "classes p1 --add class{}")
    yield twice("`teach`, 200 labels", "teach p0 taught{}.csv --add-classes")
    yield twice("`query`", "query p0 --out batch{}.csv")
    yield twice("`status`", "status p0")
    yield twice("`status`, every row labelled", "status all0")
    yield twice("`status --refresh`", "status p0 --refresh")
    for extension in ("csv", "jsonl", "parquet", "xlsx"):
        yield twice(f"`export`, .{extension}", f"export p0 --out labels{{}}.{extension}")
    yield twice("`export`, .csv, every row labelled", "export all0 --out exported{}.csv")
    yield twice("`predict`", "predict p0 --out predictions{}.csv")
    yield twice("`predict FILE`, a tenth as long", "predict p0 tenth.csv --out others{}.csv")
    os.environ["ACTIVEGP_CACHE"] += "-simulate"
    yield twice("`simulate`, likewise, one seed", "simulate tenth.csv --out s{} --seeds 1")
    yield twice("`evaluate --head gp`, likewise", "evaluate tenth.csv --out e{} --head gp")
    guesses = pd.read_csv("predictions0.csv", usecols=["predicted"])
    print(f"`predict` was right on {(guesses.predicted == truth).mean():.1%}", file=sys.stderr)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, help="the folder of unfair_tos_en.csv.gz")
    parser.add_argument("--rows", type=int, default=10_000, help="the usual size")
    options = parser.parse_args()
    sizes = {}
    for rows in (options.rows, 10 * options.rows):
        table, truth = tickets(options.data, rows)
        with tempfile.TemporaryDirectory() as folder, chdir(folder):
            os.environ["ACTIVEGP_CACHE"] = str(Path(folder, "vectors"))
            sizes[f"{rows:,} rows"] = dict(commands(table, truth))
    print_table("command", sizes)


if __name__ == "__main__":
    main()
