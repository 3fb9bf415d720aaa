"""The model's process. It is apart so that neither its imports nor its work hold up a request."""

import multiprocessing
import os
import queue
import signal
import threading
import time
import traceback
from contextlib import suppress
from dataclasses import replace
from multiprocessing.connection import Connection
from pathlib import Path

from activegp.project.labelling.desk import Desk
from activegp.project.labelling.insight import Insight
from activegp.project.project import Project

_IDLE = 0.05  # seconds between two looks at the project
_RETRY = 10  # seconds after a failure, such as a download's
_SEARCH_TIMEOUT_SECONDS = 5


class Worker:
    def __init__(self, folder: Path, desk: Desk) -> None:
        context = multiprocessing.get_context("spawn")
        self._pipe, theirs = context.Pipe()
        self._process = context.Process(target=_work, args=(folder, theirs), daemon=True)
        self._process.start()
        theirs.close()
        self._desk, self._asking = desk, threading.Lock()
        self._found: queue.SimpleQueue[tuple[str, list[int] | None]] = queue.SimpleQueue()
        self._listener = threading.Thread(target=self._listen, daemon=True)
        self._listener.start()

    def related(self, query: str, count: int) -> list[int]:
        """Return the rows that are nearest in meaning. Raises `OSError` if the model cannot."""
        insight = self._desk.insight
        if insight.problem:
            raise OSError("the model is not working")
        if insight.phase == "starting":
            raise OSError("the model is starting")
        with self._asking:
            self._pipe.send((query, count))
            try:
                while (response := self._found.get(timeout=_SEARCH_TIMEOUT_SECONDS))[0] != query:
                    pass  # the response to a request that timed out
            except queue.Empty:
                raise TimeoutError("the model is busy") from None
        if response[1] is None:
            raise OSError("the model is still reading the texts")
        return response[1]

    def close(self) -> None:
        self._process.kill()
        self._listener.join()
        self._process.join()
        self._pipe.close()

    def _listen(self) -> None:
        desk = self._desk
        with suppress(EOFError, OSError):
            while True:
                if isinstance(message := self._pipe.recv(), Insight):
                    desk.insight = message
                else:
                    self._found.put(message)
        problem = "its process has ended, perhaps for lack of memory; run `activegp label` again"
        desk.insight = replace(desk.insight, problem=problem)


def _work(folder: Path, pipe: Connection) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the server, which ends this
    threading.Thread(target=_end_with_parent, daemon=True).start()
    if hasattr(os, "nice"):
        os.nice(5)  # the page goes first
    os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")  # spinning threads crawl on a busy machine
    from tqdm import tqdm

    from activegp.project.labelling.coach import Coach

    tqdm.set_lock(threading.RLock())  # its own is a semaphore, which a kill would leave behind
    coach = Coach(Project.open(folder), pipe.send)
    while True:
        try:
            busy = coach.step()
            coach.report(problem=None)
            while pipe.poll(0 if busy else _IDLE):
                query, count = pipe.recv()
                pipe.send((query, coach.related(query, count)))
                busy = True
        except Exception as error:  # noqa: BLE001 - labelling goes on, and the page tells of this
            if not isinstance(error, OSError):
                traceback.print_exc()
            coach.report(problem=str(error) or type(error).__name__)
            time.sleep(_RETRY)


def _end_with_parent() -> None:
    parent = multiprocessing.parent_process()
    assert parent is not None
    parent.join()
    os._exit(0)
