"""What conditioning returns."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from itertools import product, starmap
from typing import Any, Self

import torch
from torch import Generator, Tensor

from activegp._checks import check_count
from activegp.samplers.functions import Functions
from activegp.samplers.inputs import Array, RandomState, Rows, as_rows, seeded
from activegp.samplers.likelihoods import Likelihood
from activegp.samplers.memory import check_memory, check_result_memory
from activegp.samplers.paths import Paths
from activegp.samplers.pool import FixedPool
from activegp.samplers.process import Process

_COVARIANCE_BLOCK = 4096  # rows


@dataclass(frozen=True, eq=False, repr=False)
class Posterior(ABC):
    """An immutable posterior over the latent function.

    Results have their inputs' precision and device.
    """

    processes: tuple[Process[Any], ...]  # one, unless outputs have kernels or noise of their own
    likelihood: Likelihood | None  # None for a fitted model's, if it has no counterpart here

    @property
    def n_outputs(self) -> int:
        return sum(process.n_outputs for process in self.processes)

    @property
    def basis_size(self) -> int:
        """The number of inducing points, or of the Laplace sampler's features."""
        return max(len(process.basis) for process in self.processes)

    @property
    def mean_path(self) -> Paths:
        """The mean, as a single path."""
        return Paths(tuple(process.mean_function for process in self.processes), 1)

    @abstractmethod
    def sample(
        self, X: Array | FixedPool, n_draws: int, *, random_state: RandomState = None
    ) -> Tensor:
        """Return joint draws (draws, rows, outputs)."""

    def mean(self, X: Array | Rows) -> Tensor:
        """Return the mean (rows, outputs), at less cost than `marginals`."""
        return self.mean_path(X)[0]

    def marginals(self, X: Array | FixedPool) -> tuple[Tensor, Tensor]:
        """Return the mean and the variance, each (rows, outputs)."""
        inputs, start = self._rows(X), 0
        mean, variance = (inputs.empty(len(inputs), self.n_outputs) for _ in range(2))
        for process in self.processes:
            outputs = slice(start, start := start + process.n_outputs)
            precision = process.precision(inputs.dtype)
            for rows, block in inputs.blocks():
                admitted = process.prior.admit(block, precision)
                mean[rows, outputs], variance[rows, outputs] = process.marginals(admitted)
        return mean, variance

    def covariance(self, X_a: Array, X_b: Array) -> Tensor:
        """Return each output's covariance (outputs, rows of X_a, rows of X_b).

        Outputs that share a covariance, as under the Gaussian likelihood, share its memory.
        """
        first, second = self._rows(X_a, "X_a"), self._rows(X_b, "X_b")
        longer, shorter = (first, second) if len(first) >= len(second) else (second, first)
        step = max(_COVARIANCE_BLOCK, 4 * len(shorter))  # each block repeats the shorter's work
        matrices = sum(process.weights.n_covariances for process in self.processes)
        check_memory(
            (matrices + 1) * len(first) * len(second)
            + self.basis_size * (min(step, len(longer)) + len(shorter)),
            f"A covariance of {len(first):,} by {len(second):,} rows",
            "Ask for it in blocks, or use marginals for the variances",
        )
        parts = []
        for process in self.processes:
            precision = process.precision(torch.promote_types(first.dtype, second.dtype))
            left, right = (process.prior.admit(rows[:], precision) for rows in (first, second))
            blocks = product(left.split(step), right.split(step))
            part = torch.cat([*starmap(process.covariance, blocks)], 1 if longer is first else 2)
            parts.append(part.to(first.device, first.dtype).expand(process.n_outputs, -1, -1))
        return parts[0] if len(parts) == 1 else torch.cat(parts)

    def beside(self, other: Self) -> Self:
        """Join two independent posteriors. Rows and outputs are this one's, then the other's."""
        split = self.processes[0].prior.width
        width = split + other.processes[0].prior.width
        processes = tuple(
            replace(process, prior=replace(process.prior, width=width, columns=columns))
            for part, columns in ((self, slice(0, split)), (other, slice(split, width)))
            for process in part.processes
        )
        return replace(self, processes=processes, likelihood=None)

    def _rows(self, X: Array | Rows, name: str = "X") -> Rows:
        inputs = as_rows(X, name)
        self.processes[0].prior.check(inputs)
        return inputs


class PathwisePosterior(Posterior):
    """A posterior whose draws are functions, so that their cost is linear in the rows."""

    def paths(self, n_draws: int, *, random_state: RandomState = None) -> Paths:
        """Draw `n_draws` functions."""
        check_count("n_draws", n_draws)
        size = self._count_path_elements(int(n_draws))
        check_memory(size, f"A set of {n_draws:,} paths", "Lower n_draws or n_features")
        generators = seeded(random_state, stream=1, count=len(self.processes))
        pairs = zip(self.processes, generators, strict=True)
        parts = (self._draw(process, int(n_draws), generator) for process, generator in pairs)
        return Paths(tuple(parts), int(n_draws))

    def sample(
        self, X: Array | FixedPool, n_draws: int, *, random_state: RandomState = None
    ) -> Tensor:
        check_count("n_draws", n_draws)
        inputs = self._rows(X)
        check_result_memory((int(n_draws), len(inputs), self.n_outputs), inputs.dtype)
        return self.paths(n_draws, random_state=random_state)(inputs)

    def _count_path_elements(self, n_draws: int) -> int:
        """Estimate the float64 elements that drawing `n_draws` paths holds at once."""
        return 4 * n_draws * self.n_outputs * self.basis_size

    @abstractmethod
    def _draw(self, process: Process[Any], n_draws: int, generator: Generator) -> Functions: ...
