"""Running each library in a process of its own, since importing BoTorch changes GPyTorch."""

import multiprocessing
import resource
import sys
import time
from typing import NamedTuple

import psutil
import torch

CONTEXT = multiprocessing.get_context("forkserver")
CONTEXT.set_forkserver_preload(["torch", "gpytorch"])


class StoppedError(Exception):
    """A call ran past a cap, or failed."""


class Worker:
    """A process that runs functions, and is killed if one takes too long or too much memory."""

    def __init__(self, *, gigabytes=float("inf")):
        self._pipe, theirs = CONTEXT.Pipe()
        self._process = CONTEXT.Process(target=_serve, args=(theirs,), daemon=True)
        self._process.start()
        theirs.close()
        self._gigabytes = gigabytes

    def __enter__(self):
        return self

    def __exit__(self, *error):
        self._process.kill()
        self._process.join()

    def run(self, function, *arguments, seconds=float("inf")):
        self._pipe.send((function, arguments))
        deadline = time.monotonic() + seconds
        try:
            while not self._pipe.poll(0.05):
                if time.monotonic() > deadline:
                    raise StoppedError("over the time cap")
                if psutil.Process(self._process.pid).memory_info().rss > self._gigabytes * 1e9:
                    raise StoppedError("over the memory cap")
            failed, result = self._pipe.recv()
        except (EOFError, ConnectionError, psutil.NoSuchProcess):
            raise StoppedError("the process died") from None
        if failed:
            raise StoppedError(result)
        return result


def _serve(pipe):
    while True:
        function, arguments = pipe.recv()
        try:
            pipe.send((False, function(*arguments)))
        except Exception as error:  # noqa: BLE001 - any library's failure is a result
            pipe.send((True, f"{type(error).__name__}: {error}"))


class Measured(NamedTuple):
    seconds: float
    megabytes: float  # the peak beyond what was held before, if that is the process's highest yet
    result: object


def _clock():
    """Read the time once a GPU, if one is in use, has finished what it was given."""
    if torch.cuda.is_initialized():
        torch.cuda.synchronize()
    return time.perf_counter()


def measure(function, *arguments):
    held, start = psutil.Process().memory_info().rss, _clock()
    result = function(*arguments)
    seconds = _clock() - start
    unit = 1 if sys.platform == "darwin" else 1024
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit
    return Measured(seconds, max(0, peak - held) / 1e6, result)
