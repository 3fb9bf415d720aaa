"""What the learner keeps between rounds saves work, and changes nothing."""

import numpy as np
import pytest

from activegp import ActiveLearner
from activegp.models.evidence import Hyperparameters
from activegp.samplers.kernels import Factor

X = np.random.default_rng(0).normal(size=(5000, 80))
Y = X[:, 0] + X[:, 1] ** 2 > 1


def taught(strategy="auto"):
    """A learner past the labels at which each one moves the kernel."""
    learner = ActiveLearner(X, strategy=strategy)
    for count in (512, 10):
        rows = learner.query(count)
        learner.teach(rows, Y[rows])
    return learner


@pytest.mark.parametrize("strategy", ["auto", "epistemic"])
def test_a_new_learner_goes_on_as_one_that_kept_its_kernel_columns(strategy):
    learner = taught(strategy)
    for _ in range(4):
        fresh = ActiveLearner(X, strategy=strategy)
        fresh.record(learner.log_)
        rows = learner.query(25)
        assert fresh.query(25).tolist() == rows.tolist()
        learner.teach(rows, Y[rows])


def test_between_kernel_fits_a_round_computes_only_the_new_labels_columns(monkeypatch):
    learner, widths, correlate = taught(), [], Factor._correlate

    def counted(factor, origin, slopes, squares, rows):
        widths.extend([len(slopes)] * (len(rows) == 2048))  # a block of the pool
        return correlate(factor, origin, slopes, squares, rows)

    monkeypatch.setattr(Factor, "_correlate", counted)
    monkeypatch.setattr(Hyperparameters, "fit", None)
    rows = learner.query(7)
    learner.teach(rows, Y[rows])
    learner.query(5)  # a single row could be an audit row, which needs no scan
    assert set(widths) == {10, 7}


def test_imported_and_corrected_labels_move_the_kernel_at_once():
    learner = taught()
    noises = [learner.classifier_.model_.noise]
    for row in (learner.unlabelled_[0], learner.log_[0].row):
        learner.teach([row], [not Y[row]])
        noises.append(learner.classifier_.model_.noise)
    assert len(set(noises)) == 3
