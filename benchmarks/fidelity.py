"""How close Matheron draws come to the exact posterior, beside BoTorch's, with 1,024 features.

python benchmarks/fidelity.py [--seeds N] [--points N]

The measure is the 2-Wasserstein distance, in closed form from the covariance that one set of
features implies, over the root of the exact covariance's trace. In up to eight dimensions the
protocol is that of Wilson et al. (2020), Efficiently sampling functions from Gaussian process
posteriors, as GPflux has it.
"""

import argparse
import itertools
import math
from statistics import mean

import torch
from contenders import Problem, activegp_posterior, botorch_paths
from workers import Worker


def make_problem(dimensions, smoothness, observations, points, seed):
    generator = torch.Generator().manual_seed(seed)

    def uniform(rows):
        return torch.rand(rows, dimensions, generator=generator)

    if dimensions > 8:  # as in the timings; with the protocol's lengthscale nothing would correlate
        X, X_new = uniform(observations), uniform(points)
        lengthscale, noise = math.sqrt(dimensions / 12), 0.01
    else:
        X, X_new = 0.15 + 0.7 * uniform(observations), 0.3 * uniform(points)
        X_new += 0.7 * (uniform(points) < 0.5)
        lengthscale, noise = math.sqrt(dimensions / 100), 1e-3
    return Problem(X, torch.zeros(len(X)), X_new, 1, lengthscale, noise, smoothness)


def activegp_features(problem, seed):
    posterior = activegp_posterior(problem)
    assert posterior.basis_size == len(problem.X), "the closed form is for all observations kept"
    return posterior.paths(1, random_state=seed).parts[0].fourier[0].basis


def botorch_features(problem, seed):
    torch.manual_seed(seed)
    return botorch_paths(problem, torch.float32).paths["prior_paths"].feature_map


def distance(features_of, *settings):
    """Both libraries draw φ(x)·w + A(y - φ(X)w - ε), where A is the exact posterior's gain."""
    problem = make_problem(*settings)
    features = features_of(problem, seed=settings[-1])
    with torch.no_grad():
        X, X_new, kernel = problem.X.double(), problem.X_new.double(), problem.kernel().double()
        cross = kernel(X_new, X).to_dense()
        noisy = kernel(X).to_dense() + problem.noise * torch.eye(len(X))
        gain = torch.linalg.solve(noisy, cross.T).T
        exact = kernel(X_new).to_dense() - gain @ cross.T
        prior = features(problem.X_new).double() - gain @ features(problem.X).double()
    return relative_wasserstein(exact, torch.cat([prior, gain * problem.noise**0.5], dim=1))


def relative_wasserstein(covariance, factor):
    """Between N(0, covariance) and N(0, factor @ factor.T)."""
    variances, axes = torch.linalg.eigh(covariance)
    overlap = (axes * variances.clamp_min(0).sqrt()).T @ factor
    shared = torch.linalg.eigvalsh(overlap @ overlap.T).clamp_min(0).sqrt().sum()
    return float(1 + (factor.square().sum() - 2 * shared) / covariance.trace()) ** 0.5


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=8)
    parser.add_argument("--points", type=int, default=1024)
    options = parser.parse_args()
    counts = 4, 16, 64, 256, 512, 1024
    print(f"| dimensions | kernel | {' | '.join(f'{count:,}' for count in counts)} |")
    print("| --- " * (2 + len(counts)) + "|")
    with Worker() as ours, Worker() as theirs:
        for dimensions, smoothness in itertools.product((2, 4, 8, 384), (math.inf, 2.5)):
            cells = []
            for count in counts:
                runs = [
                    (dimensions, smoothness, count, options.points, seed)
                    for seed in range(options.seeds)
                ]
                own = mean(ours.run(distance, activegp_features, *run) for run in runs)
                other = mean(theirs.run(distance, botorch_features, *run) for run in runs)
                cells.append(f"{own:.3f}, {other:.3f}")
            name = "RBF" if smoothness == math.inf else "Matérn-5/2"
            print(f"| {dimensions} | {name} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
