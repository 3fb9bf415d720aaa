"""One contract for every backend. Without a GPU, Triton's interpreter runs the fused kernels."""

import pickle
from dataclasses import replace

import numpy as np
import pytest
import torch
from gpytorch import kernels
from hypothesis import given, settings
from hypothesis import strategies as st
from torch.testing import assert_close

from activegp.samplers import FixedPool, Gaussian, LaplaceSampler, MatheronSampler, backends
from activegp.samplers.backends.torch_backend import TorchBackend
from activegp.samplers.inputs import Rows

pytest.importorskip("triton")

from activegp.samplers.backends import triton_backend
from activegp.samplers.backends.triton_backend import TritonBackend

DEVICE = torch.device("cuda" if torch.cuda.is_available() else "cpu")
SAMPLER = MatheronSampler(n_features=80)
SMALL_SAMPLER = MatheronSampler(n_features=8)
TOLERANCES = {torch.float32: 1e-4, torch.float64: 1e-10}
KERNELS = {
    "rbf": kernels.RBFKernel(),
    "matern 3/2": kernels.MaternKernel(1.5),
    "matern 5/2": kernels.ScaleKernel(kernels.MaternKernel(2.5, active_dims=[2, 0])),
    "composite": kernels.RQKernel(active_dims=[1, 2]) * kernels.MaternKernel(0.5)
    + kernels.RBFKernel()
    + kernels.LinearKernel(active_dims=[0, 2])
    + kernels.ConstantKernel(),
}

each_backend = pytest.mark.parametrize(
    "build_backend", [TorchBackend, TritonBackend.build], ids=["torch", "triton"]
)
each_precision = pytest.mark.parametrize("precision", TOLERANCES, ids=["float32", "float64"])


@pytest.fixture
def triton_enabled(monkeypatch):
    monkeypatch.setattr(backends, "_supports_triton", lambda device: True)


def sample_rows(row_count, width=3, seed=0):
    values = np.random.default_rng(seed).uniform(size=(row_count, width))
    return torch.tensor(values, dtype=torch.float32, device=DEVICE)


def draw_paths(X, kernel=KERNELS["rbf"], *, noise=0.1, draw_count=3, sampler=SAMPLER, **options):
    posterior = sampler.condition(kernel, Gaussian(noise), X, X[:, :2].sin(), **options)
    return posterior.paths(draw_count, random_state=0)


def compute_reference(functions, rows):
    return functions(rows.double()).transpose(0, 1)


def assert_matches_reference(build_backend, functions, rows, precision, tolerance=None):
    expected = compute_reference(functions, rows)
    output = torch.full_like(expected, torch.nan, dtype=precision)
    build_backend(functions, precision).write_values(Rows(rows.to(precision), "X"), output)
    assert_close(output.double(), expected, atol=tolerance or TOLERANCES[precision], rtol=0)


def get_selected_backend(paths, rows):
    return backends.select_backend(paths.parts[0], Rows(rows, "X"), group_index=0, group_count=1)


@each_backend
@each_precision
@pytest.mark.parametrize("kernel", KERNELS.values(), ids=KERNELS)
def test_paths_match_the_float64_reference(build_backend, precision, kernel):
    X = sample_rows(70)
    (functions,) = draw_paths(X, kernel, prior_mean=[1.0, -2.0]).parts
    rows = torch.cat([2 * sample_rows(30, seed=1), X[:5], X[:5] + 1e-4])
    assert_matches_reference(build_backend, functions, rows, precision)


@each_backend
@pytest.mark.parametrize("sampler", [SAMPLER, LaplaceSampler(n_features=80)])
def test_means_match_the_float64_reference(build_backend, sampler):
    X = sample_rows(20)
    posterior = sampler.condition(
        KERNELS["composite"], Gaussian(0.1), X, X[:, :2], prior_mean=lambda rows: rows[:, 1:].cos()
    )
    (functions,) = posterior.mean_path.parts
    assert_matches_reference(build_backend, functions, sample_rows(9, seed=1), torch.float32)


@each_backend
@pytest.mark.parametrize(
    ("observation_count", "width", "draw_count", "row_count"),
    [(0, 3, 2, 5), (1, 1, 1, 1), (9, 2, 260, 3), (9, 2, 1, 140), (40, 201, 2, 5), (9, 2, 1, 0)],
    ids=["prior", "one of each", "two bases", "many rows", "signed frequencies", "no rows"],
)
def test_sizes_need_not_fill_a_tile(build_backend, observation_count, width, draw_count, row_count):
    X, rows = sample_rows(observation_count, width), sample_rows(row_count, width, seed=1)
    (functions,) = draw_paths(X / width**0.5, draw_count=draw_count, sampler=SMALL_SAMPLER).parts
    assert_matches_reference(build_backend, functions, rows / width**0.5, torch.float32)


@each_backend
def test_blocks_and_strided_arguments_give_the_same_values(build_backend, monkeypatch):
    monkeypatch.setattr(triton_backend, "_BLOCK_ELEMENTS", 1)
    (functions,) = draw_paths(sample_rows(9), sampler=SMALL_SAMPLER).parts
    backend, rows = build_backend(functions, torch.float32), sample_rows(3, 260).T
    output = torch.zeros(3, 260, 5, dtype=torch.float64)
    backend.write_values(Rows(rows, "X"), output[..., 1::2])
    (block,) = backend.evaluate_blocks(Rows(rows[-9:], "X"))
    assert_close(output[..., 1::2], compute_reference(functions, rows).cpu(), atol=1e-4, rtol=0)
    assert_close(output[:, -9:, 1::2].float(), block.transpose(0, 1).cpu())
    assert not output[..., ::2].any()


@settings(max_examples=4)
@given(input_exponent=st.integers(-40, 40), output_exponent=st.integers(-40, 40))
def test_float16_operands_do_not_limit_the_range(input_exponent, output_exponent):
    input_scale, output_scale = 2.0**input_exponent, 2.0**output_exponent
    kernel = kernels.ScaleKernel(kernels.RBFKernel()).double()
    kernel.base_kernel.lengthscale = torch.tensor(input_scale).double()
    kernel.outputscale = torch.tensor(output_scale**2).double()
    X = sample_rows(9)
    posterior = SMALL_SAMPLER.condition(
        kernel, Gaussian(0.1 * output_scale**2), X * input_scale, X[:, 0] * output_scale
    )
    (functions,) = posterior.paths(2, random_state=0).parts
    rows = sample_rows(5, seed=1) * input_scale
    assert_matches_reference(
        TritonBackend.build, functions, rows, torch.float32, tolerance=1e-4 * output_scale
    )


@pytest.mark.usefixtures("triton_enabled")
class TestSelection:
    @pytest.mark.parametrize(
        ("shift", "noise", "precision"),
        [(0, 0.01, torch.float32), (1000, 0.01, torch.float32), (0, 1e-9, torch.float64)],
    )
    def test_error_is_below_a_hundredth_of_the_deviation(self, shift, noise, precision):
        X, rows = sample_rows(60) + shift, sample_rows(50, seed=1) + shift
        posterior = SAMPLER.condition(KERNELS["rbf"], Gaussian(noise), X, (X[:, 0] - shift).sin())
        paths = posterior.paths(8, random_state=0)
        backend = get_selected_backend(paths, rows)
        assert (type(backend), backend.precision) == (TritonBackend, precision)
        error = (paths(rows) - compute_reference(paths.parts[0], rows)).square().mean(0).sqrt()
        assert (error / posterior.marginals(rows.double())[1].sqrt()).max() < 0.01

    def test_distant_rows_get_the_prior_mean_and_finite_draws(self):
        X = sample_rows(9)
        posterior = SAMPLER.condition(
            KERNELS["matern 5/2"], Gaussian(0.1), X, X[:, 0], prior_mean=7
        )
        rows = torch.tensor([[1e3], [1e6], [1e15]], device=DEVICE).expand(-1, 3)
        assert posterior.mean(rows).flatten().tolist() == [7, 7, 7]
        assert (posterior.sample(rows, 2, random_state=0) - 7).abs().max() < 10

    def test_a_row_has_the_same_value_in_any_batch_or_pool_and_after_pickling(self):
        paths, rows = (
            draw_paths(sample_rows(9), noise=[[0.1, 0.2]], sampler=SMALL_SAMPLER),
            sample_rows(20, seed=1),
        )
        values = paths(rows)
        assert_close(paths(rows[7:8]), values[:, 7:8])
        assert torch.equal(paths(FixedPool(rows)), values)
        assert torch.equal(next(paths.blocks(rows))[1], values)
        assert b"triton" not in pickle.dumps(paths)
        assert torch.equal(pickle.loads(pickle.dumps(paths))(rows), values)

    @pytest.mark.filterwarnings("ignore:.*torch.jit.script")  # forward mode, on import
    def test_differentiated_rows_use_the_torch_backend(self):
        paths, rows = draw_paths(sample_rows(9)), sample_rows(2).double().requires_grad_()
        assert torch.autograd.gradcheck(paths, rows, check_forward_ad=True, fast_mode=True)
        with torch.no_grad():
            assert type(get_selected_backend(paths, rows)) is TritonBackend

    def test_a_kernel_without_stationary_terms_uses_the_torch_backend(self):
        paths = draw_paths(sample_rows(9), kernels.LinearKernel())
        assert type(get_selected_backend(paths, sample_rows(1))) is TorchBackend

    def test_a_backend_that_disagrees_with_the_reference_is_not_used(self, monkeypatch):
        build = TritonBackend.build

        def build_biased(functions, precision):
            backend = build(functions, precision)
            return replace(backend, offsets=backend.offsets + 0.01)

        monkeypatch.setattr(TritonBackend, "build", build_biased)
        assert (
            type(get_selected_backend(draw_paths(sample_rows(9)), sample_rows(1))) is TorchBackend
        )

    def test_a_triton_failure_warns_and_falls_back_to_torch(self, monkeypatch):
        def fail_to_compile(functions, precision):
            raise RuntimeError("Failed to find C compiler")

        monkeypatch.setattr(TritonBackend, "build", fail_to_compile)
        paths, rows = draw_paths(sample_rows(9)), sample_rows(4, seed=1)
        with pytest.warns(RuntimeWarning, match="C compiler.*with torch"):
            values = paths(rows)
        assert_close(values.double(), compute_reference(paths.parts[0], rows), atol=1e-4, rtol=0)
