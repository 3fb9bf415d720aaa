"""Isolating the code that can only use torch's global random generator."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

import torch

_LOCK = threading.RLock()  # another thread would reseed or restore the generator while it is in use


@contextmanager
def isolate_global_generator(seed: int | None = None) -> Iterator[None]:
    """Use the global generator exclusively, and restore its state afterwards.

    Dropout, GPyTorch and the initialization of weights take no generator. With a `seed`, the CUDA
    generators are seeded and restored too.
    """
    devices = [] if seed is None else range(torch.cuda.device_count())
    with _LOCK, torch.random.fork_rng(devices=devices):
        if seed is not None:
            torch.default_generator.manual_seed(seed)
            torch.cuda.manual_seed_all(seed)
        yield
