import numpy as np
import pytest


@pytest.fixture(scope="session")
def blobs():
    """Three overlapping classes, in a pool of 400 and a test set of 400."""
    rng = np.random.default_rng(0)
    y = rng.integers(3, size=800)
    X = rng.normal(size=(800, 4)) + 3 * np.eye(4)[y]
    return X[:400], y[:400], X[400:], y[400:]
