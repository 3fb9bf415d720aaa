import numpy as np
import pytest


@pytest.fixture
def blobs():
    """400 rows in three overlapping classes."""
    rng = np.random.default_rng(0)
    y = rng.integers(3, size=400)
    return 2.5 * np.eye(4)[y] + rng.normal(size=(400, 4)), y


def least_sure_of_the_first_class(draws):
    return -np.abs(draws[..., 0].mean(0) - 0.5)


@pytest.fixture(
    params=[
        "auto",
        "expected-entropy",
        "epistemic",
        "max-prob",
        "random",
        least_sure_of_the_first_class,
    ]
)
def strategy(request):
    return request.param
