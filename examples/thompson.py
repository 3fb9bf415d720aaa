"""Minimise the Branin function by Thompson sampling: draw a path, and try where it is lowest."""

import math

import torch
from gpytorch.kernels import MaternKernel

from activegp.samplers import Gaussian, MatheronSampler


def branin(X):
    """On the unit square. Its minimum, 0.398, is reached at three places."""
    a, b = 15 * X[:, 0] - 5, 15 * X[:, 1]
    valley = b - 5.1 * (a / (2 * math.pi)) ** 2 + 5 * a / math.pi - 6
    return valley**2 + 10 * (1 - 1 / (8 * math.pi)) * a.cos() + 10


def lowest_point(path, generator):
    """Follow the path's gradient from the best of many random points."""
    candidates = torch.rand(2000, 2, generator=generator, dtype=torch.float64)
    free = candidates[path(candidates).flatten().argsort()[:8]].logit().requires_grad_()
    optimiser = torch.optim.LBFGS([free], max_iter=30, line_search_fn="strong_wolfe")

    def height():
        optimiser.zero_grad()
        total = path(free.sigmoid()).sum()  # the sigmoid keeps the points inside the square
        total.backward()
        return total

    optimiser.step(height)
    ends = free.detach().sigmoid()
    return ends[path(ends).argmin()]


generator = torch.Generator().manual_seed(0)
kernel = MaternKernel(nu=2.5)
kernel.lengthscale = 0.5
X = torch.rand(5, 2, generator=generator, dtype=torch.float64)
y = branin(X)

for step in range(41):
    if step % 10 == 0:
        print(f"{len(y)} evaluations: best {y.min():.3f}")
    posterior = MatheronSampler().condition(kernel, Gaussian(1e-6), X, (y - y.mean()) / y.std())
    point = lowest_point(posterior.paths(1, random_state=step), generator)[None]
    X, y = torch.cat([X, point]), torch.cat([y, branin(point)])
