"""Matheron draws beside BoTorch's, and how they scale. Conditioning is always included.

python benchmarks/draws.py [--part speed|variants|scale] [--turns N] [--no-onednn]
                           [--device cuda]
"""

import argparse
import time
import warnings
from collections import Counter
from dataclasses import replace
from functools import lru_cache, partial
from statistics import geometric_mean, median
from typing import NamedTuple

import torch
from contenders import (
    Problem,
    Size,
    Variant,
    botorch_documented,
    botorch_tuned,
    differentiate_botorch,
    differentiate_matheron,
    matheron,
)
from torch.utils._python_dispatch import TorchDispatchMode
from workers import Worker, measure

CELLS = [(dimensions, draws) for dimensions in (8, 384) for draws in (16, 256)]
BLOCKS = {  # BoTorch's choices; on a GPU they reach one call
    "cpu": (256, 512, 1024, 2048, 4096, 8192),
    "cuda": (1024, 16_384, 65_536, 131_072, 262_144, 1_048_576),
}
ADDED = 25  # observations, between two rounds on a pool
VARIANTS = {  # each with its number of observations
    "Matérn-5/2, a lengthscale per column": (512, Variant(2.5, has_column_lengthscales=True)),
    "float64": (512, Variant(dtype=torch.float64)),
    "5,000 observations": (5000, Variant()),
    "gradients of paths": (512, Variant(has_gradients=True)),
}

problem_of = lru_cache(maxsize=1)(Problem.of_size)


def once(size):
    """Return the call to time. So do the next three."""
    return lambda: matheron(problem_of(size))


def again(size, seed=0):
    from activegp.samplers import FixedPool

    problem = replace(problem_of(size), X_new=FixedPool(problem_of(size).X_new))
    matheron(replace(problem, X=problem.X[:-ADDED], y=problem.y[:-ADDED]))
    return lambda: matheron(problem, seed=seed)


def tuned(size, block):
    return lambda: botorch_tuned(problem_of(size), block)


def documented(size):
    return lambda: botorch_documented(problem_of(size))


def prepare_variant(size, variant):
    problem = problem_of(size).apply_variant(variant)
    return partial(differentiate_matheron if variant.has_gradients else matheron, problem)


def prepare_botorch_variant(size, variant, block):
    problem = problem_of(size).apply_variant(variant)
    return partial(
        differentiate_botorch if variant.has_gradients else botorch_tuned, problem, block
    )


def times(prepare, size, *options):
    """Time one call, or many of a short one."""
    problem_of(size)
    repeats = 10 if size.points <= 1000 else 1 if size.device == "cpu" else 3
    return [measure(prepare(size, *options)).seconds for _ in range(repeats)]


class Products(TorchDispatchMode):
    """Records the matrix products, factorisations and solves of a call."""

    NAMES = "mm", "bmm", "addmm", "convolution", "linalg_cholesky_ex", "linalg_solve_triangular"

    def __init__(self):
        super().__init__()
        self.calls, self.counts = {}, Counter()

    def __torch_dispatch__(self, function, types, args=(), kwargs=None):
        if function.overloadpacket.__name__ in self.NAMES:
            key = function, *((part.shape, part.dtype) for part in args if torch.is_tensor(part))
            self.calls[key] = args, kwargs or {}
            self.counts[key] += 1
        return function(*args, **(kwargs or {}))

    def replay(self):
        for key, (args, kwargs) in self.calls.items():
            for _ in range(self.counts[key]):
                key[0](*args, **kwargs)


def floor(size, prepare, *options):
    """Return a call that does only the matrix work of another, on operands already in cache."""
    call = prepare(size, *options)
    with Products() as products:
        call()
    return products.replay


def use_onednn(enabled):
    torch.backends.mkldnn.enabled = enabled


class Comparison(NamedTuple):
    """Each call is a function that prepares it, then that function's arguments after the size."""

    name: str
    size: Size
    own_call: tuple = (once,)
    peer_call: tuple = (tuned,)


def list_speed_comparisons(device):
    pool_size = Size(100_000, 512 + ADDED)
    comparisons = [
        Comparison("100,000 points, against hand-tuned", Size(100_000)),
        Comparison("100,000 points, against documented", Size(100_000), peer_call=(documented,)),
        Comparison("1,000 points, against hand-tuned", Size(1000)),
        Comparison("the pool again, against hand-tuned", pool_size, (again,)),
        Comparison("the same with a new seed", pool_size, (again, 1)),
    ]
    if device == "cuda":  # where 100,000 points take little longer than 1,000, and no pool is kept
        return [Comparison("1,000,000 points, against hand-tuned", Size(10**6)), *comparisons[:3]]
    return comparisons


def list_variant_comparisons():
    return [
        Comparison(
            name,
            Size(100_000, observations),
            (prepare_variant, variant),
            (prepare_botorch_variant, variant),
        )
        for name, (observations, variant) in VARIANTS.items()
    ]


def print_comparisons(comparisons, options, *, has_floor):
    columns = ["work", "dimensions", "draws", "activegp, ms", "BoTorch, ms", "ratio"]
    columns[4:4] = ["over its floor"] if has_floor else []
    print(f"| {' | '.join(columns)} |\n{'| --- ' * len(columns)}|")
    with Worker() as ours, Worker() as theirs:
        ours.run(use_onednn, options.onednn)
        for name, base, (call, *settings), (peer, *peer_settings) in comparisons:
            ratios = []
            for dimensions, draws in CELLS:
                size = base._replace(dimensions=dimensions, draws=draws, device=options.device)
                peer_run = theirs, peer, size, *peer_settings
                if peer is not documented:
                    peer_run = *peer_run, find_best_block(peer_run, size)
                runs = [(ours, call, size, *settings), peer_run]
                runs += [(ours, floor, size, call, *settings)] if has_floor else []
                own, other, *floors = take_turns(runs, options.turns)
                ratios.append(other / own)
                cells = [
                    f"{name} | {dimensions} | {draws} | {format_milliseconds(own)}",
                    *(f"{own / least:.1f}" for least in floors),
                    f"{format_milliseconds(other)} | {ratios[-1]:.1f}",
                ]
                print(f"| {' | '.join(cells)} |".replace("|  |", "| |"))
                name = ""
            padding = "| " * (len(columns) - 1)
            print(f"{padding}geometric mean | **{geometric_mean(ratios):.1f}** |", flush=True)


def format_milliseconds(seconds):
    return f"{seconds * 1e3:,.{0 if seconds > 0.1 else 1}f}"


def find_best_block(peer_run, size):
    blocks = [block for block in BLOCKS[size.device] if size.points / 500 < block < 2 * size.points]
    seconds = take_turns([(*peer_run, block) for block in blocks], turns=1)
    return blocks[seconds.index(min(seconds))]


def take_turns(runs, turns):
    """Return each run's median. Taking turns spreads the machine's moods; the first warms up."""
    seconds = [[] for _ in runs]
    for turn in range(turns + 1):
        for kept, (worker, *call) in zip(seconds, runs, strict=True):
            time.sleep(0.02)  # lets the other process's threads fall idle
            taken = worker.run(times, *call)
            kept += taken if turn else []
    return [median(kept) for kept in seconds]


def at_scale(size):
    warnings.filterwarnings("ignore", "4,096 inducing points")  # the slowest case is the point
    matheron(Problem.of_size(size._replace(points=100, observations=100)))
    seconds, megabytes, draws = measure(matheron, Problem.of_size(size))
    return seconds, megabytes - draws.nbytes / 1e6


def scale():
    print("| points | observations | dimensions | seconds | MB beyond input and output |")
    print("| --- " * 5 + "|")
    sizes = [Size(points, dimensions=d) for d in (8, 384) for points in (250_000, 1_000_000)]
    sizes += [Size(1000, count, d) for d in (2, 384) for count in (25_000, 50_000, 100_000)]
    for size in sizes:
        with Worker() as worker:
            seconds, megabytes = worker.run(at_scale, size)
        counts = " | ".join(f"{count:,}" for count in size[:3])
        print(f"| {counts} | {seconds:.2f} | {megabytes:,.0f} |", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--part", choices=["speed", "variants", "scale"], help="by default, speed and scale"
    )
    parser.add_argument("--turns", type=int, default=7)
    same = "run activegp's products on the matrix library that BoTorch's use"
    parser.add_argument("--no-onednn", dest="onednn", action="store_false", help=same)
    parser.add_argument("--device", choices=list(BLOCKS), default="cpu", help="cuda: not for scale")
    options = parser.parse_args()
    if options.device == "cuda":
        if options.part == "scale":
            parser.error("--part scale measures the CPU's memory; leave out --device")
        if not torch.cuda.is_available():
            parser.error("torch finds no CUDA GPU")
    is_cpu = options.device == "cpu"
    if options.part in (None, "speed"):  # the floor counts torch's operations, so no fused kernel
        print_comparisons(list_speed_comparisons(options.device), options, has_floor=is_cpu)
    if options.part == "variants":
        print_comparisons(list_variant_comparisons(), options, has_floor=False)
    if options.part in (None, "scale") and is_cpu:
        scale()


if __name__ == "__main__":
    main()
