"""The measures and the matrix product, against scikit-learn and torch."""

import math

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import f1_score, roc_auc_score
from torch.testing import assert_close

from activegp._linalg import add_lower_product, invert_lower, linear, linear_lower
from activegp.metrics import auroc, macro_f1


@pytest.mark.filterwarnings("ignore:The number of unique classes")
@given(truth=st.lists(st.integers(0, 5), min_size=1, max_size=60), seed=st.integers(0, 99))
def test_measures_match_scikit_learn_with_ties_and_absent_classes(truth, seed):
    truth = np.array(truth)
    proba = np.random.default_rng(seed).dirichlet(np.ones(6), len(truth)).round(1)
    predicted = proba.argmax(1)
    assert macro_f1(truth, predicted) == pytest.approx(f1_score(truth, predicted, average="macro"))
    if len(set(truth)) == 1:
        assert math.isnan(auroc(truth, proba))
    else:
        areas = [roc_auc_score(truth == label, proba[:, label]) for label in set(truth)]
        assert auroc(truth, proba) == pytest.approx(np.mean(areas))


@pytest.mark.parametrize("shape", [(3, 200), (700, 200), (20, 40, 200)])
def test_linear_is_a_matrix_product_at_any_size_and_layout(shape):
    generator = torch.Generator().manual_seed(0)
    rows, weight = (torch.randn(size, generator=generator) for size in (shape, (200, 300)))
    expected = rows.double() @ weight.double() + weight[0]
    for laid_out in (rows, rows.mT.contiguous().mT):
        assert_close(linear(laid_out, weight.T, weight[0]).double(), expected, atol=2e-4, rtol=0)


@pytest.mark.skipif(not torch.backends.mkldnn.is_available(), reason="needs oneDNN")
@pytest.mark.parametrize(("rows", "expected"), [(2560, set()), (2561, {"mkldnn_convolution"})])
def test_a_product_never_runs_as_one_of_torchs_slow_convolutions(rows, expected):
    with torch.autograd.profiler.profile() as profile:
        linear(torch.ones(rows, 8), torch.ones(512, 8), torch.ones(512))
    names = {event.name.removeprefix("aten::") for event in profile.function_events}
    assert {name for name in names if name.startswith(("slow_conv", "mkldnn_conv"))} == expected


@pytest.mark.parametrize("size", [0, 5, 768, 1000])
def test_triangular_products_equal_whole_ones(size):
    generator = torch.Generator().manual_seed(0)
    left, right = torch.randn(2, 30, size, generator=generator).double()
    total = torch.ones(size, size).double()
    add_lower_product(total, left, right)
    assert_close(total.tril(), (1 + left.T @ right).tril())
    root = torch.linalg.cholesky(torch.eye(size) + left.T @ left)
    assert_close(invert_lower(root) @ root, torch.eye(size).double())
    assert_close(linear_lower(left, total.tril()), left @ total.tril().T)
