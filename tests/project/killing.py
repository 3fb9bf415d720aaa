"""Kills the page's desk and `teach` while both write to a project, over and over.

Run it beside the project. After each round it prints the acknowledged labels that the project
lacks, as JSON. It is a program of its own so that it can fork, which is far quicker than starting
Python anew.
"""

import contextlib
import itertools
import json
import os
import random
import signal
import time
from collections import Counter
from pathlib import Path

import activegp.project.teaching  # noqa: F401 - so that no child has to import it
from activegp.cli import main
from activegp.project.labelling.desk import Desk
from activegp.project.project import Project

FOLDER = "p"
KILLS = 200
BATCH = 20


def label_on_the_page(name, acknowledge):
    desk = Desk(Project.open(FOLDER), name)
    for card in iter(lambda: desk.next("tab") or desk.open("tab", 0), None):
        desk.answer("tab", card["row"], card["answers"], "food")
        acknowledge(name, 1)


def teach(name, acknowledge):
    for turn in itertools.count():
        with Project.open(FOLDER) as project:
            label = "sport" if project.log.labels.get(1) == "weather" else "weather"
        Path("batch.csv").write_text(
            "id,label,suggestion\n" + "".join(f"{row},{label},\n" for row in range(1, 1 + BATCH))
        )
        with contextlib.redirect_stdout(None):
            assert main(["teach", FOLDER, "batch.csv", "--overrule", "--by", f"{name}-{turn}"]) == 0
        acknowledge(f"{name}-{turn}", BATCH)


def start(work, name, pipe):
    if child := os.fork():
        return child
    try:
        work(name, lambda who, count: os.write(pipe, f"{who} {count}\n".encode()))
    finally:
        os._exit(1)


def kill_and_report():
    rng, acknowledged = random.Random(0), Counter()
    for turn in range(KILLS // 2):
        heard, told = os.pipe()
        children = [
            start(work, f"{work.__name__}-{turn}", told) for work in (label_on_the_page, teach)
        ]
        os.close(told)
        with open(heard) as lines:  # noqa: PTH123
            first = [lines.readline()]
            while turn == 0 and len({line[:5] for line in first}) < 2:  # however busy the machine
                first.append(lines.readline())
            rng.shuffle(children)
            for child in children:
                time.sleep(rng.uniform(0, 0.05))
                os.kill(child, signal.SIGKILL)
                assert os.waitpid(child, 0)[1] == signal.SIGKILL
            for who, count in map(str.split, [*first, *lines]):
                acknowledged[who] += int(count)
        torn = Path(FOLDER, "project.sqlite-journal").exists()
        with Project.open(FOLDER) as project:
            kept = Counter(e.author.who for e in project.log.events if hasattr(e, "author"))
            [(integrity,)] = project.store.read("PRAGMA integrity_check")
        halves = [who for who, count in kept.items() if who.startswith("teach") and count != BATCH]
        report = {
            "lost": acknowledged - kept,
            "halves": halves,
            "integrity": integrity,
            "torn": torn,
        }
        print(
            json.dumps(report | {"acknowledged": Counter(w[:5] for w in acknowledged.elements())}),
            flush=True,
        )


if __name__ == "__main__":
    kill_and_report()
