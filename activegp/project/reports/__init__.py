"""The files that `simulate` and `evaluate` write."""
