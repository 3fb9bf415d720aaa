"""Show variance starvation, and save the picture as starvation.png.

Observations use up a fixed number of Fourier features, and leave none for the gaps between them.
Matheron's update explains the data with kernel functions instead, so the same features suffice.
"""

import numpy as np
from gpytorch.kernels import MaternKernel
from matplotlib.figure import Figure

from activegp.samplers import ExactSampler, Gaussian, LaplaceSampler, MatheronSampler

FEATURES = 64
COUNTS = 8, 64, 1024

kernel = MaternKernel(nu=2.5)
kernel.lengthscale = 0.4
rng = np.random.default_rng(0)
X = rng.choice([-1, 1], COUNTS[-1]) * rng.uniform(0.6, 4, COUNTS[-1])
y = np.sin(2 * X) + 0.03 * rng.normal(size=len(X))
grid = np.linspace(-5, 5, 500)

samplers = {
    "Fourier features alone": LaplaceSampler(n_features=FEATURES),
    "With Matheron's update": MatheronSampler(n_features=FEATURES),
}
figure = Figure(figsize=(11, 5.5), layout="constrained")
panels = figure.subplots(2, len(COUNTS), sharex=True, sharey=True)
for column, count in zip(panels.T, COUNTS, strict=True):
    data = kernel, Gaussian(noise=1e-3), X[:count], y[:count]
    mean, variance = (part[:, 0] for part in ExactSampler().condition(*data).marginals(grid))
    for axes, (name, sampler) in zip(column, samplers.items(), strict=True):
        draws = sampler.condition(*data).sample(grid, 256, random_state=0)[..., 0]
        band = draws.mean(0) - 2 * draws.std(0), draws.mean(0) + 2 * draws.std(0)
        axes.fill_between(grid, *band, alpha=0.4, linewidth=0, label="draws")
        for side, label in ((-2, "exact"), (2, None)):
            axes.plot(grid, mean + side * variance.sqrt(), "k", linewidth=0.8, label=label)
        axes.plot(X[:count], y[:count], "k.", markersize=5 if count < 100 else 1)
        axes.set(title=f"{name}, {count:,} observations", ylim=(-3, 3))
        axes.title.set_fontsize(10)
title = f"Mean plus or minus two standard deviations, with {FEATURES} Fourier features"
handles = panels[0, 0].get_legend_handles_labels()
figure.legend(*handles, loc="outside lower center", ncols=2, title=title, frameon=False)
figure.savefig("starvation.png", dpi=110)
print("Wrote starvation.png")
