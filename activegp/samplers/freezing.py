"""Reading a GPyTorch kernel's structure and parameters into a frozen kernel."""

import copy
import itertools
import math
from dataclasses import dataclass, replace
from functools import reduce

import torch
from gpytorch import kernels
from torch import Tensor

from activegp.samplers.kernels import Factor, FourierKernel, Kernel, OpaqueKernel, Term
from activegp.samplers.profiles import RBF, Matern, Profile, RationalQuadratic


class _NoFourierFormError(Exception):
    """Carries the name of the part of a kernel that has none."""


def frozen_copy[ModuleT: torch.nn.Module](module: ModuleT, device: torch.device) -> ModuleT:
    """Copy a module, in float64 and without gradients."""
    return copy.deepcopy(module).to(device, torch.float64).requires_grad_(False).eval()


def count_kernels(module: kernels.Kernel) -> int:
    """Check a kernel. Return its batch size, which gives each output parameters of its own."""
    if not isinstance(module, kernels.Kernel):
        raise TypeError(f"kernel must be a GPyTorch kernel, not {type(module).__name__}")
    if len(module.batch_shape) > 1:
        shape = tuple(module.batch_shape)
        raise ValueError(f"a kernel's batch_shape must be () or (outputs,), not {shape}")
    if any(parameter.isnan().any() for parameter in module.parameters()):
        raise ValueError("the kernel has a parameter that is NaN")
    return module.batch_shape.numel()


def freeze(
    module: kernels.Kernel, width: int, device: torch.device, *, output: int = 0, scale: float = 1.0
) -> Kernel:
    """Copy one output's kernel, times `scale`, for rows of `width` columns."""
    try:
        with torch.no_grad():
            kernel = _Reader(width, device, output).read(module, list(range(width)))
        return _product(FourierKernel((), scale), kernel)
    except _NoFourierFormError as obstacle:
        return OpaqueKernel(frozen_copy(module, device), scale, output, str(obstacle))


@dataclass(frozen=True)
class _Reader:
    width: int
    device: torch.device
    output: int

    def read(self, module: kernels.Kernel, columns: list[int]) -> FourierKernel:
        if module.active_dims is not None:
            if module.active_dims.max() >= len(columns):
                raise ValueError(
                    f"the kernel's active_dims go beyond the {len(columns)} columns of X"
                )
            columns = [columns[column] for column in module.active_dims.tolist()]
        return self._read_active(module, columns)

    def _read_active(self, module: kernels.Kernel, columns: list[int]) -> FourierKernel:
        match type(module):  # not isinstance: a subclass may compute something else
            case kernels.ScaleKernel:  # takes over its base's active_dims, to be applied only once
                scale = FourierKernel((), self._number(module.outputscale))
                return _product(scale, self._read_active(module.base_kernel, columns))
            case kernels.AdditiveKernel:
                return reduce(_sum, (self.read(part, columns) for part in module.kernels))
            case kernels.ProductKernel:
                return reduce(_product, (self.read(part, columns) for part in module.kernels))
            case kernels.ConstantKernel:
                return FourierKernel((), self._number(module.constant))
            case kernels.LinearKernel:
                variances = self._per_column(module.variance, "variances", len(columns))
                index = torch.tensor(columns, device=self.device)
                slopes = variances.new_zeros(self.width).index_add_(0, index, variances)
                return FourierKernel((), slopes=slopes)
            case kernels.RBFKernel:
                return self._stationary(RBF(), module, columns)
            case kernels.MaternKernel:
                return self._stationary(Matern(module.nu), module, columns)
            case kernels.RQKernel:
                profile = RationalQuadratic(self._number(module.alpha))
                return self._stationary(profile, module, columns)
        raise _NoFourierFormError(type(module).__name__)

    def _stationary(
        self, profile: Profile, module: kernels.Kernel, columns: list[int]
    ) -> FourierKernel:
        lengthscale = self._per_column(module.lengthscale, "lengthscales", len(columns))
        span = slice(columns[0], columns[-1] + 1)  # a slice selects without copying
        adjacent = columns == list(range(span.start, span.stop))
        selection = span if adjacent else torch.tensor(columns, device=self.device)
        return FourierKernel((Term(1.0, (Factor(profile, selection, lengthscale),)),))

    def _number(self, batch: Tensor) -> float:
        return float(batch.flatten()[self.output % batch.numel()])

    def _per_column(self, batch: Tensor, name: str, count: int) -> Tensor:
        rows = batch.flatten(0, -2)
        values = rows[self.output % len(rows)].to(self.device, torch.float64)
        if len(values) not in (1, count):
            raise ValueError(f"the kernel has {len(values)} {name} for {count} columns of X")
        return values.expand(count).clone()


def _sum(first: FourierKernel, second: FourierKernel) -> FourierKernel:
    slopes = [kernel.slopes for kernel in (first, second) if kernel.slopes is not None]
    return FourierKernel(
        first.terms + second.terms,
        math.fsum([first.constant, second.constant]),
        reduce(torch.add, slopes) if slopes else None,
    )


def _product(first: FourierKernel, second: FourierKernel) -> FourierKernel:
    """Multiply two sums out."""
    pairs = itertools.product(first.terms, second.terms)
    terms = tuple(Term(a.variance * b.variance, a.factors + b.factors) for a, b in pairs)
    product = FourierKernel(terms, first.constant * second.constant)
    for one, other in ((first, second), (second, first)):
        if one.slopes is not None and (other.terms or other.slopes is not None):
            raise _NoFourierFormError("LinearKernel in a product")
        if other.constant:
            terms = tuple(replace(t, variance=t.variance * other.constant) for t in one.terms)
            slopes = None if one.slopes is None else one.slopes * other.constant
            product = _sum(product, FourierKernel(terms, slopes=slopes))
    return product
