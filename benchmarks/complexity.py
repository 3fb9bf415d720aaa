"""Time, peak memory and error of GP samplers, as the points and the observations grow.

python benchmarks/complexity.py --out DIR [--quick] [--sampler MODULE:FUNCTION]... [--only NAME]...

Your own sampler is a function that takes a `contenders.Problem` and returns draws (draws, points).
Each run has a process of its own. A sampler that passes a cap or fails sits out the larger sizes.
"""

import argparse
import pkgutil
import sys
from dataclasses import replace
from pathlib import Path

import contenders
import numpy as np
import pandas as pd
from complexity_plot import plot
from contenders import Problem, Size
from workers import StoppedError, Worker, measure

SAMPLERS = {
    "activegp Matheron": contenders.matheron,
    "activegp Laplace": contenders.laplace,
    "activegp exact": contenders.exact,
    "BoTorch, hand-tuned": contenders.botorch_tuned,
    "BoTorch, as documented": contenders.botorch_documented,
    "GPyTorch, default": contenders.gpytorch_default,
    "GPyTorch, fast": contenders.gpytorch_fast,
    "scikit-learn": contenders.scikit_learn,
}
COUNTS = 100, 300, 1000, 3000, 10_000, 30_000, 100_000, 300_000, 1_000_000
MOST_OBSERVATIONS = 100_000
MOST_EXACT = 10_000  # observations for which the error is known
CHECKED_POINTS = 100


def timed(sampler, size):
    seconds, megabytes, draws = measure(sampler, Problem.of_size(size))
    if tuple(draws.shape) != (size.draws, size.points):
        raise ValueError(f"draws have the shape {tuple(draws.shape)}, not (draws, points)")
    return seconds, megabytes, np.array(draws[:, :CHECKED_POINTS].tolist())


def compute_exact_moments(size):
    problem = Problem.of_size(size)
    rows = problem.X_new[:CHECKED_POINTS].double().numpy()
    return contenders.sklearn_regressor(replace(problem, X_new=None)).predict(rows, return_cov=True)


def compute_errors(draws, mean, covariance):
    """Compare the draws with the exact posterior, at single points and at pairs of points.

    `marginal_error` is of the values. `joint_error` is of each value minus its regression on the
    most correlated other one, which independent noise gets wrong. `error` is the larger.
    """
    variance, identity = covariance.diagonal(), np.eye(len(mean))
    neighbors = np.where(identity, -1, covariance**2 / variance).argmax(1)
    slopes = covariance[np.arange(len(mean)), neighbors] / variance[neighbors]
    residuals = identity - slopes[:, None] * identity[neighbors]
    marginal_error = compute_wasserstein_error(draws, mean, covariance, identity)
    joint_error = compute_wasserstein_error(draws, mean, covariance, residuals)
    return {
        "error": max(marginal_error, joint_error),
        "marginal_error": marginal_error,
        "joint_error": joint_error,
        "variance_ratio": np.mean(draws.var(0, ddof=1) / variance),
    }


def compute_wasserstein_error(draws, mean, covariance, functionals):
    """Return the root mean square 2-Wasserstein distance over the rows of `functionals`.

    It is in standard deviations. Even exact draws leave about sqrt(1.5 / draws).
    """
    deviations = np.sqrt((functionals @ covariance * functionals).sum(1))
    scores = (draws - mean) @ functionals.T / deviations
    return np.sqrt(np.mean(scores.mean(0) ** 2 + (scores.std(0, ddof=1) - 1) ** 2))


def run(sampler, size, options):
    """Return the seconds, megabytes and draws. A short run is the best of three."""
    with Worker(gigabytes=options.gigabytes) as worker:
        worker.run(timed, sampler, size._replace(points=50, observations=50))  # imports
        seconds, megabytes, draws = worker.run(timed, sampler, size, seconds=options.seconds)
        if seconds < 1:
            seconds = min(seconds, *(worker.run(timed, sampler, size)[0] for _ in range(2)))
    return seconds, megabytes, draws


def sweep(axis, sizes, samplers, options):
    running = dict(samplers)
    for size in sizes:
        reference = None
        if running and size.observations <= MOST_EXACT:
            with Worker() as worker:
                reference = worker.run(compute_exact_moments, size)
        for name, sampler in list(running.items()):
            row = {"axis": axis, "sampler": name, **size._asdict(), "stopped": None}
            try:
                row["seconds"], row["megabytes"], draws = run(sampler, size, options)
                row |= compute_errors(draws, *reference) if reference else {}
            except StoppedError as reason:
                row["stopped"] = str(reason).splitlines()[0]
                del running[name]
            outcome = row["stopped"] or f"{row['seconds']:.3f} s"
            print(f"{name}, {row[axis]:,} {axis}: {outcome}", file=sys.stderr)
            yield row


def summarise(results):
    """For each sampler and axis: the largest run that finished, and the slope on log axes.

    The slope is fitted over the last factor of ten; below that, fixed costs hide it.
    """
    rows = []
    for (axis, name), runs in results.dropna(subset="seconds").groupby(
        ["axis", "sampler"], sort=False
    ):
        tail, last = runs[runs[axis] >= runs[axis].max() / 10], runs.iloc[-1]
        slope = (
            np.polyfit(np.log(tail[axis]), np.log(tail.seconds), 1)[0] if len(tail) > 1 else np.nan
        )
        rows.append(
            {"axis": axis, "sampler": name, "slope": slope, "largest": last[axis]}
            | {
                "seconds": last.seconds,
                "megabytes": last.megabytes,
                "worst_error": runs.error.max(),
            }
        )
    return pd.DataFrame(rows)


def parse():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("--out", type=Path, required=True)
    parser.add_argument("--quick", action="store_true", help="powers of ten only, and 5 s a run")
    parser.add_argument("--sampler", action="append", default=[], metavar="MODULE:FUNCTION")
    parser.add_argument("--only", action="append", choices=SAMPLERS, help="among the built-in ones")
    parser.add_argument("--dimensions", type=int, default=2)
    parser.add_argument("--draws", type=int, default=64)
    parser.add_argument("--largest", type=int, default=COUNTS[-1])
    parser.add_argument("--seconds", type=float, help="the cap on a run; by default 60")
    parser.add_argument("--gigabytes", type=float, default=8, help="the cap on a process")
    options = parser.parse_args()
    options.seconds = options.seconds or (5 if options.quick else 60)
    return options


def main():
    options = parse()
    sys.path.append(str(Path.cwd()))
    samplers = {name: SAMPLERS[name] for name in options.only or SAMPLERS}
    samplers |= {name: pkgutil.resolve_name(name) for name in options.sampler}
    options.out.mkdir(parents=True, exist_ok=True)
    counts = [count for count in COUNTS[:: 2 if options.quick else 1] if count <= options.largest]
    base = Size(1000, dimensions=options.dimensions, draws=options.draws)
    by_points = [base._replace(points=count) for count in counts]
    by_observations = [base._replace(observations=n) for n in counts if n <= MOST_OBSERVATIONS]
    rows = [
        *sweep("points", by_points, samplers, options),
        *sweep("observations", by_observations, samplers, options),
    ]
    errors = "error", "marginal_error", "joint_error", "variance_ratio"
    measures = "seconds", "megabytes", *errors, "stopped"
    results = pd.DataFrame(rows, columns=["axis", "sampler", *Size._fields, *measures])
    summary = summarise(results)
    results.to_csv(options.out / "runs.csv", index=False)
    summary.to_csv(options.out / "slopes.csv", index=False)
    plot(results, options.out / "complexity.png")
    print(summary.round(2).to_string(index=False))


if __name__ == "__main__":
    main()
