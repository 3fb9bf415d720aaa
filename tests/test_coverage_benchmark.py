import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import make_blobs

from activegp import ActiveLearner
from activegp.loop.splitting import Examples
from benchmarks import coverage


@pytest.fixture
def examples():
    X, y = make_blobs(1200, centers=4 * np.eye(3), random_state=0)
    return Examples(X, y, np.arange(len(y)))


def test_a_study_adds_unseen_classes_at_its_first_stage(examples):
    study = coverage.Study(150, (25, 75), coverage.select_unseen_classes)
    records = pd.DataFrame(coverage.run_study(study, examples, seed=0))
    before, after = records[records.quantity == "new rows"].itertuples()
    assert before.truth == pytest.approx(2 / 3, abs=0.05)
    assert after.truth > 0.9
    assert before.low < before.truth < after.low


def test_a_set_that_is_too_small_is_left_out(examples):
    assert coverage.run_study(coverage.STUDIES["large"], examples, seed=0) == []


def test_des_raj_on_a_random_sample_agrees_with_the_estimate(examples):
    y = np.where(np.random.default_rng(0).random(1200) < 0.3, (examples.y + 1) % 3, examples.y)
    learner = ActiveLearner(examples.X, strategy="random")
    learner.run(y.__getitem__, budget=150, batch_size=150)
    rows = learner.unlabelled_
    interval = coverage.estimate_by_des_raj(learner, learner.predict_proba(examples.X[rows]))
    assert interval == pytest.approx(learner.estimate().unlabelled_rows, abs=0.02)


def test_each_run_weighs_the_same_however_many_classes_it_has():
    shared = {"study": "s", "labels": 1, "set": "a", "quantity": "share"}
    interval = {"value": 0.5, "low": 0.4, "high": 0.6}
    records = pd.DataFrame(
        {"seed": [0, 1, 1, 1], "truth": [0.9, 0.5, 0.5, 0.5]} | shared | interval
    )
    [summary] = coverage.summarize_records(records, ["study"]).to_numpy()
    assert summary == pytest.approx([50, 20, 20, 2])
