"""Results follow their inputs' device: CUDA where there is one, and a simulated device always."""

import pytest
import torch
from gpytorch import kernels
from torch.overrides import TorchFunctionMode
from torch.testing import assert_close
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves, tree_map, tree_map_only

from activegp.samplers import (
    Bernoulli,
    ExactSampler,
    FixedPool,
    Gaussian,
    LaplaceSampler,
    MatheronSampler,
    Softmax,
)

ELSEWHERE = torch.device("meta")
MAY_MIX = "copy_", "index", "index_put_"  # as on CUDA, where CPU scalars may mix too


class Remote(torch.Tensor):
    """Holds a CPU tensor, but claims another device."""

    def __new__(cls, values):
        options = {"strides": values.stride(), "dtype": values.dtype, "device": ELSEWHERE}
        remote = cls._make_wrapper_subclass(cls, values.shape, **options)
        remote.held = values
        return remote

    @classmethod
    def __torch_dispatch__(cls, function, types, args=(), kwargs=None):
        return NotImplemented


class Simulation(TorchDispatchMode):
    """Computes on the CPU, and refuses operations on tensors of both devices."""

    def __torch_dispatch__(self, function, types, args=(), kwargs=None):
        kwargs = dict(kwargs or {})
        tensors = list(filter(torch.is_tensor, tree_leaves((args, kwargs))))
        remote = any(isinstance(tensor, Remote) for tensor in tensors)
        local = any(not isinstance(tensor, Remote) and tensor.ndim for tensor in tensors)
        assert not (remote and local) or function.overloadpacket.__name__ in MAY_MIX, function
        if kwargs.get("device") is not None:
            remote, kwargs["device"] = kwargs["device"] == ELSEWHERE, torch.device("cpu")
        if function is torch.ops.aten.copy_.default:
            remote = isinstance(args[0], Remote)
        args, kwargs = tree_map_only(Remote, lambda tensor: tensor.held, (args, kwargs))
        result = function(*args, **kwargs)
        return tree_map(lambda t: Remote(t) if remote and torch.is_tensor(t) else t, result)


class Literals(TorchFunctionMode):
    """Tensors made from lists and numbers bypass dispatch, so make them here and move them."""

    def __torch_function__(self, function, types, args=(), kwargs=None):
        kwargs = kwargs or {}
        if function in (torch.tensor, torch.as_tensor) and kwargs.get("device") == ELSEWHERE:
            return function(*args, **kwargs | {"device": "cpu"}).to(ELSEWHERE)
        if function is torch.Tensor.new_tensor:
            return torch.tensor(args[1]).to(args[0])
        return function(*args, **kwargs)


@pytest.fixture(params=["simulated", "cuda"])
def device(request):
    if request.param == "simulated":
        with Literals(), Simulation():
            yield ELSEWHERE
    elif torch.cuda.is_available():
        yield torch.device("cuda")
    else:
        pytest.skip("no GPU")


@pytest.mark.parametrize(
    "sampler",
    [
        ExactSampler(),
        MatheronSampler(),
        MatheronSampler(n_inducing=9),
        LaplaceSampler(n_features=64),
    ],
)
@pytest.mark.parametrize("likelihood", [Gaussian([0.1, 0.2] * 15), Bernoulli(), Softmax()])
@pytest.mark.parametrize("width", [3, 200])
def test_another_device_gives_the_same_results_there(device, sampler, likelihood, width):
    X = torch.rand(40, width, generator=torch.Generator().manual_seed(0)).double() / width**0.5
    kernel = kernels.RQKernel() * kernels.RBFKernel() + kernels.LinearKernel()

    def results(X, y):
        posterior = sampler.condition(kernel, likelihood, X[:30], y)
        draws = [posterior.sample(rows, 3, random_state=0) for rows in (X, FixedPool(X))]
        return [*posterior.marginals(X), posterior.covariance(X, X), *draws]

    y = X[:30, 0] > X[:30, 1]
    found = results(X.to(device), y)
    assert {result.device.type for result in found} == {device.type}
    assert_close([result.cpu() for result in found], results(X, y), atol=1e-4, rtol=0)


def test_another_device_takes_larger_blocks_with_the_same_values(device):
    X = torch.rand(40_000, 2, generator=torch.Generator().manual_seed(0))

    def blocks(X):
        sampler = MatheronSampler(n_features=64)
        posterior = sampler.condition(kernels.RBFKernel(), Gaussian(0.1), X[:30], X[:30, 0])
        return [values.cpu() for _, values in posterior.paths(2, random_state=0).blocks(X)]

    here, there = blocks(X), blocks(X.to(device))
    assert 1 < len(there) < len(here)
    assert_close(torch.cat(there, dim=1), torch.cat(here, dim=1), atol=1e-3, rtol=0)


class HostReads(TorchDispatchMode):
    """Counts the scalars read from tensors that are not on the CPU. Each waits for the device."""

    count = 0

    def __torch_dispatch__(self, function, types, args=(), kwargs=None):
        self.count += function is torch.ops.aten._local_scalar_dense.default and not args[0].is_cpu
        return function(*args, **(kwargs or {}))


def test_host_reads_do_not_grow_with_blocks_or_pivots(device):
    X = torch.rand(70_000, 2, generator=torch.Generator().manual_seed(0)).double().to(device)

    def count_host_reads(row_count, pivot_count):
        sampler = MatheronSampler(n_features=8, n_inducing=pivot_count)
        with HostReads() as reads:
            posterior = sampler.condition(kernels.RBFKernel(), Gaussian(0.1), X[:30], X[:30, 0])
            posterior.sample(X[:row_count], 2, random_state=0)
        assert posterior.basis_size == pivot_count
        return reads.count

    assert 0 < count_host_reads(10, 2) == count_host_reads(70_000, 8)


def test_a_nan_in_any_block_is_refused_on_another_device(device):
    X = torch.zeros(40_000, 1)
    X[-1] = torch.nan
    X = X.to(device)
    posterior = MatheronSampler().condition(kernels.RBFKernel(), Gaussian(0.1), X[:1], X[:1])
    with pytest.raises(ValueError, match="X contains NaN"):
        posterior.mean(X)
