"""The complexity benchmark runs, takes a sampler of one's own, and keeps to its caps."""

import importlib
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

SCRIPT = Path(__file__).parents[1] / "benchmarks" / "complexity.py"
OWN = """
import time
import numpy as np

def narrow(problem):
    from contenders import exact

    draws = exact(problem)
    return (draws + draws.mean(0)) / 2

def greedy(problem):
    if len(problem.X_new) > 50:
        held = np.ones(200_000_000)
        time.sleep(100)
    return np.zeros((problem.n_draws, 50))
"""


def test_the_complexity_benchmark(tmp_path):
    (tmp_path / "mine.py").write_text(OWN)
    samplers = "--only", "activegp Matheron", "--sampler", "mine:narrow", "--sampler", "mine:greedy"
    options = "--out", "out", "--largest", "300", "--gigabytes", "1.5", "--draws", "1000"
    subprocess.run([sys.executable, SCRIPT, *samplers, *options], cwd=tmp_path, check=True)
    runs = pd.read_csv(tmp_path / "out" / "runs.csv").groupby("sampler")
    ratios = runs.variance_ratio.mean()
    assert ratios[["activegp Matheron", "mine:narrow"]].tolist() == pytest.approx(
        [1, 0.25], rel=0.1
    )
    assert runs.error.max()["activegp Matheron"] < 0.3
    assert runs.get_group("mine:greedy").stopped.tolist() == ["over the memory cap"] * 2
    assert len(pd.read_csv(tmp_path / "out" / "slopes.csv").dropna()) == 4
    assert (tmp_path / "out" / "complexity.png").stat().st_size > 20_000


def test_independent_noise_with_exact_marginals_has_a_large_error(monkeypatch):
    monkeypatch.syspath_prepend(SCRIPT.parent)
    complexity = importlib.import_module("complexity")
    mean, covariance = complexity.compute_exact_moments(complexity.Size(100, dimensions=2))
    rng = np.random.default_rng(0)
    joint, independent = (
        complexity.compute_errors(rng.multivariate_normal(mean, matrix, 64), mean, covariance)
        for matrix in (covariance, np.diag(covariance.diagonal()))
    )
    assert max(joint["error"], independent["marginal_error"]) < 0.3
    assert independent["error"] > 3
