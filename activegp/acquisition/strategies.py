"""What the strategies' names stand for."""

from activegp._checks import check_choice
from activegp._strategies import STRATEGIES
from activegp.acquisition.scores import Score, epistemic, expected_entropy, max_prob

SCORES: dict[str, Score] = {
    "expected-entropy": expected_entropy,
    "epistemic": epistemic,
    "max-prob": max_prob,
}

type Strategy = str | Score


def score_of(strategy: Strategy) -> Score | None:
    """Return the strategy's function of draws, if it has one."""
    return SCORES.get(strategy) if isinstance(strategy, str) else strategy


def check_strategy(strategy: Strategy) -> None:
    if not callable(strategy):
        check_choice("strategy", strategy, STRATEGIES)
