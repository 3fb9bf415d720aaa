"""Scores that say which rows to ask about, and the choice of a batch from them."""

from activegp.acquisition.scores import epistemic, expected_entropy, max_prob

__all__ = ["epistemic", "expected_entropy", "max_prob"]
