"""Compare a score of one's own with the built-in strategies, on scikit-learn's digits.

From this folder, the command line takes it too:

    activegp simulate --out runs/own --strategy own_strategy:disagreement
"""

import numpy as np
from sklearn.datasets import load_digits
from sklearn.model_selection import train_test_split

from activegp import ActiveLearner


def disagreement(draws):
    """The share of draws (draws, rows, classes) that vote against each row's commonest class."""
    votes = draws.argmax(axis=2)[..., None] == np.arange(draws.shape[2])
    return 1 - votes.mean(axis=0).max(axis=1)


if __name__ == "__main__":
    pool, X_test, answers, y_test = train_test_split(*load_digits(return_X_y=True), random_state=0)
    for name, strategy in [("disagreement", disagreement), ("auto", "auto"), ("random", "random")]:
        learner = ActiveLearner(pool, strategy=strategy)
        last = learner.run(lambda rows: answers[rows], budget=150, test=(X_test, y_test))[-1]
        print(
            f"{name:12} {last.labels} labels: AUROC {last.auroc:.3f}, accuracy {last.accuracy:.3f}"
        )
