"""Draw from each sampler's prior and posterior, and save the picture as draws.png."""

import numpy as np
from gpytorch.kernels import MaternKernel
from matplotlib.figure import Figure

from activegp.samplers import ExactSampler, Gaussian, LaplaceSampler, MatheronSampler

kernel = MaternKernel(nu=2.5)
kernel.lengthscale = 0.8
X = np.array([-3.0, -2.6, -2.1, -1.5, -1.2, 1.0, 1.4, 1.9])
y = np.sin(2 * X)
grid = np.linspace(-4, 4, 400)

samplers = {"Exact": ExactSampler(), "Matheron": MatheronSampler(), "Laplace": LaplaceSampler()}
figure = Figure(figsize=(11, 5), layout="constrained")
panels = figure.subplots(2, 3, sharex=True, sharey=True)
for column, (name, sampler) in zip(panels.T, samplers.items(), strict=True):
    for axes, stage, seen in zip(column, ("prior", "posterior"), (0, len(X)), strict=True):
        posterior = sampler.condition(kernel, Gaussian(noise=0.01), X[:seen], y[:seen])
        mean, variance = (part[:, 0] for part in posterior.marginals(grid))
        reach = 2 * variance.sqrt()
        axes.fill_between(grid, mean - reach, mean + reach, color="0.9")
        axes.plot(grid, posterior.sample(grid, 5, random_state=0)[..., 0].T, linewidth=1)
        axes.plot(X[:seen], y[:seen], "k.", markersize=9)
        axes.set_title(f"{name} {stage}")
figure.supxlabel("Five draws, and the mean plus or minus two standard deviations", fontsize=10)
figure.savefig("draws.png", dpi=110)
print("Wrote draws.png")
