"""Large pools: the memory for a mapped file of vectors, and the rates of a pool of texts on Ray.

python -m benchmarks.scale mapped [--rows N]
python -m benchmarks.scale ray --data FOLDER [--rows N]
python -m benchmarks.scale driver [--rows N]
"""

import argparse
import os
import tempfile
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import numpy as np

from activegp import ActiveLearner
from benchmarks.rounds import make_pool
from benchmarks.tickets import tickets
from benchmarks.timings import megabytes, seconds


def label(pool, y):
    """Print the times of a first batch and of later rounds. Return the labelled rows."""
    learner = ActiveLearner(pool)
    print(f"  the first batch: {seconds(learner.query):.1f} s")
    rounds = seconds(lambda: learner.run(y.take, budget=500))
    print(f"  a round, in the mean to 500 labels: {rounds / 20:.2f} s")
    print(f"  the estimate: {seconds(learner.estimate):.1f} s")
    scored = ActiveLearner(learner._pool, strategy="epistemic")
    scored.record(learner.log_)
    scored.query()
    print(f"  a batch by `epistemic`, which scores every row: {seconds(scored.query):.1f} s")
    return set(learner.labels_)


def label_mapped(path, y):
    label(np.load(path, mmap_mode="r"), y)
    size, peak = path.stat().st_size / 1e6, megabytes("VmHWM") * 1.024
    print(f"  the peak: {peak:,.0f} MB, {peak - size:,.0f} MB beyond the file's {size:,.0f} MB")


def mapped(rows, folder, _):
    X, y = make_pool(rows or 1_000_000, classes=4)
    np.save(folder / "pool.npy", X)
    print(f"{len(X):,} vectors of {X.shape[1]} dimensions")
    with ProcessPoolExecutor(1, get_context("spawn")) as process:
        process.submit(label_mapped, folder / "pool.npy", y).result()


def on_ray(rows, folder, data):
    from activegp.integrations.ray import RayPool

    os.environ["ACTIVEGP_CACHE"] = str(folder)
    table, truth = tickets(data, rows or 40_000)
    texts, y = table.Description.tolist(), np.array(truth)
    print(f"{len(texts):,} texts of {np.mean(list(map(len, texts))):.0f} characters, without Ray")
    alone = label(texts, y)
    print("On Ray, with the sample for the features already encoded")
    with RayPool(texts) as pool:
        spread = label(pool, y)
    print(f"{len(alone & spread)} of {len(alone)} picks are the same")


def driver(rows, *_):
    """Narrow vectors cost the workers little, which leaves the work for each row and block."""
    from activegp.integrations.ray import RayPool

    X = np.random.default_rng(0).standard_normal((rows or 10_000_000, 2), np.float32)
    print(f"{len(X):,} vectors of 2 dimensions")
    with RayPool(X) as pool:
        before = megabytes("VmRSS")
        label(pool, X.sum(1) > 0)
    print(f"  the driver's peak rose by {megabytes('VmHWM') - before:,.0f} MB")


def main():
    parts = {"mapped": mapped, "ray": on_ray, "driver": driver}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=list(parts))
    parser.add_argument("--rows", type=int)
    parser.add_argument("--data", type=Path, help="the folder of unfair_tos_en.csv.gz")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        parts[options.part](options.rows, Path(folder), options.data)


if __name__ == "__main__":
    main()
