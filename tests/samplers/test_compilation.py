"""The fused kernel compiles for an H100, with or without a GPU here."""

import os
import subprocess
import sys

import pytest

pytest.importorskip("triton")

# A process of its own, since Triton either interprets or compiles for the life of a process.
SCRIPT = """
import warnings
from types import SimpleNamespace

import torch, triton
from gpytorch.kernels import MaternKernel, RQKernel
from triton.backends.compiler import GPUTarget

from activegp.samplers import Gaussian, MatheronSampler
from activegp.samplers.backends.triton_backend import TritonBackend

triton.runtime.driver.set_active(SimpleNamespace(
    get_current_device=lambda: 0,
    get_current_stream=lambda device: 0,
    get_current_target=lambda: GPUTarget("cuda", 90, 32),
))
run = triton.JITFunction.run

def compile_only(kernel, *arguments, warmup, **options):
    if kernel.__name__ == "accumulate_expansion":
        compiled = run(kernel, *arguments, warmup=True, **options)
        print("wgmma.mma_async" in compiled.asm["ptx"], compiled.metadata.shared)

triton.JITFunction.run = compile_only
warnings.simplefilter("error")
X = torch.rand(9, 3)
posterior = MatheronSampler().condition(RQKernel() * MaternKernel(), Gaussian(0.1), X, X[:, 0])
TritonBackend.build(posterior.paths(2).parts[0], torch.float32).evaluate(X)
"""
H100_SHARED_MEMORY_BYTES = 227 * 1024


def test_both_expansions_compile_for_sm_90_with_tensor_core_instructions(tmp_path):
    environment = os.environ | {"TRITON_INTERPRET": "0", "TRITON_CACHE_DIR": str(tmp_path)}
    output = subprocess.check_output([sys.executable, "-c", SCRIPT], env=environment, text=True)
    uses_tensor_cores, shared_bytes = zip(*map(str.split, output.splitlines()), strict=True)
    assert uses_tensor_cores == ("True", "True")
    assert max(map(int, shared_bytes)) <= H100_SHARED_MEMORY_BYTES
