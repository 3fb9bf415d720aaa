"""The names of the strategies, which the command line lists without importing NumPy."""

STRATEGIES = "auto", "expected-entropy", "epistemic", "max-prob", "random"
